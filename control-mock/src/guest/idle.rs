//! Decides when nothing on the host can move until the clock does.
//!
//! That is so when two looks in a row find every thread blocked, and none has run in between.
//! Init's services count among the threads: a request that they have yet to read shows only there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::link::Restless;

/// The thread that looks: init's first.
const WATCHER: &str = "/proc/1/task/1";

const FIRST_LOOK: Duration = Duration::from_millis(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(256);

/// A host is restless once it has used this much processor time, or waited this long on the real
/// clock, without settling. Time lost to a loaded machine counts toward neither.
const PATIENCE: Duration = Duration::from_secs(15);
/// A compiler may have much to do, but a shell that is busy for seconds is spinning.
const SHELL_WEIGHT: u32 = 5;
/// Or once it has made this many stubbed or failed calls without settling: a loop with no `sleep`.
const PATIENCE_IN_CALLS: usize = 2000;

#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    Busy,
    Idle,
    Restless(Restless),
}

#[derive(Debug, PartialEq)]
enum Look {
    Running,
    /// All are blocked, but one on a timer of the real clock, such as Python's `time.sleep`.
    Dozing,
    /// Each thread with its count of context switches.
    Blocked(Vec<(PathBuf, u64)>),
}

pub(super) struct Watcher {
    pub next_look: Instant,
    interval: Duration,
    previous: Option<Look>,
    calls: usize,
    dozed: Duration,
    processor_at_start: Option<Used>,
    restless: Option<Restless>,
}

impl Watcher {
    pub(super) fn new() -> Self {
        Self {
            next_look: Instant::now(),
            interval: FIRST_LOOK,
            previous: None,
            calls: 0,
            dozed: Duration::ZERO,
            processor_at_start: None,
            restless: None,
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
        if current == Some(Look::Dozing) {
            self.dozed += self.interval;
        }
        if slow && self.restless.is_none() {
            self.restless = self.out_of_patience();
        }
        self.interval = (self.interval * 2).min(SLOWEST_LOOK);
        self.next_look = Instant::now() + if blocked { FIRST_LOOK } else { self.interval };
        self.previous = current;
        // Only at the slowest pace, so that whatever the last jump woke has had time to act.
        self.restless.filter(|_| slow && !expecting).map_or(Finding::Busy, Finding::Restless)
    }

    fn out_of_patience(&mut self) -> Option<Restless> {
        let now = processor_time();
        let start = self.processor_at_start.get_or_insert(now);
        let shells = now.by_shells.saturating_sub(start.by_shells) * SHELL_WEIGHT;
        let others = now.by_others.saturating_sub(start.by_others) + self.dozed;
        // A loop of stubs spends its time in children, and shows itself by its calls.
        let spinning = shells >= others || self.calls >= PATIENCE_IN_CALLS / 10;
        (shells + others >= PATIENCE || self.calls >= PATIENCE_IN_CALLS).then_some(if spinning {
            Restless::Spinning
        } else {
            Restless::Occupied
        })
    }
}

fn look() -> Look {
    let (mut threads, mut dozing) = (Vec::new(), false);
    for process in numbered(Path::new("/proc")) {
        let own: Vec<_> = numbered(&process.join("task")).collect();
        // What has just gone may have woken another, which has been looked at already.
        if own.is_empty() {
            return Look::Running;
        }
        for thread in own.into_iter().filter(|thread| thread != Path::new(WATCHER)) {
            let Some(switches) = switches_if_blocked(&thread) else { return Look::Running };
            let call = fs::read_to_string(thread.join("syscall")).unwrap_or_default();
            // Preempted on its way into a wait, a thread already has the state of a sleeper.
            if call.starts_with("running") {
                return Look::Running;
            }
            dozing |= waits_on_real_clock(&thread, &call);
            threads.push((thread, switches));
        }
    }
    if dozing { Look::Dozing } else { Look::Blocked(threads) }
}

/// Its count of context switches. `None` if it runs, or has gone.
fn switches_if_blocked(thread: &Path) -> Option<u64> {
    let status = fs::read(thread.join("status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("").trim();
    let switches = ["voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"];
    (!field("State:").starts_with(['R', 'D']))
        .then(|| switches.iter().filter_map(|name| field(name).parse::<u64>().ok()).sum())
}

/// A server's event loop has a timeout too, but it is waiting for work, and must not hold the clock.
/// So a timed wait on files counts only with no files, or in `read -t` or a client such as curl.
fn waits_on_real_clock(thread: &Path, call: &str) -> bool {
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
    timed && (files == 0 || fs::read_link(thread.join("exe")).is_ok_and(client))
}

/// Processor time.
#[derive(Clone, Copy, Default)]
struct Used {
    by_shells: Duration,
    /// With all children that have ended.
    by_others: Duration,
}

fn processor_time() -> Used {
    let mut used = Used::default();
    for process in numbered(Path::new("/proc")) {
        let Some((own, children)) = times(&process) else { continue };
        let is_shell = fs::read_link(process.join("exe")).is_ok_and(|it| it.ends_with("bash"));
        *if is_shell { &mut used.by_shells } else { &mut used.by_others } += own;
        used.by_others += children;
    }
    used
}

/// A process's own time, and that of its children that have ended.
fn times(process: &Path) -> Option<(Duration, Duration)> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(str::parse::<u64>);
    let mut user_and_system = || {
        let ticks = ticks.next()?.ok()? + ticks.next()?.ok()?;
        Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
    };
    Some((user_and_system()?, user_and_system()?))
}

fn numbered(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_number = |name: &std::ffi::OsStr| name.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    entries.filter(move |entry| is_number(&entry.file_name())).map(|entry| entry.path())
}
