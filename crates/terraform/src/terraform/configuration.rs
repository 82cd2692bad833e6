//! All the modules of a configuration, and the files around them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ros_model::bundle::{self, MAX_BYTES};
use ros_model::{Binding, Document, Error, Inputs, Source};

use super::module::{Declaration, Mode, Module};
use crate::address::Address;
use crate::files::names::{
    base, folder_of, holds_values, is_a_local_module, is_a_part, is_json, join, lies_in,
};
use crate::hcl::ast::{Attribute, Body};
use crate::hcl::eval::Budget;
use crate::hcl::file::File;
use crate::hcl::problem::{Result, lacking, too_large, wrong};
use crate::hcl::{json, native};

/// Counted once for each module that holds one, however many copies there are.
const MAX_CALLS: usize = 200;

/// By their paths from the root module. `None` for a file or a folder that was not read.
pub(crate) type Files = BTreeMap<String, Option<File>>;

/// How a configuration has come, which says who will apply it.
pub(crate) enum Service {
    Folder,
    Zip,
    /// In the Workspace of this template.
    Ros(Box<dyn Envelope>),
    Aos,
}

/// A template of another dialect that carries a configuration, and may describe its variables.
pub trait Envelope: Send + Sync {
    fn document(&self) -> &dyn Document;
    fn source(&self) -> &Arc<Source>;
    fn description(&self) -> String;
    /// The values of the parameters that it describes.
    fn bindings(&self, inputs: &Inputs) -> Result<Vec<Binding>, Error>;
    fn refuses(&self, parameter: &str, text: &str) -> bool;
}

/// Makes up a value for the last of some variables, each with a name and a JSON map of its constraints.
pub type Invent = fn(&[(&str, serde_json::Value)], &Inputs) -> Option<serde_json::Value>;

pub(crate) struct Configuration {
    pub source: Arc<Source>,
    pub service: Service,
    pub invent: Invent,
    pub files: Files,
    /// The first is the root.
    pub modules: Vec<Module>,
    pub calls: Vec<Call>,
    /// From its .tfvars files. Of two with one name, the later counts.
    pub values: Vec<Attribute>,
}

/// One place where a module is used.
#[derive(Default)]
pub(crate) struct Call {
    pub module: usize,
    /// The call that it lies in, and the declaration there. `None` for the root.
    pub caller: Option<(usize, usize)>,
    /// The calls of local modules in it, by their declarations.
    pub inner: HashMap<usize, usize>,
}

impl Configuration {
    pub(crate) fn of_bundle(bytes: &[u8]) -> Result<Self, Error> {
        // With room for the names of the files, and for guards.
        let source = Arc::new(Source::decode_within(bytes, 2 * MAX_BYTES)?);
        let file = |it: bundle::Packed| {
            (it.name.to_owned(), it.content.map(|(at, text)| File::starting_at(at, text)))
        };
        let files = bundle::files(source.text()).map(file).collect();
        let service = if bundle::origin(source.text().as_bytes()) == Some("zip") {
            Service::Zip
        } else {
            Service::Folder
        };
        Self::of_files(source, files, service)
    }

    pub(crate) fn of_files(
        source: Arc<Source>,
        files: Files,
        service: Service,
    ) -> Result<Self, Error> {
        let mut new = Self {
            files,
            modules: Vec::new(),
            ..Self::of_module(source, Module::default(), service)
        };
        match new.read() {
            Ok(()) => Ok(new),
            Err(problem) => Err(problem.into_error(&new.source)),
        }
    }

    pub(crate) fn of_module(source: Arc<Source>, root: Module, service: Service) -> Self {
        Self {
            source,
            service,
            invent: |_, _| None,
            files: Files::new(),
            modules: vec![root],
            calls: vec![Call::default()],
            values: Vec::new(),
        }
    }

