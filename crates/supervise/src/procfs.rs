//! The host's processes, as /proc shows them. Without /proc there are none.

use std::fs;
use std::io::Read;

use rustix::process::{Pid, Signal};

pub(crate) struct Process {
    pub(crate) pid: u32,
    pub(crate) parent: u32,
    pub(crate) group: u32,
    pub(crate) session: u32,
    pub(crate) is_zombie: bool,
}

impl Process {
    pub(crate) fn all() -> Vec<Self> {
        // A /proc from another pid namespace numbers other processes than those that we would kill.
        if !fs::read_link("/proc/self").is_ok_and(|pid| pid == *std::process::id().to_string()) {
            return Vec::new();
        }
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::of(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    pub(crate) fn of(pid: u32) -> Option<Self> {
        let mut start = [0; 128];
        let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut start).ok()?;
        Self::parse(pid, &start[..length])
    }

    /// The line starts `pid (name) state parent group session`, and the name may hold anything.
    fn parse(pid: u32, stat: &[u8]) -> Option<Self> {
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
        let is_zombie = fields.next()? == "Z";
        let mut number = || fields.next()?.parse().ok();
        Some(Self { pid, parent: number()?, group: number()?, session: number()?, is_zombie })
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
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_name_can_pass_for_the_fields(name in "[ ()Z1é\n]{0,15}") {
            let process = Process::parse(7, format!("7 ({name}) S 3 4 5 0 -1").as_bytes()).unwrap();
            let Process { parent, group, session, is_zombie, .. } = process;
            prop_assert_eq!((parent, group, session, is_zombie), (3, 4, 5, false));
        }
    }
}
