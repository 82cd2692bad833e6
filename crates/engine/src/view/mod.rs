//! All that can be learnt of a stack. No text leaves the engine but through the mask here, except to
//! the stack's own hosts, to its store, and as the facts from which a verdict is made.
//!
//! The names of resources and of the stack are not masked, and neither is the template, which
//! the caller gave.

mod event;
mod mask;
mod resource;
mod script;
mod stack;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use ros_model::time::Millis;
use ros_model::{Binding, Error, HostId, Kind, Output, ResourcePath};
use serde_json::Value;

pub use self::event::{EventView, Happening, SenderView, SignalView};
pub use self::mask::{HIDDEN, Masked};
use self::mask::{Mask, Text};
pub use self::resource::{ResourceView, WaitView};
pub use self::script::ScriptView;
pub use self::stack::StackView;
use crate::context::Context;
use crate::evaluate;
use crate::graph::Graph;
use crate::kinds::host;
use crate::record::Record;
use crate::types::{
    Identity, Operation, Options, Resource, ScriptId, State, Status, What, value_bytes,
};

/// How much of a stack's outputs is worked out. Each of 200 could be a copy of all its Data.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub struct View<'a> {
    cx: &'a Context,
    resources: &'a Graph,
    hides_all_handles: bool,
    mask: OnceCell<Mask>,
    host_names: OnceCell<HashMap<HostId, String>>,
}

impl<'a> View<'a> {
    pub(crate) fn of(cx: &'a Context) -> Self {
        let (mask, host_names) = Default::default();
        Self { cx, resources: &cx.record.resources, hides_all_handles: false, mask, host_names }
    }

    /// It has the resources as they stood before any rollback or delete. And it hides handles even in
    /// an output, Data or a script's text, where a template can mean to give one out.
    #[must_use]
    pub fn for_a_page(&self) -> Self {
        let resources = self.cx.record.undone.as_ref().unwrap_or(self.resources);
        Self { resources, hides_all_handles: true, ..Self::of(self.cx) }
    }

    fn mask(&self) -> &Mask {
        self.mask.get_or_init(|| {
            let record = &self.cx.record;
            let cuts = record.fleet.scripts.iter().filter_map(|it| it.output.around_cut());
            Mask::new(
                &record.secrets,
                cuts.map(|(head, _, tail)| (head, tail)),
                self.hides_all_handles,
            )
        })
    }

    fn masked<'s>(&'s self, text: Text<'s>) -> Masked<'s> {
        Masked(text, self.mask())
    }

    fn host_name<'s>(&'s self, id: &'s HostId) -> Masked<'s> {
        let names = self.host_names.get_or_init(|| self.cx.record.fleet.names());
        self.masked(Text::Name(names.get(id).map_or(&**id, String::as_str)))
    }

