//! The host's processes, as /proc shows them. Without /proc there are none.

use std::fs;
use std::io::Read;
use std::time::Duration;

use rustix::process::{Pid, Signal};

/// The unit of times in /proc, on every architecture that we build for.
const TICK_MILLIS: u64 = 10;

pub(crate) struct Process {
    pub(crate) pid: u32,
    /// The start of its program's file name.
    pub(crate) name: String,
    pub(crate) parent: u32,
    pub(crate) group: u32,
    pub(crate) session: u32,
    pub(crate) is_zombie: bool,
    /// It is running, or waits only for a processor or a disk.
    pub(crate) is_busy: bool,
    pub(crate) processor_time: Duration,
    /// Counted from the boot.
    pub(crate) started: Duration,
}

/// A /proc from another pid namespace numbers other processes than ours.
pub(crate) fn is_ours() -> bool {
    fs::read_link("/proc/self").is_ok_and(|pid| pid == *std::process::id().to_string())
}

impl Process {
    pub(crate) fn all() -> Vec<Self> {
        let entries =
            is_ours().then(|| fs::read_dir("/proc")).into_iter().flatten().flatten().flatten();
        entries.filter_map(|entry| Self::of(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    pub(crate) fn of(pid: u32) -> Option<Self> {
        let mut start = [0; 512];
        let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut start).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&start[..length]))
    }

    /// The line starts `pid (name) state parent group session`, and the name may hold anything.
    fn parse(pid: u32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_ascii_whitespace().take(20).collect();
        let number = |at: usize| fields.get(at)?.parse().ok();
        let ticks = |at: usize| fields.get(at).and_then(|it| it.parse::<u64>().ok()).unwrap_or(0);
        let time = |at: usize| Duration::from_millis(ticks(at).saturating_mul(TICK_MILLIS));
        Some(Self {
            pid,
            name: name.into(),
            parent: number(1)?,
            group: number(2)?,
            session: number(3)?,
            is_zombie: fields[0] == "Z",
            is_busy: matches!(fields[0], "R" | "D"),
            processor_time: time(11) + time(12),
            started: time(19),
        })
    }

    /// Whether it was started with `variable`, a `NAME=value`.
    pub(crate) fn has_variable(&self, variable: &str) -> bool {
        let all = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        all.split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes())
    }

    /// Sends `signal`, unless the process has gone or is not ours to signal.
    pub(crate) fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid as i32) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_name_can_pass_for_the_fields(name in "[ ()Z1é\n]{0,15}") {
            let process = Process::parse(7, &format!("7 ({name}) S 3 4 5 0 -1")).unwrap();
            let Process { parent, group, session, is_zombie, .. } = process;
            prop_assert_eq!((parent, group, session, is_zombie), (3, 4, 5, false));
        }
    }
}
