//! The processes below and above this one.
//!
//! We are a subreaper, so a daemon that forks twice or starts a session is still our descendant.

use std::collections::HashMap;
use std::fs;

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

/// What our scripts have started.
pub(crate) struct Tree {
    /// Children that we had before any script, from a shell that replaced itself with us.
    strangers: Vec<u32>,
    /// The process group of the latest script, which is all that we can reach without /proc.
    pub(crate) group: Option<Pid>,
}

impl Tree {
    pub(crate) fn adopt() -> Self {
        // Emulators may lack this call. Orphans then escape a timeout, but the script still runs.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        let strangers = has_children().then(|| children_by_parent().remove(&std::process::id()));
        Self { strangers: strangers.flatten().unwrap_or_default(), group: None }
    }

    /// Sends `signal` to every process, once.
    pub(crate) fn signal(&self, signal: Signal) {
        // The group is signalled as one, so that no member can fork its way past us.
        if let Some(group) = self.group {
            let _ = process::kill_process_group(group, signal);
        }
        for pid in self.members().into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            if process::getpgid(Some(pid)).ok() != self.group {
                let _ = process::kill_process(pid, signal);
            }
        }
    }

    /// Whether all have ended and been reaped.
    pub(crate) fn is_empty(&self) -> bool {
        !has_children() || !self.strangers.is_empty() && self.members().is_empty()
    }

    fn members(&self) -> Vec<u32> {
        let mut children = children_by_parent();
        let mut members = children.remove(&std::process::id()).unwrap_or_default();
        members.retain(|pid| !self.strangers.contains(pid));
        let mut next = 0;
        while let Some(pid) = members.get(next) {
            members.extend(children.remove(pid).unwrap_or_default());
            next += 1;
        }
        members
    }
}

/// Our parent, its parent, and so on.
pub(crate) fn ancestors() -> Vec<u32> {
    let first = std::os::unix::process::parent_id();
    std::iter::successors(Some(first), |&pid| (pid > 1).then(|| parent(pid))?)
        .take_while(|&pid| pid > 0)
        .take(64)
        .collect()
}

fn has_children() -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(WaitId::All, peek).is_ok()
}

fn children_by_parent() -> HashMap<u32, Vec<u32>> {
    let mut children = HashMap::<_, Vec<_>>::new();
    // A /proc from another pid namespace numbers other processes than those that we would kill.
    let ours = fs::read_link("/proc/self").is_ok_and(|pid| pid == *std::process::id().to_string());
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten().filter(|_| ours) {
        if let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && let Some(parent) = parent(pid)
        {
            children.entry(parent).or_default().push(pid);
        }
    }
    children
}

fn parent(pid: u32) -> Option<u32> {
    use std::io::Read;

    // The line starts `pid (name) state parent`, and the name may hold anything.
    let mut start = [0; 128];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut start).ok()?;
    let after_name = start[..length].rsplit(|&byte| byte == b')').next()?;
    std::str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()
}
