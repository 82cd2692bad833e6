//! The values of properties and outputs, from the resources that exist.

use std::cell::{Cell, RefCell};

use ros_model::{
    Blueprint, CommandResult, Created, Error, Evaluated, Kind, Resolver, ResourcePath, Spec,
};
use serde_json::{Map, Value};

use crate::context::{Context, Environment};
use crate::types::{Identity, Resource, Script, Source, State};

/// What one evaluation has come across.
#[derive(Default)]
pub(crate) struct Reads {
    /// A value rests on a command that is still running.
    pub(crate) is_pending: Cell<bool>,
    /// It read a made-up attribute.
    pub(crate) is_guessed: Cell<bool>,
    /// Sources whose real values cannot even be guessed.
    pub(crate) unknown_inputs: RefCell<Vec<String>>,
}

pub(crate) fn evaluate(
    cx: &Context,
    resource: &Resource,
    reads: &Reads,
) -> Result<Evaluated, Error> {
    let scope = Scope { cx, path: &resource.scope, reads };
    cx.blueprints[&resource.scope].evaluate(&resource.name, &scope)
}

/// The typed properties of a resource that exists.
pub(crate) fn spec(cx: &Context, resource: &Resource) -> Option<Spec> {
    cx.blueprints.get(&resource.scope)?;
    Some(evaluate(cx, resource, &Reads::default()).ok()?.spec)
}

/// The commands, scaling groups, configurations and rules.
pub(crate) fn definitions(cx: &Context) -> impl Iterator<Item = (&ResourcePath, &Resource)> {
    cx.record.resources.iter().filter(|(_, it)| matches!(it.state, State::Definition))
}

/// Of the stack at `path`.
pub(crate) fn output(cx: &Context, path: &ResourcePath, name: &str) -> Result<Value, Error> {
    cx.blueprints[path].output(name, &Scope { cx, path, reads: &Reads::default() })
}

pub(crate) fn are_outputs_ready(cx: &Context, path: &ResourcePath) -> bool {
    let (blueprint, reads) = (&cx.blueprints[path], &Reads::default());
    for output in blueprint.outputs() {
        // An output that cannot be evaluated does not fail a stack; its reader sees the error.
        let _ = blueprint.output(&output.name, &Scope { cx, path, reads });
    }
    !reads.is_pending.get()
}

/// The attributes that are really simulated, by name.
pub(crate) fn attributes(cx: &Context, resource: &Resource) -> Map<String, Value> {
    let created = created(cx, resource);
    created
        .map(|it| cx.environment.dialect.types.attributes(&resource.r#type, &it))
        .unwrap_or_default()
}

pub(crate) fn created<'a>(cx: &'a Context, resource: &'a Resource) -> Option<Created<'a>> {
    let record = &*cx.record;
    Some(match &resource.state {
        State::Handle(handle) => {
            Created::Handle { url: &handle.url.url, region: &record.identity.region }
        }
        State::Wait(wait) => Created::Wait {
            now: cx.inbox.of(&wait.handle).gather(),
            last: record
                .resources
                .handle(&wait.handle)
                .map(|it| it.last.clone())
                .unwrap_or_default(),
        },
        State::Servers(servers) => Created::Servers {
            servers: servers.hosts.iter().map(|id| &record.fleet.hosts[id].server).collect(),
            properties: Some(&resource.properties),
        },
        State::Invocation(invocation) => Created::Invocation {
            command_id: &invocation.command_id,
            invoke_id: &resource.physical_id,
            results: invocation.scripts.iter().map(|&id| result(&record.fleet[id])).collect(),
        },
        State::Assertion(failure) => Created::Assertion(failure.as_deref()),
        State::Definition => Created::Definition { id: &resource.physical_id },
        State::Placeholder | State::Nested => return None,
    })
}

fn result(script: &Script) -> CommandResult<'_> {
    let ending = script.ending.as_ref();
    CommandResult {
        host: &script.host,
        started: script.started.unwrap_or(script.queued),
        ended: ending.map(|ending| (ending.at, ending.status)),
        exit_code: ending.and_then(|ending| ending.exit_code),
        output: &script.output.text,
        dropped: ending.map_or(0, |ending| ending.dropped),
        error_code: ending.map_or("", |ending| &ending.error_code),
        error_info: ending.map_or("", |ending| &ending.error_info),
    }
}

/// Answers for the resources of one stack, the top one or a nested one.
struct Scope<'a> {
    cx: &'a Context,
    path: &'a ResourcePath,
    reads: &'a Reads,
}

