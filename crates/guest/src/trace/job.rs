//! The shells of one job, and the diagnosis that follows from them.

use std::process::{Command, Stdio};

use indexmap::IndexMap;
use ros_model::{Cause, CommandEvent, Diagnosis, JobId, Lack, Mistake, ShellCommand};

use super::flow::Flow;
use super::host::Host;
use super::record::Record;
use super::shell::Shell;
use super::step::{Step, Taint};
use super::steps::Steps;
use crate::layout::REAL;

/// Older ones are forgotten, but for the first few, which started the rest.
const MAX_SHELLS: usize = 64;
/// What bash exits with at a syntax error.
const SYNTAX_ERROR: u8 = 2;

#[derive(Default)]
pub(super) struct Job {
    /// By process id.
    shells: IndexMap<u32, Shell>,
    /// The latest shell that no other started, and the latest to say anything.
    root: u32,
    latest: u32,
    flow: Flow,
    /// What holds for the rest of the job, whatever it does.
    pub overriding: Taint,
    /// The user's stand-in that a shell has just ended with. Bash does not tell whether it was
    /// killed there, but if the job now fails, it was.
    last_stand_in: Taint,
    last_failure: Cause,
    /// It has run too many commands for us to follow.
    pub is_lost: bool,
    /// Its own script runs under dash, which we cannot follow.
    is_under_dash: bool,
    /// How many commands have run since that was last reported.
    pub ran: usize,
    pub reported: Diagnosis,
    pub steps: Steps,
    first_file: Option<String>,
    failed_command: Option<ShellCommand>,
    /// The latest shell to run a command of the job's own script.
    latest_of_the_script: u32,
}

impl Job {
    /// Notes a new bash. `text` is its script, if that is no file.
    pub(super) fn start(&mut self, id: u32, parent: u32, text: &str) {
        let mut shell = Shell::default();
        shell.decisions.set_text(text);
        // One started by a program, or from a subshell, belongs to the command that began last.
        let starter = [parent, id, self.latest].into_iter().find(|id| self.shells.contains_key(id));
        let starter = starter.filter(|&it| it != id).map(|it| (it, &mut self.shells[&it]));
        match starter.and_then(|(its_id, it)| Some((its_id, it.start_a_shell(id)?))) {
            Some((its_id, step)) => {
                shell.inherited = step.guard.clone();
                shell.is_one_step = !step.command.program().starts_with("ros-");
                shell.starter = Some(its_id);
            }
            None => self.root = id,
        }
        if self.shells.len() == MAX_SHELLS {
            self.shells.shift_remove_index(MAX_SHELLS / 4);
        }
        self.shells.insert(id, shell);
        self.latest = id;
    }

    /// Gives the commands that failed inside a pipeline.
    pub(super) fn take(&mut self, record: Record, host: &mut Host) -> Vec<(String, Cause)> {
        self.note_a_restart(&record);
        let child = self.shells.get(&record.shell).and_then(|it| it.step()?.child);
        let from_child = Taint(child.map(|id| self.cause_with_no_words(id, host)));
        let Some(shell) = self.shells.get_mut(&record.shell) else { return Vec::new() };
        self.latest = record.shell;
        if shell.is_inside_a_wrapper(&record) {
            return Vec::new();
        }
        if shell.first_file.is_none() {
            self.first_file =
                self.first_file.take().or(record.places.last().map(|it| it.file.clone()));
            shell.first_file.clone_from(&self.first_file);
        }
        if let Some(step) = shell
            .step_mut()
            .filter(|it| it.status.is_none() && (record.status != 0 || it.is_captured))
        {
            step.taint.add(&from_child);
        }
        if let Some(step) = shell
            .step()
            .filter(|it| it.is_replaced && it.status.is_none() && it.text == record.text)
        {
            self.last_stand_in = step.taint.clone();
        }
        let failed = shell.catch_up(&record, &mut self.flow, host);
        if let Some(step) = shell.step().filter(|it| {
            matches!(it.taint.0, Some(Cause::Injected(_)))
                && !it.is_tested
                && it.status.is_some_and(|it| it != 0)
        }) {
            self.overriding.add(&step.taint);
        }
        if shell.step().is_some_and(|it| it.status.is_some_and(|it| it != 0)) {
            self.last_failure = shell.cause();
        } else if let Some((_, cause)) = failed.first() {
            self.last_failure = cause.clone();
        }
        if !shell.is_one_step && !shell.has_restarted {
            self.latest_of_the_script = record.shell;
            self.failed_command = shell.failed_command.take().or(self.failed_command.take());
        }
        let may_not_parse = record.status == SYNTAX_ERROR && record.level == 0;
        let is_new = shell.begin(record, &self.flow, host);
        self.ran += usize::from(is_new);
        self.last_stand_in.0.take_if(|_| is_new);
        shell.has_a_syntax_error = !is_new
            && may_not_parse
            && (shell.has_a_syntax_error || shell.file.as_deref().is_some_and(does_not_parse));
        failed
    }

