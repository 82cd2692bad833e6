//! One command on its way through a shell, with what its result rests on.

use ros_model::text::one_line;
use ros_model::{Cause, Gap, Lack, Line, Mistake, ShellCommand, spelling};
use ros_shell::programs::{BUILTINS, Names, is_an_interpreter, often_fails_harmlessly};
use ros_shell::refusals::{Fault, Refusal, never_returns};

use super::command::Command;
use super::handle::holds_a_handle;
use super::host::{Finding, Host, SERVICE_PROBES};
use super::record::{Place, Record};

/// With one of these, a stub is asked something. Otherwise it is told to do something, and its
/// success is as good a guess as any.
const QUESTIONS: Names = Names(
    "status is-active is-enabled is-failed list info show inspect ps get query -q -qa -l -s --query \
    blkid lsblk ping",
);

/// What a result rests on, if not on the template alone.
#[derive(Debug, Clone, Default)]
pub(super) struct Taint(pub Option<Cause>);

impl Taint {
    fn of(mistake: Mistake) -> Self {
        Self(Some(Cause::Template(mistake)))
    }

    /// Keeps the weightier cause, and of two alike the earlier.
    pub(super) fn add(&mut self, other: &Self) {
        let weight = |taint: &Self| match &taint.0 {
            None | Some(Cause::Plain | Cause::Unseen) => 0,
            Some(Cause::Template(_)) => 1,
            Some(Cause::Gap(Gap { lack: Lack::Absent(_), .. })) => 2,
            Some(Cause::Gap(_)) => 3,
            Some(Cause::Injected(_)) => 4,
        };
        if weight(other) > weight(self) {
            self.clone_from(other);
        }
    }

    pub(super) fn with(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.add(other);
        both
    }
}

#[derive(Debug, Default)]
pub(super) struct Step {
    pub text: String,
    pub command: Command,
    pub places: Vec<Place>,
    pub level: usize,
    /// Its output goes into a variable or a pipe.
    pub is_captured: bool,
    pub feeds_a_pipe: bool,
    pub is_tested: bool,
    /// Its line goes on to act on the answer, as in `[ -e file ] && echo`.
    pub is_acted_on: bool,
    pub is_a_call: bool,
    /// It called a script of the user's.
    pub is_replaced: bool,
    /// The script's own DEBUG handler ended the script before it, and its taint is that of the failure.
    pub was_halted: bool,
    /// A variable that it reads, which a file that it has sourced, or the image, might have set.
    pub unset: Option<String>,
    pub taint: Taint,
    /// That of the decisions that led to it.
    pub guard: Taint,
    /// What a stub's answer to it lacks.
    pub stub: Option<Lack>,
    refused: Option<Refusal>,
    /// The file or folder that it did not find.
    pub missing: Option<std::path::PathBuf>,
    /// It has started a shell that we cannot follow.
    pub is_unfollowed: bool,
    /// The bash that it has started.
    pub child: Option<u32>,
    pub status: Option<u8>,
}

impl Step {
    pub(super) fn new(record: Record) -> Self {
        let command = Command::of(&record);
        let Record { text, places, level, .. } = record;
        Self { text, command, places, level, ..Self::default() }
    }

    pub(super) fn has_a_substitution(&self) -> bool {
        ["$(", "`", "<("].iter().any(|mark| self.text.contains(mark))
    }

    pub(super) fn holds_a_handle(&self) -> bool {
        holds_a_handle(&self.text) || self.command.words.iter().any(|word| holds_a_handle(word))
    }

    pub(super) fn line(&self) -> Line {
        // It is kept whole, since the engine can mask no secret that has been cut.
        let text = one_line(self.text.lines().next().unwrap_or_default(), usize::MAX);
        Line { number: self.places.first().map_or(0, |place| place.line), text }
    }

    /// A command of a file that was sourced gets the line that sourced it.
    pub(super) fn shown(&self, first_file: Option<&str>) -> Option<ShellCommand> {
        let file = &self.places.last()?.file;
        Some(ShellCommand {
            line: self.places.iter().find(|it| it.file == *file)?.line,
            program: self.command.program().to_owned(),
            text: self.text.clone(),
            is_in_the_first_file: first_file == Some(file),
        })
    }

    pub(super) fn blame(&mut self, lack: Option<Lack>) {
        let lack = lack.map(|lack| match (lack.unguessed(), self.program_to_replace()) {
            (Lack::Stub(line), Some(program)) => {
                Lack::AfterStub { program: program.into(), line: line.clone() }
            }
            _ => lack,
        });
        let gap = lack.map(|lack| Cause::Gap(Gap { at: Some(self.line()), lack }));
        self.taint.add(&Taint(gap));
    }

