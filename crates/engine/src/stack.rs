//! The engine's one entrance.

use std::collections::BTreeMap;

use ros_model::time::Millis;
use ros_model::{Error, HostEvent, HostId, HostSpec, JobId, ResourcePath};
use ros_protocol::Task;
use serde_json::Value;

use crate::context::{Context, Environment};
use crate::fleet::Action;
use crate::kinds::{host, machine, wait};
use crate::record::Record;
use crate::restore::{self, RestoreError, Snapshot};
use crate::sentence::Sentence;
use crate::types::{Identity, Operation, Options, Phase, Power, Settings, Source};
use crate::view::View;
use crate::wait::{Arrival, MAX_BYTES, MAX_SIGNALS};
use crate::{evaluate, lifecycle, schedule};

/// Something that happens to a stack.
pub enum Input {
    /// Time has passed.
    Tick,
    /// Nothing on any host can move until time passes.
    AllIdle,
    /// Apply it only to a stack that is neither in progress nor deleted.
    Update(Update),
    Delete,
    Configure(Settings),
    Signal(Arrival),
    /// A request to a handle was turned away, perhaps because the user asked for faults.
    Refused {
        handle: ResourcePath,
        reason: String,
        from: Option<HostId>,
        is_injected: bool,
    },
    Host(HostId, HostEvent),
    /// The machine is no longer enrolled.
    Revoked(HostId),
    /// Something about the simulation that bears on how far to trust the verdict.
    Warning(String),
    /// The simulation ends before the verdict, for this reason.
    GiveUp(String),
}

pub struct Update {
    /// `None` keeps the template.
    pub template: Option<String>,
    pub parameters: BTreeMap<String, Value>,
    /// Those that are not given keep their values, if the template still has them.
    pub keeps_parameters: bool,
    /// Nothing else changes, so the update is refused unless a parameter does.
    pub needs_a_new_value: bool,
    pub options: Options,
}

/// Why an input is not taken.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("The stack {0} has been deleted.")]
    StackGone(String),
    #[error("The stack has no wait condition handle called {0}.")]
    NoHandle(ResourcePath),
    #[error("a handle takes at most {MAX_SIGNALS} signals and {} MiB", MAX_BYTES >> 20)]
    Full,
    #[error("This host has no such task.")]
    NoTask,
    /// In ROS's own words, which its CDK looks for.
    #[error("Update the completely same stack is not supported.")]
    Unchanged,
    #[error(transparent)]
    Template(#[from] Error),
}

pub struct Stack(Context);

impl Stack {
    pub fn create(
        identity: Identity,
        source: Source,
        options: Options,
        environment: Environment,
        now: Millis,
    ) -> Result<Self, Error> {
        let blueprint = evaluate::validate(&source, &identity, &environment)?;
        let record = Record {
            identity,
            source,
            options,
            status: Operation::Create.at(Phase::InProgress),
            reason: Sentence::default(),
            created: now,
            updated: None,
            resources: Default::default(),
            fleet: Default::default(),
            not_simulated: Vec::new(),
            secrets: Vec::new(),
            before_update: None,
            undone: None,
        };
        let mut cx = Context::new(record, Vec::new(), environment, now);
        lifecycle::start(&mut cx, Operation::Create, blueprint);
        schedule::advance(&mut cx);
        Ok(Self(cx))
    }

    /// Takes up a stack from the JSON of its [`Snapshot`]s, and the signals that came after the last of them.
    pub fn restore(
        record: &str,
        events: impl IntoIterator<Item = String>,
        signals: Vec<(Millis, Arrival)>,
        environment: Environment,
        now: Millis,
    ) -> Result<Self, RestoreError> {
        let mut stack = Self(restore::restore(record, events, environment, now)?);
        let running = restore::simulated_hosts(&stack.0);
        machine::await_results(&mut stack.0);
        for (at, signal) in signals {
            // One that is rejected now was rejected then.
            let _ = stack.apply(Input::Signal(signal), at);
        }
        stack.0.history.now = now;
        restore::lose_hosts(&mut stack.0, &running);
        schedule::advance(&mut stack.0);
        Ok(stack)
    }