    /// A script that starts itself again does its work in the second copy, which so is no single step.
    fn note_a_restart(&mut self, record: &Record) {
        let new = self.shells.get(&record.shell).filter(|it| it.file.is_none());
        let Some(starter) = new.and_then(|it| self.shells.get_index_of(&it.starter?)) else {
            return;
        };
        if record.file().is_some() && self.shells[starter].file == record.file() {
            self.shells[starter].has_restarted = true;
            self.shells[&record.shell].is_one_step = self.shells[starter].is_one_step;
        }
    }

    /// The script's own DEBUG handler has ended it, as one does that acts on a failure when the next
    /// command begins. So that command never ran.
    pub(super) fn halt(&mut self) {
        if let Some(step) = self.shells.get_mut(&self.latest).and_then(Shell::step_mut) {
            step.taint = Taint(Some(self.last_failure.clone()));
            (step.status, step.was_halted) = (Some(1), true);
        }
    }

    /// Notes the command that has just begun as a step of the job `id`, if it is one.
    pub(super) fn note_step(&mut self, id: &JobId) {
        let shell = self.shells.get(&self.latest).filter(|it| !it.is_one_step && !it.has_restarted);
        shell
            .and_then(Shell::step)
            .into_iter()
            .for_each(|step| self.steps.note(id, step, self.first_file.as_deref()));
    }

    pub(super) fn caller(&mut self, program: &str) -> Option<&mut Step> {
        self.shells.get_mut(&self.latest)?.caller_of(program)
    }

    /// A script is about to run under dash. `mistake` is where dash surely ends it.
    pub(super) fn runs_dash(&mut self, mistake: Option<Mistake>) {
        let taint = Taint(mistake.map(Cause::Template));
        let running = self.shells.get_mut(&self.latest).and_then(Shell::step_mut);
        match running.filter(|it| it.status.is_none()) {
            Some(step) => {
                step.is_unfollowed = true;
                step.taint.add(&taint);
            }
            None => {
                (self.is_lost, self.is_under_dash) = (true, true);
                self.overriding.add(&taint);
            }
        }
    }

    /// The mistakes and the needs of its commands since the last call.
    pub(super) fn take_findings(&mut self) -> Vec<CommandEvent> {
        let is_in_doubt = matches!(self.overriding.0, Some(Cause::Gap(_)));
        let mistakes =
            self.flow.mistakes.drain(..).filter(|_| !is_in_doubt).map(CommandEvent::Mistaken);
        mistakes.chain(self.flow.needs.take().map(|it| CommandEvent::Needed(it.into()))).collect()
    }

    pub(super) fn overrule(&mut self, lack: Lack) {
        self.overriding.add(&Taint(Some(Cause::unplaced(lack))));
    }

    pub(super) fn stubbed(&mut self, program: &str, lack: Lack) {
        if let Some(step) = self.caller(program) {
            step.stub.get_or_insert(lack);
        }
    }

