//! Whether a blocked thread waits on the real clock, which cannot be made to jump.

use std::time::Duration;

use procfs::process::{Process, Status};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Timer {
    /// It only waits for time to pass, as in Python's `time.sleep` or `read -t`.
    Pause,
    /// It waits for work too, as a server does, and may do so for ever.
    EventLoop,
}

impl Timer {
    /// `call` is the thread's line of /proc/PID/syscall.
    pub(super) fn of(process: &Process, status: &Status, call: &str) -> Option<Self> {
        let timer = Self::of_call(process, status, call);
        timer.or_else(|| awaits_an_alarm(process, status, call).then_some(Self::EventLoop))
    }

    fn of_call(process: &Process, status: &Status, call: &str) -> Option<Self> {
        let mut words = call.split_whitespace();
        let number = words.next()?.parse::<libc::c_long>().ok()?;
        let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
        let [a, b, c, d, e, ..] = words.filter_map(hex).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (has_files, is_timed) = match number {
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => return Some(Self::Pause),
            // Only a call with a time limit is resumed in this way, as after SIGCONT.
            libc::SYS_restart_syscall => (true, true),
            libc::SYS_futex => (false, d != 0),
            libc::SYS_pselect6 => (a != 0, e != 0),
            libc::SYS_ppoll => (b != 0, c != 0),
            libc::SYS_epoll_pwait => (true, (d as i32) >= 0),
            libc::SYS_epoll_pwait2 => (true, d != 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => (a != 0, e != 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => (b != 0, (c as i32) >= 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => (true, (d as i32) >= 0),
            _ => return None,
        };
        let is_a_client = ["bash", "curl", "wget"].contains(&status.name.as_str());
        // What matters to our own programs follows the simulated clock.
        (is_timed && !is_ours(process)).then_some(if has_files && !is_a_client {
            Self::EventLoop
        } else {
            Self::Pause
        })
    }

    /// For how long in all a process in the background may hold the clock back.
    pub(super) fn allowance(self) -> Duration {
        Duration::from_secs(if self == Self::Pause { 5 } else { 1 })
    }
}

/// Whether the kernel may be about to wake it with a signal, as for `flock -w` or after `alarm`. No file
/// shows such a timer. So it goes by a handler for SIGALRM, or by a wait that only a signal can end.
fn awaits_an_alarm(process: &Process, status: &Status, call: &str) -> bool {
    let mut words = call.split_whitespace();
    let waits_for_a_signal = match words.next().and_then(|it| it.parse::<libc::c_long>().ok()) {
        Some(libc::SYS_rt_sigsuspend | libc::SYS_rt_sigtimedwait) => true,
        // With no files to wait for.
        Some(libc::SYS_pselect6 | libc::SYS_ppoll) => words.next() == Some("0x0"),
        #[cfg(target_arch = "x86_64")]
        Some(libc::SYS_pause) => true,
        _ => false,
    };
    let has_a_handler = status.sigcgt & 1 << (libc::SIGALRM - 1) != 0;
    // A shell with an EXIT trap has a handler for every signal that could end it.
    let is_a_shell = || process.exe().is_ok_and(|it| it.ends_with("bash") || it.ends_with("dash"));
    // The stub for `timeout` sends its alarm by the simulated clock.
    let is_simulated = status.name == "timeout";
    (waits_for_a_signal || has_a_handler) && !is_simulated && !is_a_shell() && !is_ours(process)
}

pub(super) fn is_ours(process: &Process) -> bool {
    let program = process.exe().unwrap_or_default();
    program.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"ros-"))
}

/// A shell makes what it starts with `&` ignore SIGQUIT, and a daemon is left to init. Their
/// children show neither sign.
pub(super) fn is_in_the_background(pid: i32) -> bool {
    let status_of = |pid| Process::new(pid).ok().filter(|it| !is_ours(it))?.status().ok();
    std::iter::successors(status_of(pid), |it| status_of(it.ppid))
        .any(|it| it.sigign & 1 << (libc::SIGQUIT - 1) != 0 || it.ppid == 1)
}