    /// Even an input that is rejected may leave actions to take, since time has passed.
    pub fn apply(&mut self, input: Input, now: Millis) -> Result<(), Rejection> {
        let cx = &mut self.0;
        (cx.history.now, cx.are_all_idle) = (now, matches!(input, Input::AllIdle));
        // The others come in floods, and no resource waits for them.
        let can_move = matches!(
            input,
            Input::Tick
                | Input::AllIdle
                | Input::Update(_)
                | Input::Signal(_)
                | Input::Revoked(_)
                | Input::Host(
                    _,
                    HostEvent::Booted { .. } | HostEvent::Ended(_) | HostEvent::Halted { .. }
                )
        );
        match input {
            Input::Tick | Input::AllIdle => {}
            Input::Update(update) => start_update(cx, update)?,
            Input::Delete => lifecycle::delete(cx),
            Input::Configure(settings) => cx.record.edit().identity.settings = settings,
            Input::Signal(arrival) => receive(cx, arrival)?,
            Input::Revoked(id) => machine::revoked(cx, &id),
            Input::Refused { handle, reason, from, is_injected } => {
                cx.history
                    .faulted
                    .extend(is_injected.then(|| handle.clone()).filter(|it| cx.inbox.has(it)));
                let handle = if cx.inbox.has(&handle) { handle } else { ResourcePath::default() };
                let (fleet, open) = (&cx.record.fleet, cx.record.resources.handle(&handle));
                let from = from.filter(|host| fleet.hosts.contains_key(host)).zip(open);
                let script =
                    from.and_then(|(host, it)| fleet.sender(&host, &it.url.signature).script);
                cx.history.log_refusal(&handle, reason, script);
            }
            Input::Host(id, event) => take_event(cx, &id, event)?,
            Input::Warning(text) => cx.history.warn_of(Sentence::quoting(text)),
            Input::GiveUp(why) => lifecycle::give_up(cx, why),
        }
        if can_move {
            schedule::advance(cx);
        }
        Ok(())
    }

    /// Whether a signal would be taken, as things stand.
    pub fn check_signal(&self, signal: &Arrival) -> Result<(), Rejection> {
        check_signal(&self.0, signal)
    }

    /// It grows with each change to more than the events.
    pub fn revision(&self) -> u64 {
        self.0.record.revision()
    }

    /// It grows with each change that is to be stored.
    pub fn version(&self) -> u64 {
        self.revision() + self.0.history.events().len() as u64
    }

    /// About how much memory it takes.
    pub fn bytes(&mut self) -> usize {
        self.0.record.cached_bytes() + self.0.history.bytes
    }

    /// What is to be done since the last call, in order.
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.0.record.edit_quietly().fleet.actions)
    }

    /// The next moment at which [`Input::Tick`] would do something.
    pub fn next_deadline(&self) -> Option<Millis> {
        self.0.record.next_deadline(self.0.history.now)
    }

    /// The next of those at which something would fail for being late.
    pub fn next_timeout(&self) -> Option<Millis> {
        self.0.record.next_timeout()
    }

    pub fn view(&self) -> View<'_> {
        View::of(&self.0)
    }

    /// What has changed since a snapshot that had `revision`, and after which there were `events`.
    pub fn snapshot(&self, revision: u64, events: usize) -> Snapshot {
        Snapshot::since(&self.0, revision, events)
    }

    /// For the host alone. `None` unless it is to run.
    pub fn host_spec(&self, host: &HostId) -> Option<HostSpec> {
        host::spec(&self.0, host)
    }

    /// For the host alone: its open tasks whose `Seq` is above `after`.
    pub fn tasks(&self, host: &HostId, after: u64) -> Vec<Task> {
        self.0.record.fleet.tasks(host, after)
    }

    /// The open tasks of an enrolled machine, for it alone. The stack need not know the machine.
    pub fn machine_tasks(&self, machine: &HostId) -> Vec<Task> {
        machine::tasks(&self.0, machine)
    }

    /// Whether it has given this task to an enrolled machine.
    pub fn has_given(&self, machine: &HostId, task: &str) -> bool {
        machine::is_real(&self.0, machine) && self.0.record.fleet.job(machine, task).is_some()
    }

    /// For a caller that stands in for the hosts: each job that still owes a result.
    pub fn open_jobs(&self) -> Vec<(HostId, JobId)> {
        let open = self.0.record.fleet.scripts.iter().filter(|script| script.is_open());
        open.map(|script| (script.host.clone(), script.job.clone())).collect()
    }

    /// The host's jobs that have started, and whose output no result has brought.
    pub fn unreported_jobs(&self, host: &HostId) -> Vec<JobId> {
        let scripts = self.0.record.fleet.scripts_of(host).map(|(_, script)| script);
        let silent = scripts.filter(|it| it.started.is_some() && !it.has_a_result());
        silent.map(|script| script.job.clone()).collect()
    }
}