    pub fn identity(&self) -> &'a Identity {
        &self.cx.record.identity
    }

    /// Without the user data of `boot`.
    pub fn options(&self) -> Options {
        Options { user_data: None, ..self.cx.record.options.clone() }
    }

    pub fn template(&self) -> &'a str {
        &self.cx.record.source.template
    }

    pub fn account_id(&self) -> String {
        self.cx.record.account_id()
    }

    pub fn status(&self) -> Status {
        self.cx.record.status
    }

    pub fn reason(&self) -> String {
        self.mask().sentence(&self.cx.record.reason)
    }

    /// They are not masked. Show no text of theirs but through [`Self::hide`].
    pub fn facts(&self) -> &'a Record {
        &self.cx.record
    }

    /// `text` with the stack's secrets masked.
    pub fn hide(&self, text: &str) -> String {
        self.mask().log(text)
    }

    /// Whether a create or update is still on its way to a verdict.
    pub fn in_progress(&self) -> bool {
        self.cx.record.in_progress()
    }

    /// Whether its latest create or update has failed, rolled back or not.
    pub fn has_failed(&self) -> bool {
        self.cx.record.has_failed()
    }

    /// When the create or update that is under way would time out.
    pub fn deadline(&self) -> Option<Millis> {
        self.cx.record.operation_deadline().filter(|_| self.in_progress())
    }

    /// About how large the Data of one of its conditions can be.
    pub fn data_bytes(&self) -> usize {
        self.resources
            .waits()
            .map(|(_, wait)| self.cx.inbox.of(&wait.handle).bytes())
            .max()
            .unwrap_or(0)
    }

    /// Whether its resources are gone.
    pub fn is_deleted(&self) -> bool {
        self.cx.record.is_deleted()
    }

    /// Whether it has been deleted by request, after which nothing more can happen to it.
    pub fn is_gone(&self) -> bool {
        self.status().operation == Operation::Delete
    }

    pub fn created(&self) -> Millis {
        self.cx.record.created
    }

    /// When the latest update began.
    pub fn updated(&self) -> Option<Millis> {
        self.cx.record.updated
    }

    /// When its status last changed.
    pub fn status_since(&self) -> Millis {
        let mut events = self.cx.history.events().iter();
        let own = events.rfind(|it| it.resource.is_empty() && matches!(it.what, What::Status(_)));
        own.map_or(self.created(), |event| event.at)
    }

    pub fn parameters(&self) -> Vec<Binding> {
        self.parameters_of(&ResourcePath::default())
    }

    fn parameters_of(&self, stack: &ResourcePath) -> Vec<Binding> {
        let shown = |it: &Binding| Binding {
            value: self.shown(it.value.clone(), it.no_echo),
            ..it.clone()
        };
        self.cx.blueprints[stack].parameters().iter().map(shown).collect()
    }

    /// Each with its value, or why it has none. A deleted stack has no outputs.
    pub fn outputs(&self) -> Vec<(&'a Output, Result<Value, String>)> {
        self.outputs_of(&ResourcePath::default())
    }

    fn outputs_of(&self, stack: &ResourcePath) -> Vec<(&'a Output, Result<Value, String>)> {
        let mut bytes = 0;
        let mut value = |output: &Output| {
            if bytes >= MAX_OUTPUT_BYTES {
                return Err(format!(
                    "the outputs before it hold over {} MiB",
                    MAX_OUTPUT_BYTES >> 20
                ));
            }
            let value = evaluate::output(self.cx, stack, &output.name);
            let value = value.map_err(|it: Error| self.mask().log(&it.message))?;
            bytes += value_bytes(&value);
            Ok(self.shown(value, output.no_echo))
        };
        let declared = self.cx.blueprints[stack].outputs().iter().filter(|_| !self.is_deleted());
        declared.map(|output| (output, value(output))).collect()
    }

    fn shown(&self, value: Value, is_secret: bool) -> Value {
        if is_secret { HIDDEN.into() } else { self.mask().value(value) }
    }

    /// What `wait` gives its caller, so that it can signal.
    pub fn handle_variables(&self) -> IndexMap<String, String> {
        let variables = host::handle_variables(self.cx).into_iter();
        variables.map(|(name, value)| (name, self.mask().result(value))).collect()
    }

    /// Each host's id, the resource that made it, and its place in that one's group.
    pub fn hosts(&self) -> impl Iterator<Item = (Masked<'_>, Option<&'a ResourcePath>, usize)> {
        let servers = self.cx.record.fleet.hosts.values().map(|host| &host.server);
        servers.map(|it| (self.masked(Text::Name(&it.id)), it.owner.as_ref(), it.index))
    }

    /// The hosts that have run a script, those on which most went wrong first.
    pub fn suspect_hosts(&self) -> Vec<ros_model::HostId> {
        let mut scripts = Vec::from_iter(&self.cx.record.fleet.scripts);
        scripts.sort_by_key(|it| {
            let seen = &it.seen;
            (
                seen.failures.is_empty(),
                it.is_open() || it.succeeded(),
                !seen.signalled.is_empty(),
                !it.is_open(),
            )
        });
        scripts.into_iter().map(|it| it.host.clone()).collect()
    }

    /// What hosts have printed, from the line with the number `first`: each line's number, its host and its text.
    pub fn live_output(&self, first: usize) -> impl Iterator<Item = (usize, String, String)> {
        let fleet = &self.cx.record.fleet;
        fleet.live_output.from(first).map(|(number, (host, line))| {
            (
                number,
                self.masked(Text::Name(&fleet.hosts[host].server.label())).to_string(),
                self.mask().log(line),
            )
        })
    }

    pub fn resources(&self) -> impl Iterator<Item = ResourceView<'_>> {
        self.resources.iter().map(|(path, it)| ResourceView::new(self, path, it))
    }

    pub fn resource(&self, path: &str) -> Option<ResourceView<'_>> {
        let (path, resource) = self.resources.get_key_value(path)?;
        Some(ResourceView::new(self, path, resource))
    }

    /// The conditions that have started.
    pub fn waits(&self) -> impl Iterator<Item = WaitView<'_>> {
        self.resources().filter_map(|resource| resource.wait())
    }

    pub fn scripts(&self) -> impl Iterator<Item = ScriptView<'_>> {
        self.cx.record.fleet.all().map(|(id, _)| self.script(id))
    }

    /// Those that have yet to end, and hold no handle by which they could say how they fare.
    pub fn unawaited_open_scripts(&self) -> impl Iterator<Item = ScriptView<'_>> {
        let told = HashSet::<_>::from_iter(self.waits().flat_map(|wait| wait.senders()));
        self.scripts().filter(move |it| it.is_open && !told.contains(&it.id))
    }

    pub fn script(&self, id: ScriptId) -> ScriptView<'_> {
        ScriptView::new(self, id)
    }

    /// The resources that do work on hosts, and of which some or all was not run, each with why.
    pub fn not_run(&self) -> IndexMap<&'a ResourcePath, String> {
        let record = &self.cx.record;
        let users = |path| record.resources.iter().filter(move |it| it.1.depends_on.contains(path));
        // A launch template's user data is run by the group that names it.
        let has_run_from = |path| {
            users(path).any(|(user, _)| record.fleet.scripts.iter().any(|it| it.resource == *user))
        };
        let is_invoked = |path, command: &Resource| {
            let runs_it = |it: &Resource| matches!(&it.state, State::Invocation(run) if run.command_id == command.physical_id);
            users(path).any(|(_, it)| it.kind == Kind::Invocation)
                || record.resources.values().any(runs_it)
        };
        let resources =
            record.resources.iter().filter_map(|(path, it)| match (&it.state, it.kind) {
                (State::Placeholder, Kind::Installer | Kind::Stack) if it.is_complete() => {
                    Some((path, format!("has the type {}", it.r#type)))
                }
                (State::Placeholder, _) if it.holds_user_data() && !has_run_from(path) => {
                    Some((path, format!("has user data, and the type {}", it.r#type)))
                }
                (State::Definition, Kind::Command) if !is_invoked(path, it) => {
                    Some((path, "is a command that nothing here invokes".into()))
                }
                (State::Invocation(invocation), _) => Some((path, invocation.not_run.clone()?)),
                _ => None,
            });
        let scripts = record.fleet.scripts.iter().filter_map(|it| {
            let part = || Some(format!("holds {}", it.seen.parts_not_run.first()?));
            Some((&it.resource, it.not_run.clone().or_else(part)?))
        });
        let later =
            record.fleet.hosts.values().filter(|it| it.boots < 2).flat_map(|it| &it.on_reboot);
        let later =
            later.map(|it| (&it.resource, "waits for a reboot that did not come".to_owned()));
        resources
            .chain(scripts)
            .chain(later)
            .map(|(path, why)| (path, self.mask().log(&why)))
            .collect()
    }

    /// Oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = EventView<'_>> + ExactSizeIterator {
        self.events_from(0)
    }

    pub fn events_from(
        &self,
        first: usize,
    ) -> impl DoubleEndedIterator<Item = EventView<'_>> + ExactSizeIterator {
        self.cx.history.events()[first..].iter().map(|event| EventView::new(self, event))
    }

    /// The events in which a status changes, oldest first. Those that only count signals are left out.
    pub fn status_changes(&self) -> impl Iterator<Item = EventView<'_>> {
        let changes =
            self.cx.history.events().iter().filter(|it| matches!(it.what, What::Status(_)));
        changes.map(|event| EventView::new(self, event))
    }

    /// What bears on how far to trust the verdict.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.cx.history.events().iter().filter_map(|event| match &event.what {
            What::Warning { text } => Some(self.mask().sentence(text)),
            _ => None,
        })
    }

    /// The handle that a signal to the resource `name` is meant for: a condition's, or else itself.
    pub fn handle_of(&self, name: &str) -> ResourcePath {
        self.resource(name).and_then(|it| it.handle()).unwrap_or_else(|| ResourcePath::new(name))
    }
}
