//! What follows from the statuses in a record.

use super::findings::SHOWN;
use super::process::{Member, Process};
use super::step::{Failure, Step};
use super::{Answer, Tracker};
use crate::linux::watch::outline::{Kind, Read};
use crate::linux::watch::record::Record;

const KILLED_BY_A_CLOSED_PIPE: u8 = 128 + libc::SIGPIPE as u8;
/// curl ignores SIGPIPE, and gives this code for output that it could not write.
const CURL_COULD_NOT_WRITE: u8 = 23;
const MOST_UNHEEDED: usize = 100;

impl Tracker {
    /// Ends what `process` was running, by the statuses in `record`.
    pub(super) fn settle(&mut self, process: &mut Process, record: &Record, is_in_trap: bool) {
        let mut members = std::mem::take(&mut process.running);
        members.sort_by_key(|member| member.stage.map(|stage| stage.index));
        if members.len() > 1 && members.iter().any(|member| member.child.is_some()) {
            self.add_relayed_lines();
        }
        let mut has_failed = false;
        for mut member in members {
            let (index, of) = member.stage.map_or((0, 1), |stage| (stage.index, stage.of));
            let code = if record.statuses.len() == of { record.statuses[index] } else { 0 };
            let is_last = index + 1 == of;
            // With pipefail, even a closed pipe fails the script.
            let is_excused =
                !is_last && code != record.status && self.met_a_closed_pipe(&member, code);
            // What fails after the first element to do so has merely lacked its input.
            if code == 0 || is_excused || has_failed {
                self.forget(member.child);
                if is_last && !has_failed && !self.only_reacts(process, member.step.as_ref()) {
                    process.note_success(member.step.as_ref());
                }
                continue;
            }
            has_failed = true;
            let site = member.step.as_ref().and_then(|step| Some(&self.outline.sites[step.site?]));
            let is_seen = site.is_some_and(|site| site.is_behind_a_test) && record.status != 0;
            let has_ended_its_if = site.is_some_and(|site| site.is_tested && !site.is_negated)
                && is_last
                && record.status == 0;
            member.step.iter_mut().for_each(|step| step.is_tested |= is_seen);
            let failure = self.fail(process, member, code, is_last);
            process.blame.take_if(|_| has_ended_its_if);
            failure.into_iter().for_each(|it| self.be_strict(process, record, it, is_in_trap));
        }
    }

    /// Whether `step` is in the branch in which the script gives up, for the failure that it has tested.
    fn only_reacts(&self, process: &Process, step: Option<&Step>) -> bool {
        let is_on_the_way_out =
            |step: &Step| step.site.is_some_and(|at| self.outline.sites[at].is_on_the_way_out);
        let failed = process.blame.as_ref().map(|it| &it.failure.step);
        step.is_some_and(is_on_the_way_out)
            && failed
                .is_some_and(|it| (it.is_tested || it.read != Read::None) && !is_on_the_way_out(it))
    }

    /// Ends a strict run at `failure`, where `set -e` does not.
    fn be_strict(
        &mut self,
        process: &mut Process,
        record: &Record,
        failure: Failure,
        is_in_trap: bool,
    ) {
        let bash_acts = record.options.contains('e') && record.status != 0;
        // The script's EXIT trap may yet exit 0.
        let is_ending = is_in_trap && self.top == Some(record.pid);
        if process.is_strict && (!bash_acts || is_ending) {
            if !bash_acts {
                process.answer = if is_in_trap { Answer::ExitLater } else { Answer::Exit };
            }
            self.fatal.get_or_insert((failure, self.unheeded.len()));
        }
    }

    /// Behind `tee`, an error line comes after the record of its failure.
    pub(super) fn add_relayed_lines(&mut self) {
        let shown = self.unheeded.iter_mut().take(SHOWN);
        for Failure { step, lines, .. } in shown.filter(|failure| failure.lines.is_none()) {
            *lines = self.recent_output.signed_line(step.position, &step.program);
        }
    }

    fn met_a_closed_pipe(&self, member: &Member, code: u8) -> bool {
        code == KILLED_BY_A_CLOSED_PIPE
            || member.step.as_ref().is_some_and(|step| {
                step.program == "curl" && code == CURL_COULD_NOT_WRITE
                    || self.recent_output.mentions_a_closed_pipe(step.position)
            })
    }

