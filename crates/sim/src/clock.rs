//! A stack's clock, and when it may jump.
//!
//! The clock runs at the real rate while anything works. Once every host is idle, nothing can
//! happen before the next sleeper wakes or the next deadline falls, so it jumps there.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use ros_engine::{Input, Phase, Stack};
use ros_hosts::{IdleReport, ToGuest};
use ros_model::time::{Millis, SECOND, millis};
use ros_model::{HostEvent, HostId};
use tokio::sync::{Notify, mpsc};

/// How many hosts are asked at once whether they are idle. Being asked costs a busy host time, and
/// while one is busy the others' answers are of no use.
const ASKED_AT_ONCE: usize = 16;

/// After this many jumps with nothing to show for them, scripts are taken to be polling for ever.
/// Their short sleeps are then stretched, so that a 12-hour Timeout does not cost 43,200 turns.
const EXACT_JUMPS: u32 = 1000;

/// How long the clock goes on jumping for scripts that are still running when their stack completes.
const AFTER_COMPLETION: Millis = 600 * SECOND;

/// One running host, as the clock sees it.
#[derive(Default)]
pub(crate) struct RunningHost {
    /// `None` once it has been told to stop.
    commands: Option<mpsc::UnboundedSender<ToGuest>>,
    /// Wakes its agent's long poll.
    pub(crate) tasks_waiting: Arc<Notify>,
    /// Counts what may have made it active. Only an answer to the latest count holds.
    activity: u64,
    asked: u64,
    /// With moments in place of spans.
    idle: Option<IdleReport>,
    fruitless_wakes: u32,
}

pub(crate) struct SimClock {
    started: (Instant, Millis),
    skipped: Millis,
    pub(crate) hosts: HashMap<HostId, RunningHost>,
    /// The length of the stack's history at the last jump.
    events_at_jump: usize,
    stretch: Millis,
    has_warned: bool,
}

