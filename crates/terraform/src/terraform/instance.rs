//! One copy of a resource, as a provider sees it.

use std::sync::Arc;

use itertools::Itertools;
use ros_model::spec::Assertion;
use ros_model::{Evaluated, Kind, Spec, Text};
use serde_json::{Map, Value as Json};

use super::blocks::argument_names;
use super::configuration::{Configuration, Service};
use super::evaluator::Evaluator;
use super::memory::Reads;
use super::module::{Declaration, Mode};
use crate::address::Address;
use crate::hcl::file::File;
use crate::hcl::functions::decode_base64;
use crate::hcl::problem::{Class, Problem, Result, lacking, wrong};
use crate::hcl::value::{Entries, Value};
use crate::made_up::{MadeUp, Owner};
use crate::providers::{self, Arguments, Base64, Type};

pub(super) struct Instance<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub address: &'a Arc<Address>,
    /// The resource that holds a part of its description, as a command does for its invocation.
    pub link: Option<Box<Instance<'a>>>,
}

pub(super) enum Script {
    None,
    Text(Text),
    /// It must be Base64, and is not.
    Unencoded,
}

/// The attribute `name` of a resource, a data source or a module that is not local.
pub(super) fn attribute(
    evaluator: &Evaluator,
    address: &Arc<Address>,
    name: &str,
) -> Result<Value> {
    let instance = Instance { evaluator, address, link: None };
    let Declaration { mode, r#type, .. } = instance.declaration();
    let simulated = instance
        .r#type()
        .and_then(|it| it.attributes.iter().find(|it| it.0 == name))
        .map(|it| it.1);
    let is_an_id = *mode == Mode::Resource && name == "id";
    evaluator.memory.note(&Reads {
        is_late: simulated.is_some() || is_an_id || *mode == Mode::Module,
        ..Reads::default()
    });
    match (evaluator.stack, simulated) {
        (Some(stack), Some(field)) => {
            return Value::from_json(&stack.attribute(&address.name, field).map_err(wrong)?, 0);
        }
        // So that the stack knows that a module's work went into it.
        (Some(stack), _) if *mode == Mode::Module => {
            _ = stack.attribute(&address.name, name).map_err(wrong)?
        }
        (None, _) if simulated.is_some() || is_an_id => {
            return Err(Problem::new(
                Class::Later,
                format!("{}.{name} is not known until the apply", address.name),
            ));
        }
        _ => {}
    }
    if let Some(value) = providers::computed(r#type, name, &instance)? {
        return Ok(value);
    }
    let given =
        if *mode == Mode::Module { Value::Null } else { evaluator.argument(address, name)? };
    if !given.is_null() {
        return Ok(given);
    }
    evaluator.memory.note(&Reads { is_guessed: true, ..Reads::default() });
    let finds = if *mode == Mode::Data { providers::finds(r#type, &instance) } else { Vec::new() };
    Ok(Value::made_up(MadeUp::attribute_of(evaluator.owner(address, finds), name)))
}

impl<'a> Instance<'a> {
    pub(super) fn declaration(&self) -> &'a Declaration {
        self.evaluator.bound.configuration.declaration(self.address)
    }

    pub(super) fn r#type(&self) -> Option<&'static Type> {
        providers::find(&self.declaration().r#type)
            .filter(|_| self.declaration().mode != Mode::Data)
    }

    pub(super) fn script_key(&self) -> Option<&'static providers::ScriptKey> {
        self.r#type()?.script.as_ref()
    }

    /// The offset at which an argument is written, or else the resource.
    pub(super) fn place(&self, key: &str) -> usize {
        self.declaration().body().find(key).map_or(self.declaration().block.at, |it| it.at)
    }

    /// Itself, or its link if `key` is written there.
    pub(super) fn holder_of(&self, key: &str) -> &Self {
        let is_in_the_link = self.script_key().is_some_and(|it| it.is_in_the_link && it.key == key);
        self.link.as_deref().filter(|_| is_in_the_link).unwrap_or(self)
    }

    /// Its arguments, and under `link` those of its link. One that cannot be had is null.
    pub(super) fn properties(&self) -> Result<Map<String, Json>> {
        let mut all = Map::new();
        for name in argument_names(self.declaration().body()).unique() {
            let value = self
                .evaluator
                .memory
                .excused(|| self.evaluator.argument(self.address, name)?.to_json());
            let value =
                value.or_else(|it| if it.is_an_unknown() { Ok(Json::Null) } else { Err(it) });
            all.insert(name.into(), value?);
        }
        if let Some(link) = &self.link {
            all.insert(providers::LINK.into(), link.properties()?.into());
        }
        Ok(all)
    }

    pub(super) fn evaluated(&self) -> Result<Evaluated> {
        Ok(Evaluated { properties: self.properties()?, spec: self.spec()? })
    }

    fn spec(&self) -> Result<Spec> {
        let fails = |why: String| {
            Ok(Spec::Assertion(Assertion { failure: Some(why), aborts: true, is_guessed: false }))
        };
        if let Some(why) = self.broken_precondition() {
            return fails(why);
        }
        let Some(r#type) = self.r#type() else { return Ok(Spec::Other) };
        let script = match (self.script()?, &r#type.script) {
            (Script::Text(text), _) => Some(text.as_str().to_owned()),
            // Only the cloud refuses it, so the plan passes and the apply fails.
            (Script::Unencoded, Some(script)) => {
                return fails(format!("{} is not Base64", script.key));
            }
            _ => None,
        };
        (r#type.lower)(self, script).map_err(|it| it.at(self.declaration().block.at))
    }

    fn broken_precondition(&self) -> Option<String> {
        let mut conditions = self
            .declaration()
            .body()
            .blocks("lifecycle")
            .flat_map(|it| it.body.blocks("precondition"));
        conditions.find_map(|it| {
            let (holds, reads) = self.evaluator.memory.tracked(|| {
                self.evaluator
                    .value_in(self.address, it.body.get("condition")?)
                    .ok()?
                    .to_bool()
                    .ok()
            });
            let message = it.body.literal("error_message").unwrap_or_default();
            (holds == Some(false) && !reads.is_guessed)
                .then(|| format!("a precondition does not hold: {}", message.trim()))
        })
    }

    /// Where the first line of its command ends, if it does so as on Windows. Terraform keeps such ends.
    pub(super) fn windows_line_end(&self) -> Option<usize> {
        let Configuration { source, service, .. } = &*self.evaluator.bound.configuration;
        // YAML makes all line ends alike, and cloud-init fixes those of user data.
        let is_kept = matches!(service, Service::Folder | Service::Zip)
            && !self.script_key()?.key.ends_with("user_data");
        let Script::Text(text) = is_kept.then(|| self.script().ok())?? else { return None };
        let at = text.locate(source, text.as_str().find('\n').filter(|&it| text.is_literal(it))?);
        (source.text()[at..].starts_with('\n') && source.line_end(at) == "\r\n").then_some(at)
    }

    /// Decoded as its provider and its cloud would.
    pub(super) fn script(&self) -> Result<Script> {
        let Some(Type { script: Some(how), kind, .. }) = self.r#type() else {
            return Ok(Script::None);
        };
        let (key, holder) = (how.key, self.holder_of(how.key));
        let at = holder.place(key);
        let (value, reads) = self.evaluator.memory.tracked(|| (holder as &dyn Arguments).get(key));
        let text = match value? {
            Value::Null => return Ok(Script::None),
            value => value.to_text().map_err(|it| it.of(key).at(at))?,
        };
        let decoded = decode_base64(text.as_str())
            .filter(|_| how.base64 != Base64::Never)
            .map(String::from_utf8);
        let is_packed =
            how.base64 == Base64::Detected || decoded.as_ref().is_some_and(Result::is_ok);
        let script = match (text.plain().filter(|_| is_packed), decoded) {
            (Some(plain), _) => plain.clone(),
            (None, Some(Ok(decoded))) => Text::computed(decoded, at),
            (None, Some(Err(_))) if !reads.is_guessed => {
                return Err(lacking(format!("{key} is Base64 of something other than text")).at(at));
            }
            (None, _)
                if how.base64 == Base64::Required && (text.is_literal(0) || !reads.is_guessed) =>
            {
                return Ok(Script::Unencoded);
            }
            _ => (*text).clone(),
        };
        let is_one_word =
            !script.as_str().is_empty() && !script.as_str().contains(char::is_whitespace);
        if reads.is_guessed && is_one_word && !script.is_literal(0) {
            return Err(lacking(format!(
                "all of {key} is made up. -p NAME=VALUE gives a variable a real value"
            ))
            .at(at));
        }
        let size = if how.counts_characters {
            script.as_str().chars().count()
        } else {
            how.limit.measure(script.as_str())
        };
        // Gzip makes room for more.
        if size > how.limit.bytes[1]
            && !(*kind != Kind::Command && text.as_str().starts_with("H4sI"))
        {
            let unit = if how.counts_characters { "characters" } else { how.limit.unit() };
            return Err(wrong(format!(
                "{key} has {size} {unit}; the limit is {}",
                how.limit.bytes[1]
            ))
            .at(at));
        }
        Ok(if script.as_str().is_empty() { Script::None } else { Script::Text(script) })
    }
}

impl Arguments for Instance<'_> {
    fn convert(&self, key: &str, convert: &mut dyn FnMut(&Value) -> Result<()>) -> Result<()> {
        self.evaluator.memory.excused(|| {
            let mut parts = key.split('.');
            let mut value =
                self.evaluator.argument(self.address, parts.next().unwrap_or_default())?;
            for part in parts {
                let first = if let Value::List(blocks) = &value {
                    blocks.items.first()
                } else {
                    Some(&value)
                };
                let inner = first.and_then(|block| block.entries().ok()?.get(part));
                value = inner.map_or(Ok(Value::Null), Value::known)?;
            }
            convert(&value).map_err(|it| it.of(key).at(self.place(key)))
        })
    }

    fn link(&self) -> Option<&dyn Arguments> {
        Some(&**self.link.as_ref()?)
    }

    fn owner(&self) -> Arc<Owner> {
        self.evaluator.memory.note(&Reads { is_guessed: true, ..Reads::default() });
        self.evaluator.owner(self.address, Vec::new())
    }

    fn region(&self) -> String {
        let (bound, provider) = (self.evaluator.bound, self.declaration().r#type.split('_').next());
        let mut own = bound.configuration.modules[0]
            .settings
            .iter()
            .filter(|it| it.labels.first().map(String::as_str) == provider);
        let written =
            own.find(|it| it.body.get("alias").is_none()).and_then(|it| it.body.literal("region"));
        written.unwrap_or(bound.inputs.region()).to_owned()
    }

    fn render(&self, template: &Text, names: &Entries) -> Result<Value> {
        let file = File::of_text(template, &self.evaluator.bound.configuration.source);
        self.evaluator.inside(&self.address.scope, None, |eval| eval.render(&file, names))
    }
}
