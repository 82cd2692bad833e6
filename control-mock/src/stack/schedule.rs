//! Takes each resource as far as it can go, in dependency order.

use ros_template::spec::Spec;
use ros_template::{Error, ErrorKind};

use super::lifecycle::STATE_CHANGED;
use super::resolve::{Evaluated, NotYet};
use super::{Action, Phase, Resource, Stack, State, Step};
use crate::time::{Millis, SECOND};

/// Why a resource cannot complete.
pub(super) struct Setback {
    pub reason: String,
    /// What is not simulated, and might have prevented it.
    pub doubts: Vec<String>,
}

/// `Ok(true)` once a resource is complete.
pub(super) type Progress = Result<bool, Setback>;

impl Stack {
    /// Does everything that is due.
    pub(crate) fn advance(&mut self, now: Millis) {
        self.expire_commands(now);
        while self.in_progress() {
            let revision = self.revision;
            // Every working resource is polled even after one fails, so that ties all show.
            let failures = self.each(Step::Working, Self::poll, now);
            let failures = failures.or_else(|| self.each(Step::Pending, Self::begin, now));
            if let Some(reason) = failures {
                return self.fail(format!("Resource {} failed: {reason}", self.status.action), now);
            }
            if self.revision == revision {
                return self.conclude(now);
            }
        }
    }

    /// The next moment at which [`Stack::advance`] would do something unprompted.
    pub(crate) fn next_deadline(&self) -> Option<Millis> {
        let working = self.resources.values().filter(|resource| resource.step == Step::Working);
        let own = working.filter_map(|resource| match &resource.state {
            State::Wait(wait) => Some(wait.condition.deadline),
            State::Servers(servers) => Some(servers.ready_by),
            _ => None,
        });
        let deadlines = own.chain(self.operation_deadline()).filter(|_| self.in_progress());
        deadlines.chain(self.command_deadlines()).min()
    }

    fn operation_deadline(&self) -> Option<Millis> {
        let minutes = Millis::from(self.options.timeout_minutes?);
        Some(self.updated.unwrap_or(self.created) + minutes * 60 * SECOND)
    }

    /// Runs `act` on each resource at `step`, and returns the first failure's reason.
    fn each(
        &mut self,
        step: Step,
        act: fn(&mut Self, &str, Millis) -> Progress,
        now: Millis,
    ) -> Option<String> {
        let mut first = None;
        for path in self.paths(|resource| resource.step == step) {
            match act(self, &path, now) {
                Ok(false) => {}
                Ok(true) => self.finish(&path, Phase::Complete, STATE_CHANGED, now),
                Err(Setback { doubts, .. }) if self.options.closed && !doubts.is_empty() => {
                    let resource = self.resource_mut(&path);
                    (resource.step, resource.reason) = (Step::Undecided, doubts.join("; "));
                }
                Err(Setback { reason, .. }) => {
                    self.finish(&path, Phase::Failed, &reason, now);
                    first.get_or_insert(reason);
                }
            }
        }
        first
    }

    fn finish(&mut self, path: &str, phase: Phase, reason: &str, now: Millis) {
        let resource = self.resource_mut(path);
        resource.step = Step::Done;
        let action = resource.status.map_or(Action::Create, |status| status.action);
        self.set_resource_status(path, action.at(phase), reason, now);
    }

    /// Ends the operation if nothing more can move.
    fn conclude(&mut self, now: Millis) {
        let any = |step| self.resources.values().any(|resource| resource.step == step);
        let working =
            |it: &Resource| it.step == Step::Working && !matches!(it.state, State::Nested);
        if any(Step::Undecided) && !self.resources.values().any(working) {
            let undecided = self.resources.iter().filter(|(_, it)| it.step == Step::Undecided);
            let reasons = undecided.map(|(path, it)| format!("{path}: {}", it.reason)).collect();
            self.give_up(reasons, now);
        } else if !any(Step::Pending) && !any(Step::Working) && self.outputs_ready("") {
            self.succeed(now);
        } else if self.operation_deadline().is_some_and(|deadline| now >= deadline) {
            self.fail(format!("Stack {} timed out", self.status.action), now);
        }
    }