pub fn time_of_day() -> Millis {
    millis(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

impl RunningHost {
    pub(crate) fn new(commands: mpsc::UnboundedSender<ToGuest>) -> Self {
        Self { commands: Some(commands), activity: 1, ..Self::default() }
    }

    pub(crate) fn mark_active(&mut self) {
        self.activity += 1;
        self.idle = None;
    }

    pub(crate) fn mark_idle(&mut self, number: u64, report: IdleReport, now: Millis) {
        if number == self.activity {
            let moment = |span: Option<Millis>| span.map(|span| now.saturating_add(span));
            let (short_sleep, long_sleep) = (moment(report.short_sleep), moment(report.long_sleep));
            self.idle = Some(IdleReport { short_sleep, long_sleep, ..report });
        }
    }

    pub(crate) fn stop(&mut self) {
        self.commands = None;
    }

    fn never_idle(&self) -> bool {
        self.idle.is_some_and(|it| it.never_idle)
    }

    fn wakes_by(&self, moment: Millis) -> bool {
        self.idle
            .iter()
            .flat_map(|it| [it.short_sleep, it.long_sleep])
            .flatten()
            .any(|at| at <= moment)
    }

    pub(crate) fn send(&self, message: ToGuest) {
        // If its task has ended, it is about to be removed.
        let _ = self.commands.as_ref().map(|commands| commands.send(message));
    }
}

impl SimClock {
    pub(crate) fn new() -> Self {
        Self {
            started: (Instant::now(), time_of_day()),
            skipped: 0,
            hosts: HashMap::new(),
            events_at_jump: 0,
            stretch: 0,
            has_warned: false,
        }
    }

    /// Monotonic, though it reads as the time of day.
    pub(crate) fn now(&self) -> Millis {
        self.started.1 + millis(self.started.0.elapsed()) + self.skipped
    }

    pub(crate) fn skipped(&self) -> Millis {
        self.skipped
    }

    /// Notes that something may be happening on a host.
    pub(crate) fn mark_active(&mut self, host: &HostId) {
        self.hosts.get_mut(host).into_iter().for_each(RunningHost::mark_active);
    }

    /// Whether nothing on any host can move by itself. If not, asks some of them to say when.
    pub(crate) fn are_all_idle(&mut self, stack: &Stack) -> bool {
        if stack.view().facts().fleet.scripts.iter().any(|it| it.is_open() && it.started.is_none())
        {
            return false;
        }
        let now = self.now();
        self.hosts
            .values_mut()
            .filter(|host| host.wakes_by(now))
            .for_each(RunningHost::mark_active);
        let mut all = true;
        for host in self.hosts.values_mut().filter(|host| host.idle.is_none()).take(ASKED_AT_ONCE) {
            all = false;
            if std::mem::replace(&mut host.asked, host.activity) != host.activity {
                host.send(ToGuest::ReportIdle(host.activity));
            }
        }
        all
    }

    /// For a timeout that has come in real time: the hosts that were too slow, as on a loaded machine.
    pub(crate) fn overrun(&self) -> Vec<Input> {
        let busy = self.hosts.iter().filter(|(_, host)| host.idle.is_none() || host.never_idle());
        busy.map(|(id, _)| Input::Host(id.clone(), HostEvent::ClockForced)).collect()
    }

    /// The moment up to which jumps are of use, if any are.
    pub(crate) fn horizon(&self, stack: &Stack) -> Option<Millis> {
        let view = stack.view();
        if view.in_progress() {
            // With no deadline, something waits only for the hosts to be idle.
            return stack.next_deadline().or(Some(self.now()));
        }
        let is_unfinished = view.status().phase == Phase::Complete
            && view.facts().fleet.scripts.iter().any(|it| it.is_open());
        is_unfinished
            .then(|| view.status_since() + AFTER_COMPLETION)
            .filter(|&end| self.now() < end)
    }

    /// Jumps to whatever comes next, or to `horizon`. Call it once all are idle. `events` is the
    /// length of the stack's history. Gives what the stack must be told of it.
    pub(crate) fn jump(&mut self, events: usize, horizon: Millis) -> Vec<Input> {
        if std::mem::replace(&mut self.events_at_jump, events) != events {
            self.stretch = 0;
            self.hosts.values_mut().for_each(|host| host.fruitless_wakes = 0);
        }
        let mut inputs = Vec::from_iter(self.stretch_if_endless().map(Input::Warning));
        // Our own warning is no sign of progress.
        self.events_at_jump += inputs.len();
        let reports = self.hosts.values().filter_map(|host| host.idle);
        let wakes = reports.flat_map(|it| {
            [it.short_sleep.map(|at| at.saturating_add(self.stretch)), it.long_sleep]
        });
        let target = wakes.flatten().fold(horizon, Millis::min);

        self.skipped += target.saturating_sub(self.now());
        for (id, host) in &mut self.hosts {
            let idle = host.idle.unwrap_or_default();
            if idle.never_idle || self.stretch > 0 && idle.short_sleep.is_some_and(|at| at < target)
            {
                inputs.push(Input::Host(id.clone(), HostEvent::ClockForced));
            }
            if idle.has_timers {
                inputs.push(Input::Host(id.clone(), HostEvent::TimerPassed));
            }
            host.send(ToGuest::Skipped(self.skipped));
            if host.wakes_by(target) || idle.never_idle {
                host.fruitless_wakes += 1;
                host.mark_active();
            }
        }
        inputs
    }

    /// Gives a warning the first time.
    fn stretch_if_endless(&mut self) -> Option<String> {
        // The same for any number of hosts, whose verdict must not depend on it.
        let (id, host) = self
            .hosts
            .iter()
            .find(|(_, it)| it.never_idle() || it.fruitless_wakes >= EXACT_JUMPS)?;
        self.stretch = (self.stretch + self.stretch / 2).max(SECOND);
        let what = match host.never_idle() {
            true => {
                "kept working without a pause or a result, so the clock was moved on regardless"
                    .into()
            }
            false => {
                format!("slept {EXACT_JUMPS} times with no result, so its pauses were stretched")
            }
        };
        (!std::mem::replace(&mut self.has_warned, true))
            .then(|| format!("{id} {what}; --real-time would wait"))
    }
}