    /// Its program as `--stub` names it, if that is missing or asks about a service. No stub of an
    /// earlier command can easily change either.
    fn program_to_replace(&self) -> Option<&str> {
        let name = self.command.words.first()?;
        let is_missing = self.status == Some(127) && !self.command.is_plain() && !self.is_a_call;
        let is_a_name = name.starts_with('/') || !name.contains('/');
        let needs_it = is_missing || SERVICE_PROBES.has(self.command.program());
        (needs_it && is_a_name && self.stub.is_none()).then_some(name)
    }

    pub(super) fn refuse(&mut self, refused: Refusal, host: &Host) {
        match refused.with_help() {
            _ if refused.may_be_in_the_image && refused.code == 0 => {
                return self.refused = Some(refused);
            }
            why if refused.may_be_in_the_image => self.blame(Some(Lack::Uninstalled(why))),
            why => self.taint.add(&Taint::of(Mistake::Refused { at: self.line(), why })),
        }
        // No other value of an argument would mend these.
        if !matches!(refused.fault, Fault::NeedsInput | Fault::LostBackslash) {
            self.blame(host.excuse_for(&self.command));
        }
        self.refused = Some(refused);
    }

    pub(super) fn words(&self) -> Vec<&str> {
        self.command.words.iter().map(String::as_str).collect()
    }

    fn may_be_asking(&self) -> bool {
        self.is_tested
            || self.is_captured
            || self.command.is_a_test()
            || ["2> /dev/null", "&> /dev/null", "/dev/null 2>&1"]
                .iter()
                .any(|it| self.text.contains(it))
            || often_fails_harmlessly(&self.words()).is_some()
    }

    /// Why it was refused, if it needs something that nothing has installed.
    pub(super) fn uninstalled(&self) -> Option<String> {
        let is_needed = |it: &&Refusal| it.may_be_in_the_image && it.is_firm(self.may_be_asking());
        self.refused.as_ref().filter(is_needed).map(|it| it.with_help())
    }

    /// Its own mistake, unless a script may well make that on purpose.
    pub(super) fn firm_mistake(&self) -> Option<Mistake> {
        let Cause::Template(mistake) = self.cause() else { return None };
        let may_be_asking = self.may_be_asking();
        let is_firm = match (&self.refused, &mistake) {
            (Some(it), _) => it.is_firm(may_be_asking),
            (None, Mistake::Misspelt { at, .. } | Mistake::NotExecutable { at, .. }) => {
                *at == self.line() && self.status != Some(0) && !may_be_asking
            }
            _ => false,
        };
        is_firm.then_some(mistake)
    }

    /// Looks at what it touches, as it did when it ended with `status`.
    pub(super) fn inspect(&mut self, host: &mut Host, status: u8) {
        if self.refused.is_some() {
            return;
        }
        match host.inspect(&self.command, status, self.stub.is_some() || self.is_replaced) {
            Some(Finding::Refused(refusal)) => self.refuse(refusal, host),
            Some(Finding::Missing(path, lack)) => {
                self.missing = Some(path);
                self.blame(Some(lack));
            }
            Some(Finding::Misspelt { typed, meant }) => {
                self.taint = Taint::of(Mistake::Misspelt { at: self.line(), typed, meant });
            }
            Some(Finding::NotExecutable(path)) => {
                self.taint = Taint::of(Mistake::NotExecutable { at: self.line(), path });
            }
            Some(Finding::Lack(lack)) => self.blame(Some(lack)),
            None => {
                let variable = self.unset.as_ref().map(|name| format!("${name}"));
                self.blame(variable.map(|name| host.anything(&name).unwrap_or(Lack::Image(name))));
            }
        }
    }

