//! What the tracker adds to a reason.

use std::time::Instant;

use ros_clock::duration::show;

use super::Tracker;
use super::step::{Failure, Step};
use super::subshell::FIRST_SILENT;
use crate::linux::watch::recent_output::{self, ErrorLines};

/// How many failures that a script has hidden are spelt out.
pub(super) const SHOWN: usize = 2;

impl Tracker {
    /// The code that a strict run ends with, if a pipeline has failed.
    pub(in crate::linux::watch) fn fatal_code(&self) -> Option<u8> {
        self.fatal.as_ref().map(|(failure, _)| failure.code)
    }

    /// Takes in `code` that the script may have started. If it gives `set -x` a prefix of its own,
    /// the errors that were noted so far may hold its traces.
    pub(in crate::linux::watch) fn beware_of_traces(&mut self, code: &str) {
        if !self.recent_output.note_started(code) {
            return;
        }
        let blamed = self.processes.values_mut().flat_map(|it| &mut it.blame);
        let fatal = self.fatal.iter_mut().map(|(failure, _)| failure);
        let failures = blamed.map(|it| &mut it.failure).chain(fatal).chain(&mut self.unheeded);
        for Failure { step, lines, .. } in failures {
            *lines = lines.take().and_then(|it| self.recent_output.screen(&it, &step.program));
        }
    }

    /// Why the script exited with `code`, and what else had failed by then. With that comes the
    /// error output of the step that failed. `last_line` is that of all the script's output.
    pub(in crate::linux::watch) fn cause(
        &mut self,
        code: u8,
        last_line: &str,
    ) -> (Vec<String>, String) {
        let concluded = self.top.and_then(|top| self.conclude(top, code));
        let mut failure = concluded.map(|(failure, _)| failure);
        if let Some((fatal, unheeded)) = self.fatal.take() {
            self.unheeded.truncate(unheeded);
            failure = Some(fatal);
        }
        if let Some(failure) = &mut failure {
            self.add_late_lines(failure, last_line);
            self.unheeded.retain(|earlier| !earlier.is_like(failure));
        }
        let of_the_step = failure.map(|it| (it.to_string(), it.lines.unwrap_or_default().all));
        let cause = self.refusal_by_the_shell().or(of_the_step).or_else(|| self.error_in_a_trap());
        let (cause, errors) = cause.unzip();
        let errors = errors.unwrap_or_else(|| self.latest_errors());
        (cause.into_iter().chain(self.unheeded("earlier,")).collect(), errors)
    }

    /// The error output of the latest step that was seen. A script that is not watched is one step.
    pub(in crate::linux::watch) fn latest_errors(&self) -> String {
        match self.latest.as_ref().filter(|_| !self.recent_output.is_blind) {
            Some((step, _)) => self.lines_of(step).unwrap_or_default().all,
            None => {
                let position = self.latest.as_ref().map_or(0, |(step, _)| step.position);
                self.recent_output.error_lines(position, "", true).unwrap_or_default().all
            }
        }
    }

    pub(super) fn lines_of(&self, step: &Step) -> Option<ErrorLines> {
        self.recent_output.error_lines(step.position, &step.program, step.is_traced)
    }

    /// Where a script that has ended well came to its end.
    pub(in crate::linux::watch) fn last_step(&self) -> Option<String> {
        let blame = self.processes.get(&self.top?).and_then(|process| process.blame.as_ref());
        let (step, _) = self.latest.as_ref()?;
        let ended = || format!("it ended at {}: {}", step.place(), step.name());
        Some(blame.map_or_else(ended, |blame| blame.failure.to_string()))
    }

    /// An error between two commands, such as one of syntax, which no record tells of.
    fn refusal_by_the_shell(&self) -> Option<(String, String)> {
        self.top?;
        let (position, reached) =
            self.latest.as_ref().map_or((0, 0), |(it, line)| (it.position, *line));
        let lines = self.recent_output.error_lines(position, "", true)?;
        let line = lines.script_line.filter(|&line| line > reached)?;
        let what = if lines.last.is_empty() { "the shell could not run it" } else { &lines.last };
        Some((format!("line {line}: {what}"), lines.all))
    }

    /// Bash does not say which command of a trap it is running.
    fn error_in_a_trap(&self) -> Option<(String, String)> {
        let (step, _) = self.latest.as_ref().filter(|_| self.watched_until.is_none())?;
        let lines = self.recent_output.error_lines(step.position, "", step.is_traced)?;
        let is_telling = lines.is_error && !lines.last.is_empty();
        is_telling.then(|| (format!("after {}: {}", step.place(), lines.last), lines.all))
    }

    /// Behind `exec > >(tee log) 2>&1`, an error line comes late, and perhaps on stdout.
    fn add_late_lines(&self, failure: &mut Failure, last_line: &str) {
        if failure.lines.as_ref().is_some_and(|lines| lines.is_error)
            || !self.recent_output.is_quotable
        {
            return;
        }
        let late = self.lines_of(&failure.step);
        let program = &failure.step.program;
        let on_stdout =
            recent_output::is_signed_by(program, last_line).then(|| ErrorLines::of(last_line));
        failure.lines = late.filter(|lines| lines.is_error).or(on_stdout).or(failure.lines.take());
    }

    /// The failures that the script went on from, after the word `lead`.
    pub(in crate::linux::watch) fn unheeded(&mut self, lead: &str) -> Vec<String> {
        if self.is_relayed {
            self.add_relayed_lines();
        }
        let shown = self.unheeded.iter().zip([lead, "and"]);
        let mut facts: Vec<_> = shown.map(|(failure, lead)| format!("{lead} {failure}")).collect();
        if let more @ 1.. = self.unheeded.len().saturating_sub(SHOWN) {
            facts.push(format!("and {more} more failed"));
        }
        let blind = self.watched_until.filter(|_| self.is_strict && self.outline.has_pipelines());
        facts.extend(
            blind.map(|line| format!("--strict could not watch pipelines after line {line}")),
        );
        facts
    }

    /// The line and the programs that are running, and since when.
    pub(in crate::linux::watch) fn running(
        &self,
        now: Instant,
        is_alive: impl Fn(u32) -> bool,
    ) -> Option<Running> {
        let mut process = self.processes.get(&self.top?)?;
        loop {
            let children = process.running.iter().filter_map(|member| member.child);
            let mut children = children
                .filter(|&pid| pid >= FIRST_SILENT || is_alive(pid))
                .flat_map(|pid| self.processes.get(&pid));
            let Some(child) = children.find(|child| !child.running.is_empty()) else { break };
            process = child;
        }
        let steps: Vec<&Step> = process.running.iter().flat_map(|member| &member.step).collect();
        let first = steps.first()?;
        let programs: Vec<String> = steps.iter().map(|step| step.name().into()).collect();
        let took = show(now.saturating_duration_since(first.started));
        // A pause between tries says nothing of why the tries fail.
        let tried = process.blame.as_ref().filter(|_| first.program == "sleep");
        Some(Running {
            text: format!("{}: {} had run for {took}", first.place(), programs.join(" | ")),
            tried: tried.map(|blame| format!("before it, {}", blame.failure)),
            errors: match tried {
                Some(blame) => blame.failure.lines.clone().unwrap_or_default().all,
                None => self.lines_of(first).unwrap_or_default().all,
            },
            programs,
        })
    }
}

pub(in crate::linux::watch) struct Running {
    pub(in crate::linux::watch) text: String,
    pub(in crate::linux::watch) programs: Vec<String>,
    pub(in crate::linux::watch) tried: Option<String>,
    /// The error output so far.
    pub(in crate::linux::watch) errors: String,
}