    fn read(&mut self) -> Result<()> {
        let (budget, mut done) = (Budget::default(), 0);
        self.module_in("", &budget)?;
        while let Some(call) = self.calls.get(done) {
            let module = &self.modules[call.module];
            let called =
                module.declarations.values().enumerate().filter(|(_, it)| it.mode == Mode::Module);
            let called = called.map(|(index, it)| {
                Ok(source_of(it, &module.folder)?.map(|folder| (index, it.block.at, folder)))
            });
            for (index, at, folder) in called.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                if self.calls.len() >= MAX_CALLS {
                    return Err(too_large(format!(
                        "modules call each other more than the limit of {MAX_CALLS} times"
                    ))
                    .at(at));
                }
                let (module, new) =
                    (self.module_in(&folder, &budget).map_err(|it| it.at(at))?, self.calls.len());
                self.calls.push(Call {
                    module,
                    caller: Some((done, index)),
                    inner: HashMap::new(),
                });
                self.calls[done].inner.insert(index, new);
            }
            done += 1;
        }
        let mut with_values = Vec::from_iter(self.texts().filter(|(path, _)| holds_values(path)));
        with_values.sort_by_key(|(path, _)| path.contains(".auto."));
        let read = |(path, file): (&str, &File)| {
            if is_json(path) { json::values(file) } else { native::body(file) }
        };
        let bodies = with_values.into_iter().map(read).collect::<Result<Vec<Body>>>()?;
        self.values = bodies.into_iter().flat_map(|it| it.attributes).collect();
        Ok(())
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().filter_map(|(path, file)| Some((path.as_str(), file.as_ref()?)))
    }

    /// Its index, once it has been read.
    fn module_in(&mut self, folder: &str, budget: &Budget) -> Result<usize> {
        if let Some(index) = self.modules.iter().position(|it| it.folder == folder) {
            return Ok(index);
        }
        let mut module = Module { folder: folder.into(), ..Module::default() };
        let parts = Vec::from_iter(
            self.texts().filter(|(path, _)| is_a_part(path) && folder_of(path) == folder),
        );
        if parts.is_empty() {
            return Err(wrong(format!("there is no .tf or .tf.json file in ./{folder}")));
        }
        for (path, file) in parts {
            if base(path)
                .split('.')
                .next()
                .is_some_and(|it| it == "override" || it.ends_with("_override"))
            {
                return Err(lacking(format!(
                    "{path} overrides other files, which is not simulated"
                ))
                .at(file.at(0)));
            }
            module
                .add(if is_json(path) { json::body(file) } else { native::body(file) }?, budget)?;
        }
        self.modules.push(module);
        Ok(self.modules.len() - 1)
    }

    /// The ROS template that carries it.
    pub(super) fn envelope(&self) -> Option<&dyn Envelope> {
        if let Service::Ros(template) = &self.service { Some(&**template) } else { None }
    }

    pub(super) fn module(&self, call: usize) -> &Module {
        &self.modules[self.calls[call].module]
    }

    pub(super) fn declaration(&self, address: &Address) -> &Declaration {
        &self.module(address.scope.call).declarations[address.declaration]
    }

    /// The call that `address` makes, if it is a local module.
    pub(super) fn call_of(&self, address: &Address) -> Option<usize> {
        self.calls[address.scope.call].inner.get(&address.declaration).copied()
    }

    /// `None` if there is surely no such file.
    pub(super) fn file(&self, written: &str) -> Result<Option<&File>> {
        // ROS takes the workspace's name for its folder.
        let in_workspace =
            written.strip_prefix("default/").filter(|_| matches!(self.service, Service::Ros(_)));
        let path = join("", in_workspace.unwrap_or(written));
        let is_inside = !written.starts_with(['/', '~'])
            && self.modules.iter().any(|it| lies_in(&path, &it.folder));
        let is_unread =
            || self.files.iter().any(|(name, file)| file.is_none() && lies_in(&path, name));
        match self.files.get(&path) {
            _ if !is_inside => {
                Err(lacking("it reads a file outside the configuration, which is never done here"))
            }
            Some(Some(file)) => Ok(Some(file)),
            _ if is_unread() => Err(lacking(
                "it reads a file that was left out: one that is hidden, large, not text, or a link to outside",
            )),
            _ => Ok(None),
        }
    }
}

/// The folder of a local module that is called from `folder`.
fn source_of(call: &Declaration, folder: &str) -> Result<Option<String>> {
    let source = call
        .body()
        .get("source")
        .ok_or_else(|| wrong("a module needs a source").at(call.block.at))?;
    Ok(source.as_literal().filter(|it| is_a_local_module(it)).map(|it| join(folder, it)))
}
