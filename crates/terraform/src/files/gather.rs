//! Chooses the files of a configuration: its own, those of its local modules, and those that it may read.

use std::collections::BTreeMap;
use std::io;

use ros_model::bundle::{self, MAX_BYTES, MAX_FILES};
use ros_model::{Error, ErrorKind};

use super::names::{base, folder_of, holds_values, is_a_local_module, is_a_part, is_json, join};
use crate::hcl::file::File;
use crate::hcl::{json, native};

/// Where files are read from. Paths are relative, and have `/` between their parts.
pub trait Folder {
    /// The names in a folder. That of a folder ends with `/`.
    fn list(&self, path: &str) -> io::Result<Vec<String>>;
    /// At most `limit` bytes of a file.
    fn read(&self, path: &str, limit: usize) -> io::Result<Vec<u8>>;
    /// Whether `path` is a link to something outside the folder `module`.
    fn leads_out(&self, path: &str, module: &str) -> bool;
}

/// The bundle of the configuration in `folder`, or of the one that the file `only` makes by itself.
pub fn gather(folder: &dyn Folder, only: Option<&str>) -> Result<String, Error> {
    Ok(bundle::pack("folder", choose(folder, only)?.iter()))
}

pub(super) fn choose(
    folder: &dyn Folder,
    only: Option<&str>,
) -> Result<BTreeMap<String, Option<String>>, Error> {
    let mut chosen = Chosen { folder, files: BTreeMap::new(), room: MAX_BYTES };
    let (mut modules, mut done) = (vec![String::new()], 0);
    while let Some(module) = modules.get(done).cloned() {
        done += 1;
        // One that is missing is reported where it is called.
        let names = folder.list(&module).or_else(|error| {
            if module.is_empty() { Err(unreadable(".", &error)) } else { Ok(Vec::new()) }
        })?;
        for path in names.iter().filter(|it| !it.ends_with('/')).map(|name| join(&module, name)) {
            let is_wanted =
                is_a_part(&path) && only.is_none_or(|it| !module.is_empty() || it == path);
            if is_wanted || holds_values(&path) {
                let called = local_modules(&path, chosen.add_part(&path)?);
                modules
                    .extend(Vec::from_iter(called.into_iter().filter(|it| !modules.contains(it))));
            }
        }
    }
    if !chosen.files.keys().any(|it| is_a_part(it)) {
        return Err(refusal("it is a folder, and holds no .tf or .tf.json file".into()));
    }
    chosen.add_what_may_be_read(&modules);
    Ok(chosen.files)
}

struct Chosen<'a> {
    folder: &'a dyn Folder,
    files: BTreeMap<String, Option<String>>,
    room: usize,
}

impl Chosen<'_> {
    fn add_part(&mut self, path: &str) -> Result<&str, Error> {
        let bytes =
            self.folder.read(path, self.room + 1).map_err(|error| unreadable(path, &error))?;
        if bytes.len() > self.room || self.files.len() >= MAX_FILES {
            let limit = format!("{} MiB or {MAX_FILES} files", MAX_BYTES >> 20);
            return Err(refusal(format!("the configuration is over the limit of {limit}")));
        }
        let text = String::from_utf8(bytes).ok().filter(|it| bundle::can_hold(it));
        let text =
            text.ok_or_else(|| refusal(format!("{path} is not UTF-8 text; save it as UTF-8")))?;
        self.room -= text.len();
        Ok(self.files.entry(path.into()).or_default().insert(text))
    }

    /// A path may be computed, so these are all that lie in the modules' folders, for as long as there is room.
    fn add_what_may_be_read(&mut self, modules: &[String]) {
        let code = String::from_iter(self.files.values().flatten().map(String::as_str));
        if !["file(", "fileexists(", "filebase64(", "filemd5(", "filesha"]
            .iter()
            .any(|it| code.contains(it))
        {
            return;
        }
        let (mut found, mut looked_at) = (Vec::new(), 0);
        let mut folders =
            std::collections::VecDeque::from_iter(modules.iter().map(|it| (it.clone(), it)));
        while let Some((folder, module)) = folders.pop_front() {
            let names =
                self.folder.list(&folder).ok().filter(|it| looked_at + it.len() <= 2 * MAX_FILES);
            let Some(names) = names else {
                self.files.insert(folder, None);
                continue;
            };
            looked_at += names.len();
            for name in names {
                let path = join(&folder, &name);
                let is_private =
                    name.starts_with('.') || name.contains(".tfstate") || name.contains(".tfvars");
                if self.files.contains_key(&path) || is_a_part(&path) || modules.contains(&path) {
                    continue;
                } else if is_private && !code.contains(name.trim_end_matches('/'))
                    || self.folder.leads_out(&path, module)
                {
                    self.files.insert(path, None);
                } else if name.ends_with('/') {
                    folders.push_back((path, module));
                } else {
                    found.push(path);
                }
            }
        }
        found.sort_by_cached_key(|path| !code.contains(base(path)));
        for path in found {
            let bytes = self.folder.read(&path, self.room.min(MAX_READ_BYTES) + 1).ok();
            let bytes = bytes.filter(|it| it.len() <= self.room.min(MAX_READ_BYTES));
            let text =
                bytes.and_then(|it| String::from_utf8(it).ok()).filter(|it| bundle::can_hold(it));
            self.room -= text.as_ref().map_or(0, String::len);
            self.files.insert(path, text);
        }
    }
}

/// Of a file that a function may read. No script can be as large.
const MAX_READ_BYTES: usize = 256 << 10;

/// The folders of those that the file at `path` calls. A file that does not parse is reported later.
fn local_modules(path: &str, text: &str) -> Vec<String> {
    if !is_a_part(path) || !text.contains("source") || !text.contains("./") {
        return Vec::new();
    }
    let file = File::starting_at(0, &text.replace("\r\n", "\n"));
    let body =
        if is_json(path) { json::body(&file) } else { native::body(&file) }.unwrap_or_default();
    let sources = body.blocks("module").filter_map(|it| it.body.literal("source"));
    sources.filter(|it| is_a_local_module(it)).map(|source| join(folder_of(path), source)).collect()
}

fn unreadable(path: &str, error: &io::Error) -> Error {
    refusal(format!("cannot read {path}: {error}"))
}

pub(super) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::InvalidSchema, message)
}
