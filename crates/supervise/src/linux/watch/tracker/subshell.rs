//! Gives a new subshell its place.
//!
//! Its first record names the process that wrote the record before it. That may be its grandparent,
//! since a subshell can fork before it has run any command. The outline tells which lie between.

use super::Tracker;
use super::process::{Member, Process};
use super::step::Step;
use crate::linux::watch::outline::Stage;
use crate::linux::watch::record::Record;

/// Subshells that have not spoken get numbers from here on, which no real process has.
pub(super) const FIRST_SILENT: u32 = 1 << 31;

impl Tracker {
    /// The process that `record` is the first of, if it is to be followed.
    pub(super) fn adopt(
        &mut self,
        ancestor: &mut Process,
        record: &Record,
        site: Option<usize>,
    ) -> Option<Process> {
        // The first record of a function repeats its call.
        let calls_it = |step: &Step| step.text == record.text && step.depth < record.depth;
        let mut child = ancestor.child();
        let mut free = ancestor.running.iter_mut().filter(|member| !member.is_call);
        if let Some(member) = free.find(|member| member.step.as_ref().is_some_and(calls_it)) {
            self.forget(member.child.replace(record.pid));
            member.is_call = true;
            child.calls.extend(member.step.clone());
            child.latest.0.clone_from(&record.text);
            return Some(child);
        }
        let site = &self.outline.sites[site?];
        let forks = site.forks().iter().rev().filter(|stage| !ancestor.within.contains(stage));
        let forks: Vec<Stage> = forks.copied().collect();
        (!site.in_background || site.is_launched).then(|| self.place(ancestor, &forks, record))?
    }

    /// `forks` lead from `parent` down to the new process.
    fn place(&mut self, parent: &mut Process, forks: &[Stage], record: &Record) -> Option<Process> {
        let (&fork, deeper) = forks.split_first()?;
        let is_there = |member: &Member| {
            let is_host =
                fork.host.is_some() && member.step.as_ref().is_some_and(|it| it.site == fork.host);
            let has_spoken = member.child.is_some_and(|child| child < FIRST_SILENT);
            is_host || member.stage == Some(fork) && !(deeper.is_empty() && has_spoken)
        };
        let at = parent.running.iter().position(is_there).unwrap_or_else(|| {
            if !parent.goes_on_with(Some(fork)) {
                self.settle(parent, record, false);
            }
            self.return_from_calls(parent, record);
            parent.has_forked_since = true;
            parent.running.push(Member { stage: Some(fork), ..Member::default() });
            parent.running.len() - 1
        });

        // One command may have several substitutions, one after another.
        let known = parent.running[at].child.take();
        let is_it = |pid: &u32| self.processes.get(pid).is_some_and(|it| it.within.contains(&fork));
        let same = known.filter(is_it);
        let mut child =
            same.and_then(|pid| self.processes.remove(&pid)).unwrap_or_else(|| parent.child());
        self.forget(known);
        child.enter(&[fork]);
        child.origin = Some((fork, record.depth));
        let host = parent.running[at].step.as_ref().filter(|_| fork.host.is_some());
        child.host_text = host.map(|step| step.text.clone()).unwrap_or_default();
        if deeper.is_empty() {
            parent.running[at].child = Some(record.pid);
            parent.running[at].spoken.push(fork);
            return Some(child);
        }
        self.silent_pid = self.silent_pid.wrapping_add(1) | FIRST_SILENT;
        let pid = same.unwrap_or(self.silent_pid);
        parent.running[at].child = Some(pid);
        let descendant = self.place(&mut child, deeper, record);
        self.processes.insert(pid, child);
        descendant
    }
}
