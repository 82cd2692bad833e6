//! A stack's clock, and when it may jump.
//!
//! The clock runs at the real rate while anything works. Once every host has settled, nothing can
//! happen before the next sleeper wakes or the next deadline falls, so it jumps there.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Notify, mpsc};

use crate::stack::{Phase, Power, Script, Stack};
use crate::time::{self, Millis, SECOND, millis};
use ros_guest::link::{IdleReport, NeverIdle, ToGuest};

/// How many hosts are asked to settle at once. Being asked costs a busy host time, and while one is
/// busy the others' answers are of no use.
const ASKED_AT_ONCE: usize = 16;

/// After this many jumps with nothing to show for them, scripts are taken to be polling for ever.
/// Their short pauses are then stretched, so that a 12-hour Timeout does not cost 43,200 turns.
const EXACT_JUMPS: u32 = 1000;

/// How long the clock goes on jumping for scripts that are still running when their stack completes.
const AFTERMATH: Millis = 600 * SECOND;

/// One running sandbox, as the clock sees it.
pub(crate) struct Machine {
    /// `None` once it has been told to stop.
    link: Option<mpsc::UnboundedSender<ToGuest>>,
    /// Wakes its agent's long poll.
    pub tasks_waiting: Arc<Notify>,
    /// Counts what may have roused it. Only an answer to the latest count holds.
    roused: u64,
    asked: u64,
    /// With moments in place of spans.
    rest: Option<IdleReport>,
    fruitless_wakes: u32,
}

pub(crate) struct Pace {
    started: (Instant, Millis),
    skipped: Millis,
    /// By instance id.
    pub machines: HashMap<String, Machine>,
    /// The length of the stack's history at the last jump.
    events_at_jump: usize,
    stretch: Millis,
    warned: bool,
}

impl Machine {
    pub(crate) fn new(link: mpsc::UnboundedSender<ToGuest>) -> Self {
        Self {
            link: Some(link),
            tasks_waiting: Arc::default(),
            roused: 1,
            asked: 0,
            rest: None,
            fruitless_wakes: 0,
        }
    }

    pub(crate) fn rouse(&mut self) {
        self.roused += 1;
        self.rest = None;
    }

    pub(crate) fn settled(&mut self, number: u64, rest: IdleReport, now: Millis) {
        if number == self.roused {
            let moment = |span: Option<Millis>| span.map(|span| now.saturating_add(span));
            self.rest = Some(IdleReport {
                short_sleep: moment(rest.short_sleep),
                long_sleep: moment(rest.long_sleep),
                ..rest
            });
        }
    }

    pub(crate) fn stop(&mut self) {
        self.link = None;
    }

    fn restless(&self) -> Option<NeverIdle> {
        self.rest?.never_idle
    }

    fn wakes(&self) -> Option<Millis> {
        self.rest.and_then(|rest| rest.short_sleep.into_iter().chain(rest.long_sleep).min())
    }

    fn send(&self, message: ToGuest) {
        // If its task has ended, it is about to be removed.
        let _ = self.link.as_ref().map(|link| link.send(message));
    }
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self {
            started: (Instant::now(), time::wall()),
            skipped: 0,
            machines: HashMap::new(),
            events_at_jump: 0,
            stretch: 0,
            warned: false,
        }
    }

    /// Monotonic, though it reads as the time of day.
    pub(crate) fn now(&self) -> Millis {
        self.started.1 + millis(self.started.0.elapsed()) + self.skipped
    }

    pub(crate) fn skipped(&self) -> Millis {
        self.skipped
    }

    /// Whether nothing on any host can move by itself. If not, asks some of them to say when.
    pub(crate) fn settle(&mut self, stack: &Stack) -> bool {
        let now = self.now();
        if stack
            .hosts
            .values()
            .any(|host| host.power == Power::On && stack.has_untaken_task(&host.id))
        {
            return false;
        }
        for machine in
            self.machines.values_mut().filter(|it| it.wakes().is_some_and(|at| at <= now))
        {
            machine.rouse();
        }
        let mut all = true;
        for machine in self.machines.values_mut().filter(|it| it.rest.is_none()).take(ASKED_AT_ONCE)
        {
            all = false;
            if machine.asked != machine.roused {
                machine.asked = machine.roused;
                machine.send(ToGuest::ReportIdle(machine.roused));
            }
        }
        all
    }

    /// The moment up to which jumps are of use, if any are.
    pub(crate) fn horizon(&self, stack: &Stack) -> Option<Millis> {
        if stack.in_progress() {
            return stack.next_deadline();
        }
        let unfinished =
            stack.status.phase == Phase::Complete && stack.scripts.iter().any(Script::is_open);
        Some(stack.status_since() + AFTERMATH).filter(|end| unfinished && self.now() < *end)
    }

    /// Jumps to whatever comes next, or to `horizon`. Call it once all have settled.
    pub(crate) fn jump(&mut self, stack: &mut Stack, horizon: Millis) {
        if std::mem::replace(&mut self.events_at_jump, stack.events().len()) != stack.events().len()
        {
            self.stretch = 0;
            self.machines.values_mut().for_each(|machine| machine.fruitless_wakes = 0);
        }
        self.stretch_if_endless(stack);
        let rests = self.machines.values().filter_map(|machine| machine.rest);
        let wakes = rests.flat_map(|rest| {
            [rest.short_sleep.map(|at| at.saturating_add(self.stretch)), rest.long_sleep]
        });
        let target = wakes.flatten().fold(horizon, Millis::min);

        self.skipped += target.saturating_sub(self.now());
        for (host, machine) in &mut self.machines {
            if machine.restless() == Some(NeverIdle::Occupied) {
                stack.hurried(host);
            }
            machine.send(ToGuest::Skipped(self.skipped));
            if machine.wakes().is_some_and(|at| at <= target) || machine.restless().is_some() {
                machine.fruitless_wakes += 1;
                machine.rouse();
            }
        }
    }

    fn stretch_if_endless(&mut self, stack: &mut Stack) {
        // Many hosts share the budget, since each of their turns costs real time.
        let budget =
            (EXACT_JUMPS / u32::try_from(self.machines.len()).unwrap_or(u32::MAX).max(1)).max(100);
        let restless = |machine: &Machine| machine.restless().is_some();
        let endless = |(_, machine): &(&String, &Machine)| {
            restless(machine) || machine.fruitless_wakes >= budget
        };
        let Some((host, machine)) = self.machines.iter().find(endless) else { return };
        self.stretch = (self.stretch + self.stretch / 2).max(SECOND);
        if !std::mem::replace(&mut self.warned, true) {
            let what = match restless(machine) {
                true => {
                    "kept working without a pause or a result, so the clock was moved on regardless"
                        .to_owned()
                }
                false => {
                    format!("slept {budget} times with no result, so its pauses were stretched")
                }
            };
            stack.warn(format!("{host} {what}; --real-time would wait"), self.now());
            self.events_at_jump = stack.events().len();
        }
    }
}