    /// Notes that `member` ended with `code`. Returns the failure if the script does not heed it.
    fn fail(
        &mut self,
        process: &mut Process,
        member: Member,
        code: u8,
        is_last: bool,
    ) -> Option<Failure> {
        let Member { step, child, is_call, .. } = member;
        if let Some(Step { site: Some(site), program, .. }) = &step {
            self.coverage.note_failure(*site, program, code);
        }
        let child_decides =
            is_call || step.as_ref().is_none_or(|step| step.kind == Kind::Assignment);
        let inner = child.filter(|_| child_decides).and_then(|child| self.conclude(child, code));
        self.forget(child);
        let (failure, by) = match (inner, step) {
            (Some((failure, last)), step) => (failure, step.unwrap_or(last)),
            (None, Some(step)) => (self.failure(step.clone(), code), step),
            (None, None) => return None,
        };
        self.blame(process, failure, &by, is_last)
    }

    fn blame(
        &mut self,
        process: &mut Process,
        failure: Failure,
        by: &Step,
        is_last: bool,
    ) -> Option<Failure> {
        let is_read = by.read == Read::All || by.read == Read::Last && is_last;
        let is_harmless = failure.step.kind == Kind::Test
            || failure.code == KILLED_BY_A_CLOSED_PIPE
            || self.is_being_stopped;
        let is_unheeded = !by.is_tested && !is_read && !is_harmless;
        let is_new = !self.unheeded.iter().any(|earlier| earlier.is_like(&failure));
        if is_unheeded && is_new && self.unheeded.len() < MOST_UNHEEDED {
            self.unheeded.push(failure.clone());
        }
        if !by.site.is_some_and(|at| self.outline.sites[at].ends_a_loop) {
            process.note_failure(failure.clone(), by);
        }
        is_unheeded.then_some(failure)
    }

    /// Ends the calls that `record` lies outside of.
    pub(super) fn return_from_calls(&mut self, process: &mut Process, record: &Record) {
        while let Some(call) = process.calls.pop_if(|call| call.depth >= record.depth) {
            let &[code @ 1..=u8::MAX] = &record.statuses[..] else { continue };
            // As a subshell ends, `PIPESTATUS` is still that of the function's last condition.
            if record.status == 0 && !call.is_tested {
                continue;
            }
            let inner =
                process.blame.take().filter(|blame| blame.failure.step.number > call.number);
            let failure = match inner {
                Some(blame) => self.with_the_scripts_words(blame.failure),
                None => self.failure(call.clone(), code),
            };
            let failure = self.blame(process, failure, &call, true);
            failure.into_iter().for_each(|it| self.be_strict(process, record, it, false));
        }
    }

    /// Why a process that has ended with `code` did so, and its last command.
    pub(super) fn conclude(&mut self, pid: u32, code: u8) -> Option<(Failure, Step)> {
        let mut process = self.processes.remove(&pid)?;
        for member in std::mem::take(&mut process.running) {
            if member.stage.is_none_or(|stage| stage.index + 1 == stage.of) {
                self.fail(&mut process, member, code, true);
            } else {
                self.forget(member.child);
            }
        }
        let mut blamed = process.blame.map(|blame| blame.failure);
        if let Some(call) = process.calls.pop().filter(|_| process.exit.is_none()) {
            let inner = blamed.filter(|failure| failure.step.number > call.number);
            let inner = inner.map(|failure| self.with_the_scripts_words(failure));
            blamed = inner.or_else(|| Some(self.failure(call, code)));
        }
        let Some(exit) = process.exit else {
            return blamed.map(|failure| (failure.clone(), failure.step));
        };
        let failure = match blamed {
            Some(failure) => {
                Failure { exit_line: Some(exit.line), ..self.with_the_scripts_words(failure) }
            }
            None => self.failure(
                Step { position: process.last_words.unwrap_or(exit.position), ..exit.clone() },
                code,
            ),
        };
        Some((failure, exit))
    }

    fn failure(&self, step: Step, code: u8) -> Failure {
        self.with_the_scripts_words(Failure { step, code, lines: None, exit_line: None })
    }

    /// `failure` with what has been said since it began, if it has no error line yet.
    fn with_the_scripts_words(&self, failure: Failure) -> Failure {
        Failure { lines: failure.lines.or_else(|| self.lines_of(&failure.step)), ..failure }
    }
}