    fn begin(&mut self, path: &str, now: Millis) -> Progress {
        let resource = &self.resources[path];
        if !resource.depends_on.iter().all(|other| self.resources[other].is_complete()) {
            return Ok(false);
        }
        let Evaluated { outcome, borrowed, guessed } = match self.evaluate(resource) {
            Ok(evaluated) => evaluated,
            Err(NotYet) => return Ok(false),
        };
        let (properties, spec) = outcome.map_err(|error| invalid(path, &error, guessed))?;

        let exists = resource.status.is_some();
        if exists && resource.properties == properties && !self.is_stale(resource, &spec) {
            if let Spec::Handle(handle) = &spec {
                // Its signals are sorted out on every update of the stack, changed or not.
                let state = self.open_handle(path, handle, now).inspect_err(|_| {
                    self.set_resource_status(
                        path,
                        Action::Update.at(Phase::InProgress),
                        STATE_CHANGED,
                        now,
                    );
                })?;
                self.resource_mut(path).state = state;
            }
            self.resource_mut(path).step = Step::Done;
            return Ok(false);
        }

        let resource = self.resource_mut(path);
        let before = std::mem::replace(&mut resource.properties, properties);
        (resource.step, resource.borrowed) = (Step::Working, borrowed);
        match exists {
            true => resource.updated = Some(now),
            false => resource.created = now,
        }
        let action = if exists { Action::Update } else { Action::Create };
        self.set_resource_status(path, action.at(Phase::InProgress), STATE_CHANGED, now);

        let state = match spec {
            Spec::Handle(handle) => self.open_handle(path, &handle, now)?,
            Spec::WaitCondition(wait) => self.start_wait(path, &wait, &before, now)?,
            Spec::Instances(instances) => self.resize(path, path, &instances, now)?,
            Spec::ScalingGroupEnable(enable) => self.enable_scaling(path, &enable, now)?,
            Spec::RunCommand(command, run) => {
                self.invoke(path, Some(command), &run, &before, now)?
            }
            Spec::Invocation(run) => self.invoke(path, None, &run, &before, now)?,
            Spec::Stack(nested) => {
                self.nest(path, nested).map_err(|it| invalid(path, &it, guessed))?
            }
            Spec::Command(_)
            | Spec::ScalingGroup(_)
            | Spec::ScalingConfiguration(_)
            | Spec::ScalingRule(_) => State::Definition,
            Spec::Other(_) => State::Placeholder,
        };
        let physical_id = self.physical_id(&self.resources[path], &state);
        let resource = self.resource_mut(path);
        (resource.state, resource.physical_id) = (state, physical_id);
        self.poll(path, now)
    }

    /// Whether an update has work for a resource whose own properties are as they were.
    fn is_stale(&self, resource: &Resource, spec: &Spec) -> bool {
        match (&resource.state, spec) {
            _ if resource.has_failed() => true,
            (State::Wait(wait), _) => self.handle(&wait.handle).is_some_and(|handle| handle.forgot),
            (State::Servers(servers), Spec::ScalingGroupEnable(enable)) => {
                self.scaling_size(enable) != servers.hosts.len()
            }
            (State::Nested, _) => true,
            _ => false,
        }
    }

    fn poll(&mut self, path: &str, now: Millis) -> Progress {
        match &self.resources[path].state {
            State::Wait(_) => self.poll_wait(path, now),
            State::Servers(servers) => Ok(self.servers_ready(servers, now)),
            State::Invocation(invocation) => self.poll_invocation(path, invocation),
            State::Nested => {
                let mut inside = self.resources.values().filter(|it| it.scope == path);
                let settled = |it: &Resource| it.step == Step::Dropped || it.is_complete();
                Ok(inside.all(settled) && self.outputs_ready(path))
            }
            State::Placeholder | State::Definition | State::Handle(_) => Ok(true),
        }
    }
}

impl Setback {
    /// Only for a closed stack, in which a doubt is never turned into a failure.
    pub(super) fn undecided(doubt: String) -> Self {
        Self { reason: String::new(), doubts: vec![doubt] }
    }

    /// A failure that nothing outside the simulation could have prevented.
    pub(super) fn certain(code: &str, path: &str, text: impl std::fmt::Display) -> Self {
        Self { reason: format!("{code}: resources.{path}: {text}"), doubts: Vec::new() }
    }
}

/// `guessed` says that a made-up value went into the properties.
fn invalid(path: &str, error: &Error, guessed: bool) -> Setback {
    let line = error.position.map(|at| format!(" (line {})", at.line)).unwrap_or_default();
    let mut setback = Setback::certain(error.kind.code(), path, format_args!("{error}{line}"));
    if error.kind == ErrorKind::NotSimulated {
        setback.doubts.push(format!("{error}{line}"));
    } else if guessed {
        setback
            .doubts
            .push(format!("with made-up values for what is not simulated, {error}{line}"));
    }
    setback
}
