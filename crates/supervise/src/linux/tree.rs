//! The processes below and above this one.
//!
//! We are a subreaper, so a daemon that forks twice or starts a session is still our descendant.

use std::collections::HashMap;

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::linux::procfs::Process;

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
        let strangers = strangers.flatten().unwrap_or_default();
        Self { strangers: strangers.iter().map(|process| process.pid).collect(), group: None }
    }

    /// Sends `signal` to every process, once.
    pub(crate) fn signal(&self, signal: Signal) {
        // The group is signalled as one, so that no member can fork its way past us.
        if let Some(group) = self.group {
            let _ = process::kill_process_group(group, signal);
        }
        let group = self.group.map(|group| group.as_raw_pid() as u32);
        for process in self.members().iter().filter(|process| Some(process.group) != group) {
            process.signal(signal);
        }
    }

    /// Whether all have ended and been reaped.
    pub(crate) fn is_empty(&self) -> bool {
        !has_children() || !self.strangers.is_empty() && self.members().is_empty()
    }

    fn members(&self) -> Vec<Process> {
        descendants(&self.strangers)
    }
}

/// All below us, except for the children in `strangers` and what is below those.
pub(crate) fn descendants(strangers: &[u32]) -> Vec<Process> {
    let mut children = children_by_parent();
    let mut members = children.remove(&std::process::id()).unwrap_or_default();
    members.retain(|process| !strangers.contains(&process.pid));
    let mut next = 0;
    while let Some(member) = members.get(next) {
        members.extend(children.remove(&member.pid).unwrap_or_default());
        next += 1;
    }
    members
}

/// Those of our ancestors that may be supervising us, the nearest first.
///
/// A supervised command starts a session, so the search can go from one session's leader to the next.
/// Reading every ancestor's entry in /proc would take a tenth of a signal's time.
pub(crate) fn possible_supervisors() -> Vec<u32> {
    let above = |pid: u32| {
        #[expect(unsafe_code)]
        // SAFETY: it only reads. rustix's takes no account of 0, for a leader in another namespace.
        let leader = unsafe { libc::getsid(pid.cast_signed()) };
        let leader = u32::try_from(leader).ok().and_then(Process::of);
        Some(leader.or_else(|| Process::of(pid))?.parent)
    };
    let first = std::os::unix::process::parent_id();
    std::iter::successors(Some(first), |&pid| (pid > 1).then(|| above(pid))?)
        .take_while(|&pid| pid > 0)
        .take(64)
        .collect()
}

pub fn has_children() -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(WaitId::All, peek).is_ok()
}

fn children_by_parent() -> HashMap<u32, Vec<Process>> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for process in Process::all() {
        children.entry(process.parent).or_default().push(process);
    }
    children
}
