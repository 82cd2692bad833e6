//! Decides when nothing on the host can move until the clock does.
//!
//! That is so when two looks in a row find every thread blocked, and none has run in between.
//! Init's services count among the threads: a request that they have yet to read shows only there.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use procfs::process::{Process, Task};

use crate::timers::{Timer, is_in_the_background, is_ours};

/// The thread that looks: init's first.
const WATCHER: i32 = 1;

const FIRST_LOOK: Duration = Duration::from_millis(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(256);

/// The kernel wakes some threads in ways that no look shows, as from a timerfd. So a program that
/// waits for nothing that we know of must stay as it is for this long, before the clock jumps far.
const DOUBT: Duration = Duration::from_millis(30);

/// A host is taken to be never idle once it has used this much processor time, or waited this long on the real
/// clock, without being idle. Time lost to a loaded machine counts toward neither.
const PATIENCE: Duration = Duration::from_secs(15);
/// A compiler may have much to do, but a shell that is busy for seconds is spinning.
const SHELL_WEIGHT: u32 = 5;
/// Or once it has made this many stubbed or failed calls without being idle: a loop with no `sleep`.
const PATIENCE_IN_CALLS: usize = 2000;

#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    Busy,
    /// `has_timers` is as in the report.
    Idle {
        has_timers: bool,
    },
    NeverIdle,
}

/// A thread that is blocked.
#[derive(PartialEq)]
struct Thread {
    id: i32,
    process: i32,
    /// `None` once the process has ended.
    parent: Option<i32>,
    context_switches: u64,
    timer: Option<Timer>,
    /// Its process, if that has a timer and is in the background.
    background: Option<i32>,
}

pub(super) struct Watcher {
    /// `None` means at once.
    next_look: Option<Instant>,
    interval: Duration,
    /// `None` if something was running.
    previous: Option<Vec<Thread>>,
    /// When `previous` was first seen.
    unchanged_since: Instant,
    /// For how long each process in the background has held the clock back.
    held_back: HashMap<i32, Duration>,
    calls: usize,
    on_real_timers: Duration,
    processor_at_start: Option<Used>,
    never_idle: bool,
}

impl Watcher {
    pub(super) fn new() -> Self {
        Self {
            next_look: Some(Instant::now()),
            interval: FIRST_LOOK,
            previous: None,
            unchanged_since: Instant::now(),
            calls: 0,
            on_real_timers: Duration::ZERO,
            processor_at_start: None,
            never_idle: false,
            held_back: HashMap::new(),
        }
    }

    pub(super) fn count_call(&mut self) {
        self.calls += 1;
    }

    /// Something has just happened, after which the host may well be quiet.
    pub(super) fn look_soon(&mut self) {
        self.interval = FIRST_LOOK;
        self.next_look = self.next_look.and(Some(Instant::now()));
    }

    /// No process is left that would need time to settle.
    pub(super) fn look_at_once(&mut self) {
        (self.interval, self.next_look) = (FIRST_LOOK, None);
    }

    /// Returns when it is time to look. Any timer takes until the next whole millisecond.
    pub(super) async fn next_turn(&self) {
        match self.next_look {
            Some(time) => tokio::time::sleep_until(time.into()).await,
            None => tokio::task::yield_now().await,
        }
    }