    pub(super) fn finish(&mut self, host: &mut Host, status: u8) {
        self.status = Some(status);
        if let (Some(Cause::Injected(line)), 0, true) = (&self.taint.0, status, self.is_replaced) {
            // A stand-in that succeeds is no fault, though the script may not like what it says.
            let answer = Cause::Template(Mistake::StandInsAnswer(line.clone()));
            return self.taint = Taint(self.is_captured.then_some(answer));
        }
        if self.is_a_call || Names("exit return").has(self.command.program()) {
            return self.taint = self.taint.with(&self.guard);
        }
        let is_used = status != 0 || self.is_captured;
        if is_used && !self.command.is_a_test() && self.command.program() != "for" {
            self.inspect(host, status);
        }
        let is_a_question = self.command.words.iter().any(|word| QUESTIONS.has(word));
        if matches!(self.taint.0, Some(Cause::Template(_))) {
            return;
        }
        if self.stub.is_some() && !self.is_unfollowed {
            self.blame(self.stub.clone().filter(|_| is_used || is_a_question));
        } else if is_used && self.is_opaque() {
            let program = self.command.program();
            let code = self.text.split_once(program).map_or("", |(_, code)| code);
            let has_its_code_here = is_an_interpreter(program)
                && [" -c ", " -e ", " -r ", "<<"].iter().any(|it| code.contains(it));
            // Its last words, which would say what it lacked, are then not at the end of the output.
            let is_unheard = self.is_captured || self.is_tested || self.command.is_redirected();
            self.blame(match has_its_code_here && !is_unheard {
                true => host.missed_by_code(code),
                false => host.anything(program),
            });
        }
    }

    /// A command that was not found may be one of the script's `functions`, misspelt.
    pub(super) fn look_for_its_function<'a>(
        &mut self,
        mut functions: impl Iterator<Item = &'a str>,
    ) {
        let typed = self.command.program();
        if self.status == Some(127)
            && !self.is_a_call
            && let Some(meant) = functions.find(|name| spelling::is_slip(typed, name))
        {
            let (typed, meant) = (typed.into(), meant.into());
            self.taint = Taint::of(Mistake::Misspelt { at: self.line(), typed, meant });
        }
    }

    /// Whether it has failed, and does more than pass on the status of another command.
    pub(super) fn has_failed_by_itself(&self) -> bool {
        let program = self.command.program();
        let passes_it_on = self.is_a_call
            || Names("exit return wait").has(program)
            || program.is_empty() && self.has_a_substitution()
            || program.starts_with("ros-");
        self.status.is_some_and(|it| it != 0) && !passes_it_on
    }

    /// Whether it may be how the script tells of an earlier failure.
    pub(super) fn may_report(&self) -> bool {
        let program = self.command.program();
        self.holds_a_handle() || self.child.is_some() || self.is_a_call || BUILTINS.has(program)
    }

    fn is_opaque(&self) -> bool {
        self.is_unfollowed
            || !self.command.is_plain()
                && !self.is_a_call
                && self.child.is_none()
                && !self.holds_a_handle()
    }

    /// The mistake of a command that the script is waiting for, and that never returns.
    fn endless(&self) -> Option<Mistake> {
        let is_awaited = self.status.is_none() && self.level == 0 && !self.is_captured;
        let is_its_own = !self.is_replaced && !self.is_a_call && !self.text.contains("timeout");
        let endless =
            never_returns(&self.words()).filter(|it| it.is_certain && is_awaited && is_its_own)?;
        Some(Mistake::Refused {
            at: self.line(),
            why: format!("it never returns; {}", endless.help),
        })
    }

    /// What is to blame if the script goes wrong here.
    pub(super) fn cause(&self) -> Cause {
        if self.was_halted {
            return self.taint.0.clone().unwrap_or_default();
        }
        // Nothing ran after it, so the script treats as ordinary an answer that fails it.
        if self.command.is_a_test() && self.is_acted_on && self.status.is_some_and(|it| it != 0) {
            return self
                .guard
                .with(&Taint::of(Mistake::EndsInATest(self.line())))
                .0
                .unwrap_or_default();
        }
        if let Some(mistake) = self.endless() {
            return self.guard.with(&Taint::of(mistake)).0.unwrap_or_default();
        }
        // Whatever led here, the name is wrong.
        if let Some(cause) = self.taint.0.as_ref().filter(|it| it.is_a_misspelling()) {
            return cause.clone();
        }
        let is_a_bare_exit = self.command.program() == "exit"
            && self.command.reads.is_empty()
            && !self.has_a_substitution();
        let is_a_failure = self.holds_a_handle() && self.text.contains("FAILURE");
        // The data of a FAILURE does not change that it is one.
        let taint = if is_a_failure { self.guard.clone() } else { self.taint.with(&self.guard) };
        match taint.0 {
            Some(cause) => cause,
            None if is_a_bare_exit || is_a_failure => Cause::Template(Mistake::GivesUp),
            None if self.is_opaque()
                || self.command.words.is_empty() && self.command.assigns.is_empty() =>
            {
                Cause::Unseen
            }
            None => Cause::Plain,
        }
    }
}