impl Scope<'_> {
    fn made_up(&self, resource: &str, attribute: Option<&str>) -> Value {
        self.cx.blueprints[self.path].placeholder(resource, attribute)
    }

    fn note_unknown(&self, source: String) {
        let mut known = self.reads.unknown_inputs.borrow_mut();
        if !known.contains(&source) {
            known.push(source);
        }
    }
}

impl Resolver for Scope<'_> {
    fn reference(&self, name: &str) -> Value {
        let path = self.path.join(name);
        match self.cx.record.resources.get(&path) {
            Some(Resource { state: State::Handle(_) | State::Wait(_), .. }) => Value::from(&*path),
            None | Some(Resource { state: State::Placeholder, .. }) => self.made_up(name, None),
            Some(resource) => resource.physical_id.as_str().into(),
        }
    }

    fn attribute(&self, name: &str, attribute: &str) -> Result<Value, String> {
        let (cx, path) = (self.cx, self.path.join(name));
        let dialect = cx.environment.dialect;
        let resource = cx.record.resources.get(&path).filter(|it| it.status.is_some());
        let resource = resource.ok_or_else(|| format!("{path} has not been created"))?;
        match &resource.state {
            State::Nested => {
                let blueprint =
                    cx.blueprints.get(&path).ok_or_else(|| format!("{path} is gone"))?;
                let output = attribute.strip_prefix(dialect.output_prefix).unwrap_or(attribute);
                let inside = Scope { path: &path, ..*self };
                return blueprint.output(output, &inside).map_err(|error| error.to_string());
            }
            State::Invocation(invocation) if dialect.result_attributes.contains(&attribute) => {
                if !cx.record.fleet.have_ended(&invocation.scripts) {
                    self.reads.is_pending.set(true);
                }
                if let Some(why) = &invocation.not_run {
                    self.reads.is_guessed.set(true);
                    self.note_unknown(format!("the result of {path}, which {why}"));
                }
            }
            State::Placeholder
                if matches!(resource.kind, Kind::Stack | Kind::Installer | Kind::Opaque) =>
            {
                self.note_unknown(format!("{attribute} of {path} ({})", resource.r#type));
            }
            _ => {}
        }
        Ok(attributes(cx, resource).remove(attribute).unwrap_or_else(|| {
            self.reads.is_guessed.set(true);
            self.made_up(name, Some(attribute))
        }))
    }
}

/// Refuses what the cloud would before it starts a stack. Gives the blueprint of `source`, if every
/// property that can be known before anything runs is valid.
pub fn validate(
    source: &Source,
    identity: &Identity,
    environment: &Environment,
) -> Result<Box<dyn Blueprint>, Error> {
    let blueprint = environment.dialect.parse(&source.template)?.bind(&source.inputs(identity))?;
    let url = environment.signer.issue(&identity.name, &identity.id, "", 0).url;
    let handle = Created::Handle { url: &url, region: &identity.region };
    let handle = environment.dialect.types.attributes(environment.dialect.handle_type, &handle);
    for resource in blueprint.resources() {
        let early = Early { blueprint: &*blueprint, handle: &handle, is_guessed: false.into() };
        match blueprint.evaluate(&resource.name, &early) {
            Err(error) if !early.is_guessed.get() => return Err(error),
            _ => {}
        }
    }
    Ok(blueprint)
}

/// Answers for resources that do not exist yet, and notes whether it had to guess.
struct Early<'a> {
    blueprint: &'a dyn Blueprint,
    /// The attributes of any handle.
    handle: &'a Map<String, Value>,
    is_guessed: Cell<bool>,
}

impl Resolver for Early<'_> {
    fn reference(&self, resource: &str) -> Value {
        // Any reference is some string, so a property that is invalid with this one is invalid with all.
        self.blueprint.placeholder(resource, None)
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        let planned = self.blueprint.resources().iter().find(|it| it.name == resource);
        let is_handle =
            planned.is_some_and(|it| self.blueprint.types().kind(&it.r#type) == Kind::Handle);
        Ok(self.handle.get(attribute).filter(|_| is_handle).cloned().unwrap_or_else(|| {
            self.is_guessed.set(true);
            self.blueprint.placeholder(resource, Some(attribute))
        }))
    }
}