    /// `expecting` says that the control plane or the clock is about to wake something.
    pub(super) fn look(&mut self, expecting: bool, may_jump_far: bool) -> Finding {
        let current = (!expecting).then(look).flatten();
        let timers = current.iter().flatten().filter_map(|it| Some((it.timer?, it.background)));
        let timers = Vec::from_iter(timers);
        let is_waited_for = |(timer, process): &(Timer, Option<i32>)| {
            process.is_none_or(|it| {
                self.held_back.get(&it).is_none_or(|time| *time < timer.allowance())
            })
        };
        let is_blocked = current.is_some() && !timers.iter().any(is_waited_for);
        if is_blocked && current == self.previous {
            let is_early = self.unchanged_since.elapsed() < DOUBT;
            if may_jump_far
                && is_early
                && timers.is_empty()
                && current.as_deref().is_some_and(has_an_unexplained_wait)
            {
                self.next_look = Some(self.unchanged_since + DOUBT);
                return Finding::Busy;
            }
            *self = Self { held_back: std::mem::take(&mut self.held_back), ..Self::new() };
            return Finding::Idle { has_timers: !timers.is_empty() };
        }
        if current.is_some() && !is_blocked {
            self.on_real_timers += self.interval;
            let mut processes = Vec::from_iter(timers.iter().filter_map(|(_, process)| *process));
            processes.dedup();
            processes
                .into_iter()
                .for_each(|it| *self.held_back.entry(it).or_default() += self.interval);
        }
        let slow = self.interval >= SLOWEST_LOOK;
        self.never_idle = self.never_idle || slow && self.is_out_of_patience();
        let is_confirmed_at_once = is_blocked && self.interval == FIRST_LOOK;
        self.interval = (self.interval * 2).min(SLOWEST_LOOK);
        if self.next_look.is_some() || !is_confirmed_at_once {
            let pause = if is_blocked { FIRST_LOOK } else { self.interval };
            self.next_look = Some(Instant::now() + pause);
        }
        (self.previous, self.unchanged_since) = (current, Instant::now());
        // Only at the slowest rate, so that whatever the last jump woke has had time to act.
        if self.never_idle && slow && !expecting { Finding::NeverIdle } else { Finding::Busy }
    }

    fn is_out_of_patience(&mut self) -> bool {
        let now = processor_time();
        let start = self.processor_at_start.get_or_insert(now);
        let shells = now.by_shells.saturating_sub(start.by_shells) * SHELL_WEIGHT;
        let others = now.by_others.saturating_sub(start.by_others) + self.on_real_timers;
        shells + others >= PATIENCE || self.calls >= PATIENCE_IN_CALLS
    }
}

/// `None` if a thread runs, or has just gone: it may have woken one that has been looked at already.
fn look() -> Option<Vec<Thread>> {
    let mut threads = Vec::new();
    for process in procfs::process::all_processes().into_iter().flatten() {
        let process = process.ok()?;
        let tasks: Vec<_> = process.tasks().ok()?.collect::<Result<_, _>>().ok()?;
        tasks.first()?;
        for task in tasks.iter().filter(|task| task.tid != WATCHER) {
            threads.push(blocked(&process, task)?);
        }
    }
    Some(threads)
}

/// Whether a process is neither one of ours, nor the parent of a living one for which it may wait.
fn has_an_unexplained_wait(threads: &[Thread]) -> bool {
    let parents = HashSet::<_>::from_iter(threads.iter().filter_map(|it| it.parent));
    let childless = threads.iter().map(|it| it.process).filter(|it| !parents.contains(it));
    childless.flat_map(Process::new).any(|it| !is_ours(&it))
}

fn blocked(process: &Process, task: &Task) -> Option<Thread> {
    let status = task.status().ok()?;
    let call = fs::read_to_string(format!("/proc/{}/syscall", task.tid)).unwrap_or_default();
    // Preempted on its way into a wait, a thread already has the state of a sleeper.
    let runs = !status.state.starts_with(['S', 'T', 't', 'Z']) || call.starts_with("running");
    let switches = [status.voluntary_ctxt_switches, status.nonvoluntary_ctxt_switches];
    let timer = Timer::of(process, &status, &call);
    (!runs).then(|| Thread {
        id: task.tid,
        process: process.pid,
        parent: (!status.state.starts_with('Z')).then_some(status.ppid),
        context_switches: switches.iter().flatten().sum(),
        timer,
        background: timer.and(Some(process.pid)).filter(|&it| is_in_the_background(it)),
    })
}

/// Processor time.
#[derive(Clone, Copy, Default)]
struct Used {
    by_shells: Duration,
    /// With all children that have ended.
    by_others: Duration,
}

fn processor_time() -> Used {
    let time = |ticks: u64| Duration::from_millis(ticks * 1000 / procfs::ticks_per_second());
    let mut used = Used::default();
    for process in procfs::process::all_processes().into_iter().flatten().flatten() {
        let Ok(stat) = process.stat() else { continue };
        let is_shell = process.exe().is_ok_and(|program| program.ends_with("bash"));
        *if is_shell { &mut used.by_shells } else { &mut used.by_others } +=
            time(stat.utime + stat.stime);
        used.by_others += time((stat.cutime + stat.cstime).unsigned_abs());
    }
    used
}