fn take_event(cx: &mut Context, id: &HostId, event: HostEvent) -> Result<(), Rejection> {
    match event {
        HostEvent::Command(job, event) => host::ran_a_command(cx, id, &job, event),
        HostEvent::PoweredOn { is_offline } => host::powered_on(cx, id, is_offline),
        HostEvent::Refused(target) => host::refused(cx, id, target),
        HostEvent::Printed(job, lines) => host::printed_lines(cx, id, &job, &lines),
        HostEvent::TimerPassed => host::timer_passed(cx, id),
        HostEvent::ClockForced => host::clock_forced(cx, id),
        HostEvent::Booted { boot_script } => host::booted(cx, id, boot_script),
        HostEvent::TasksTaken(seq) => host::tasks_taken(cx, id, seq),
        HostEvent::Output(printed) => host::printed(cx, id, &printed),
        HostEvent::Halted { reboot } => host::halted(cx, id, reboot),
        HostEvent::Ended(result) => {
            let script = cx.record.fleet.job(id, &result.invoke_id).ok_or(Rejection::NoTask)?;
            host::ended(cx, script, result);
        }
        HostEvent::Lost(why) => {
            lifecycle::give_up(cx, why);
            if cx.record.fleet.hosts[id].power == Power::On {
                cx.record.edit().fleet.switch_off(id, Power::Off, "was lost", &mut cx.history);
            }
        }
        HostEvent::Warning(text) => cx.history.warn_of(Sentence::quoting(text)),
    }
    Ok(())
}

fn start_update(cx: &mut Context, update: Update) -> Result<(), Rejection> {
    let earlier = &cx.record.source;
    let template = update.template.unwrap_or_else(|| earlier.template.clone());
    let mut parameters = BTreeMap::new();
    if update.keeps_parameters {
        let document = cx.environment.dialect.parse(&template)?;
        parameters.clone_from(&earlier.parameters);
        parameters.retain(|name, _| document.has_parameter(name));
    }
    parameters.extend(update.parameters);
    let source = Source { template, parameters, ..*earlier };
    let blueprint = evaluate::validate(&source, &cx.record.identity, &cx.environment)?;
    let mut pairs = blueprint.parameters().iter().zip(cx.blueprint().parameters());
    if update.needs_a_new_value && pairs.all(|(new, old)| new.value == old.value) {
        return Err(Rejection::Unchanged);
    }
    lifecycle::start_update(cx, source, blueprint, update.options);
    Ok(())
}

fn receive(cx: &mut Context, signal: Arrival) -> Result<(), Rejection> {
    // So that a late signal is not counted.
    if cx.record.next_timeout().is_some_and(|deadline| cx.history.now >= deadline) {
        schedule::advance(cx);
    }
    check_signal(cx, &signal)?;
    wait::receive(cx, signal);
    Ok(())
}

fn check_signal(cx: &Context, Arrival { handle, .. }: &Arrival) -> Result<(), Rejection> {
    if cx.record.is_deleted() {
        return Err(Rejection::StackGone(cx.record.identity.name.clone()));
    }
    if cx.record.resources.handle(handle).is_none() {
        return Err(Rejection::NoHandle(handle.clone()));
    }
    if cx.inbox.of(handle).is_full() { Err(Rejection::Full) } else { Ok(()) }
}
