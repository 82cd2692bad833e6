//! The parts of a stack, which the engine's steps work on together.

use std::collections::HashMap;
use std::sync::Arc;

use ros_model::time::Millis;
use ros_model::{Blueprint, Dialect, Doubt, HostId, ResourcePath, StandIn};
use ros_protocol::{Command, Work};

use crate::history::History;
use crate::inbox::Inbox;
use crate::record::{Record, Tracked};
use crate::sentence::Sentence;
use crate::types::{Event, Resource, Script, ScriptId, ScriptKind, Status, StatusChange, What};
use crate::wait::Signer;

/// The reason that ROS gives for a resource's every ordinary change of status.
pub(crate) fn state_changed() -> Sentence {
    Sentence::own("state changed")
}

/// A way in which a resource or a stack is about to fail.
pub enum Failure<'a> {
    /// This handle has taken a FAILURE.
    Signalled(&'a ResourcePath),
    /// This handle has fewer signals than this, and the time is up.
    Silence(&'a ResourcePath, usize),
    /// These have failed, or have not ended in time.
    Scripts(&'a [&'a Script]),
    /// The stack at this path has timed out.
    Late(&'a ResourcePath),
    Assertion(&'a ResourcePath),
}

/// Says why a failure of a closed stack may be none on ROS. The resource is then left undecided.
pub type Judge = fn(&Record, Failure) -> Vec<Doubt>;

/// What a stack needs of the process that it is in, and so does not store.
#[derive(Clone)]
pub struct Environment {
    pub dialect: &'static Dialect,
    pub signer: Signer,
    pub judge: Judge,
    pub enrolment: Arc<dyn Fn(&HostId) -> Enrolment + Send + Sync>,
}

/// Whether an instance id is that of a real machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Enrolment {
    /// Its host is simulated.
    Never,
    Current,
    Revoked,
}

impl Environment {
    /// With no real machines, and with no failure in doubt.
    pub fn new(dialect: &'static Dialect, signer: Signer) -> Self {
        Self {
            dialect,
            signer,
            judge: |_, _| Vec::new(),
            enrolment: Arc::new(|_| Enrolment::Never),
        }
    }
}

pub(crate) struct Context {
    pub(crate) record: Tracked,
    pub(crate) history: History,
    pub(crate) inbox: Inbox,
    /// That of the stack itself, and those of the nested stacks that have started.
    pub(crate) blueprints: HashMap<ResourcePath, Box<dyn Blueprint>>,
    pub(crate) environment: Environment,
    /// Whether the input that is being applied is [`crate::Input::AllIdle`].
    pub(crate) are_all_idle: bool,
}

impl Context {
    /// It has no blueprint yet.
    pub(crate) fn new(
        record: Record,
        events: Vec<Event>,
        environment: Environment,
        now: Millis,
    ) -> Self {
        Self {
            record: Tracked::new(record),
            inbox: Inbox::replay(&events),
            history: History::of(events, now),
            blueprints: HashMap::new(),
            environment,
            are_all_idle: false,
        }
    }

    /// Whether hosts may still be doing what, on servers, they would have done by now. How soon they
    /// get to it depends on this machine's load, on which no verdict may.
    pub(crate) fn hosts_may_lag(&self) -> bool {
        self.record.options.is_told_of_idleness && !self.are_all_idle
    }

    pub(crate) fn doubts(&self, failure: Failure) -> Vec<Doubt> {
        let takes_excuses = self.record.options.takes_excuses();
        if takes_excuses { (self.environment.judge)(&self.record, failure) } else { Vec::new() }
    }

    /// The marks of the template that are replaced, and whether each one's value is made up.
    pub(crate) fn stand_ins(&self) -> Vec<(StandIn, bool)> {
        let (options, template) = (&self.record.options, &self.record.source.template);
        let all = if options.closed {
            (self.environment.dialect.stand_ins)(template)
        } else {
            Vec::new()
        };
        let with_value =
            |it: StandIn| match options.stand_ins.iter().rfind(|(name, _)| *name == it.name) {
                Some((_, value)) => (StandIn { value: value.clone(), ..it }, false),
                None => (it, true),
            };
        all.into_iter().map(with_value).collect()
    }

    pub(crate) fn with_stand_ins(&self, script: String) -> String {
        let all = if script.contains("{{") { self.stand_ins() } else { Vec::new() };
        all.into_iter().fold(script, |script, (it, _)| script.replace(&it.mark, &it.value))
    }

    pub(crate) fn blueprint(&self) -> &dyn Blueprint {
        &*self.blueprints[""]
    }

    pub(crate) fn resource_mut(&mut self, path: &ResourcePath) -> &mut Resource {
        &mut self.record.edit().resources[path]
    }

    pub(crate) fn set_status(&mut self, status: Status, reason: Sentence) {
        let record = self.record.edit();
        (record.status, record.reason) = (status, reason.clone());
        let (r#type, physical_id) =
            (self.environment.dialect.stack_type.into(), record.identity.id.clone());
        let change = StatusChange { status, reason, r#type, physical_id };
        self.history.log(&ResourcePath::default(), What::Status(Box::new(change)));
    }

    pub(crate) fn set_resource_status(
        &mut self,
        path: &ResourcePath,
        status: Status,
        reason: Sentence,
    ) {
        let resource = self.resource_mut(path);
        (resource.status, resource.reason) = (Some(status), reason.clone());
        let (r#type, physical_id) = (resource.r#type.clone(), resource.physical_id.clone());
        let change = StatusChange { status, reason, r#type, physical_id };
        self.history.log(path, What::Status(Box::new(change)));
    }

    /// Gives `host` a script of `resource`.
    pub(crate) fn queue(
        &mut self,
        resource: &ResourcePath,
        host: &HostId,
        kind: ScriptKind,
        mut work: Work,
    ) -> ScriptId {
        let (Work::UserData(text) | Work::Command(Command { command_content: text, .. })) =
            &mut work;
        *text = self.with_stand_ins(std::mem::take(text));
        let job_prefix = self.record.invoke_id(resource);
        self.record.edit().fleet.queue(host, resource, &job_prefix, kind, work, &mut self.history)
    }
}
