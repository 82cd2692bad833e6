//! Decides when nothing on the host can move until the clock does.
//!
//! That is so when two looks in a row find every thread blocked, and none has run in between.
//! Init's services count among the threads: a request that they have yet to read shows only there.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use procfs::process::{Process, Task};

use super::link::NeverIdle;

/// The thread that looks: init's first.
const WATCHER: i32 = 1;

const FIRST_LOOK: Duration = Duration::from_millis(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(256);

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
    Idle,
    NeverIdle(NeverIdle),
}

#[derive(Debug, PartialEq)]
enum Look {
    Running,
    /// All are blocked, but one on a timer of the real clock, such as Python's `time.sleep`.
    OnRealTimer,
    /// Each thread with its count of context switches.
    Blocked(Vec<(i32, u64)>),
}

pub(super) struct Watcher {
    pub next_look: Instant,
    interval: Duration,
    previous: Option<Look>,
    calls: usize,
    on_real_timers: Duration,
    processor_at_start: Option<Used>,
    never_idle: Option<NeverIdle>,
}

impl Watcher {
    pub(super) fn new() -> Self {
        Self {
            next_look: Instant::now(),
            interval: FIRST_LOOK,
            previous: None,
            calls: 0,
            on_real_timers: Duration::ZERO,
            processor_at_start: None,
            never_idle: None,
        }
    }

    pub(super) fn count_call(&mut self) {
        self.calls += 1;
    }

    /// Something has just happened, after which the host may well be quiet.
    pub(super) fn look_soon(&mut self) {
        self.interval = FIRST_LOOK;
        self.next_look = Instant::now();
    }

    /// `expecting` says that the control plane or the clock is about to wake something.
    pub(super) fn look(&mut self, expecting: bool) -> Finding {
        let current = (!expecting).then(look);
        let blocked = matches!(current, Some(Look::Blocked(_)));
        if blocked && current == self.previous {
            *self = Self::new();
            return Finding::Idle;
        }
        let slow = self.interval >= SLOWEST_LOOK;
        if current == Some(Look::OnRealTimer) {
            self.on_real_timers += self.interval;
        }
        if slow && self.never_idle.is_none() {
            self.never_idle = self.out_of_patience();
        }
        self.interval = (self.interval * 2).min(SLOWEST_LOOK);
        self.next_look = Instant::now() + if blocked { FIRST_LOOK } else { self.interval };
        self.previous = current;
        // Only at the slowest rate, so that whatever the last jump woke has had time to act.
        self.never_idle.filter(|_| slow && !expecting).map_or(Finding::Busy, Finding::NeverIdle)
    }

    fn out_of_patience(&mut self) -> Option<NeverIdle> {
        let now = processor_time();
        let start = self.processor_at_start.get_or_insert(now);
        let shells = now.by_shells.saturating_sub(start.by_shells) * SHELL_WEIGHT;
        let others = now.by_others.saturating_sub(start.by_others) + self.on_real_timers;
        // A loop of stubs spends its time in children, and shows itself by its calls.
        let spinning = shells >= others || self.calls >= PATIENCE_IN_CALLS / 10;
        (shells + others >= PATIENCE || self.calls >= PATIENCE_IN_CALLS).then_some(if spinning {
            NeverIdle::Spinning
        } else {
            NeverIdle::Occupied
        })
    }
}

fn look() -> Look {
    let (mut threads, mut on_real_timer) = (Vec::new(), false);
    for process in procfs::process::all_processes().into_iter().flatten() {
        // What has just gone may have woken another, which has been looked at already.
        let Some(own) = process.ok().as_ref().and_then(blocked_threads) else {
            return Look::Running;
        };
        for (id, switches, is_timed) in own {
            threads.push((id, switches));
            on_real_timer |= is_timed;
        }
    }
    if on_real_timer { Look::OnRealTimer } else { Look::Blocked(threads) }
}

/// Each thread's id, its count of context switches, and whether it waits on the real clock. `None`
/// if one runs, or has gone.
fn blocked_threads(process: &Process) -> Option<Vec<(i32, u64, bool)>> {
    let tasks: Vec<_> = process.tasks().ok()?.collect::<Result<_, _>>().ok()?;
    let blocked = |task: &Task| {
        let status = task.status().ok()?;
        let call = fs::read_to_string(format!("/proc/{}/syscall", task.tid)).unwrap_or_default();
        // Preempted on its way into a wait, a thread already has the state of a sleeper.
        let runs = status.state.starts_with(['R', 'D']) || call.starts_with("running");
        let switches = [status.voluntary_ctxt_switches, status.nonvoluntary_ctxt_switches];
        (!runs).then(|| {
            (task.tid, switches.iter().flatten().sum(), waits_on_real_clock(process, &call))
        })
    };
    tasks.first()?;
    tasks.iter().filter(|task| task.tid != WATCHER).map(blocked).collect()
}

/// A server's event loop has a timeout too, but it is waiting for work, and must not hold the clock.
/// So a timed wait on files counts only with no files, or in `read -t` or a client such as curl.
fn waits_on_real_clock(process: &Process, call: &str) -> bool {
    let mut words = call.split_whitespace();
    let Some(Ok(number)) = words.next().map(str::parse::<libc::c_long>) else { return false };
    let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let [a, b, c, _, e, ..] = words.filter_map(hex).collect::<Vec<_>>()[..] else { return false };
    let (files, timed) = match number {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => return true,
        libc::SYS_pselect6 => (a, e != 0),
        libc::SYS_ppoll => (b, c != 0),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => (a, e != 0),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => (b, (c as i32) >= 0),
        _ => return false,
    };
    let client =
        |program: PathBuf| ["bash", "curl", "wget"].iter().any(|name| program.ends_with(name));
    timed && (files == 0 || process.exe().is_ok_and(client))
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