    pub(super) fn injected(&mut self, program: &str, line: &str) {
        let taint = Taint(Some(Cause::Injected(line.to_owned())));
        match self.caller(program) {
            Some(step) => (step.taint, step.is_replaced) = (taint, true),
            None => self.overriding.add(&taint),
        }
    }

    /// That of a shell, or of the one that it is waiting for.
    fn cause_of(&self, id: u32, depth: usize) -> Cause {
        let Some(shell) = self.shells.get(&id).filter(|_| depth < MAX_SHELLS) else {
            return Cause::Unseen;
        };
        let running = shell.step().filter(|step| step.status.is_none());
        match running.and_then(|step| step.child) {
            Some(child) => self.cause_of(child, depth + 1),
            None => shell.cause(),
        }
    }

    pub(super) fn latest_cause(&self, host: &Host) -> Cause {
        // The script goes on, so no last words will say what the program lacked.
        let cause = self.cause_with_no_words(self.latest, host);
        self.overriding.with(&Taint(Some(cause.clone()))).0.unwrap_or(cause)
    }

    /// That of the shell `id`, where no output will say what an unseen program lacked.
    fn cause_with_no_words(&self, id: u32, host: &Host) -> Cause {
        let step = self.shells.get(&id).and_then(Shell::step).filter(|_| !self.is_lost);
        match step.map(|_| self.cause_of(id, 0)).unwrap_or_default() {
            Cause::Unseen => {
                let program = step.filter(|it| !it.was_halted).map(|it| it.command.program());
                host.anything(program.unwrap_or("a command")).map_or(Cause::Unseen, Cause::unplaced)
            }
            cause => cause,
        }
    }

    pub(super) fn diagnosis(&self, host: &Host) -> Diagnosis {
        let Flow { might_have_ended, might_have_signalled, .. } = &self.flow;
        let is_broken = self.shells.get(&self.root).is_some_and(|it| it.has_a_syntax_error);
        let weigh = |cause: Cause, missed: Taint| match cause {
            _ if self.is_under_dash && self.overriding.0.is_none() => {
                host.anything("dash").map_or(Cause::Unseen, Cause::unplaced)
            }
            cause if is_broken && self.overriding.0.is_none() => cause,
            cause if cause.is_a_misspelling() && !self.is_lost && self.overriding.0.is_none() => {
                cause
            }
            cause => {
                let cause = if self.is_lost { Cause::Unseen } else { cause };
                self.overriding.with(&Taint(Some(cause.clone()))).with(&missed).0.unwrap_or(cause)
            }
        };
        let root = self.cause_of(self.root, 0);
        // A FAILURE need not hold the last words of the program that failed.
        let latest = self.cause_with_no_words(self.latest, host);
        let either = might_have_signalled.with(might_have_ended);
        // Any shell may be the one that was to signal, as one in the background is.
        let holders = self
            .shells
            .iter()
            .filter(|(id, it)| **id != self.root && it.decisions.holds_a_handle());
        let stuck = holders.fold(either.clone(), |all, (_, it)| all.with(&Taint(Some(it.cause()))));
        let step = self.shells.get(&self.latest_of_the_script).and_then(Shell::step);
        // Whatever goes wrong now comes from elsewhere, as a watchdog's FAILURE does.
        let is_at_work = step.is_some_and(|it| it.status.is_none() && !it.may_report());
        Diagnosis {
            exit: weigh(root.clone(), might_have_ended.with(&self.last_stand_in)),
            failure: weigh(latest, either.with(&self.last_stand_in)),
            silence: weigh(root, stuck),
            failed_command: self.failed_command.clone().filter(|_| !is_at_work),
            latest_command: step.and_then(|it| it.shown(self.first_file.as_deref())),
        }
    }
}

fn does_not_parse(file: &std::path::Path) -> bool {
    let mut bash = Command::new(format!("{REAL}/bash"));
    bash.args(["-O", "extglob", "-n"])
        .arg(file)
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    file.is_file() && bash.status().is_ok_and(|status| status.code() == Some(SYNTAX_ERROR.into()))
}
