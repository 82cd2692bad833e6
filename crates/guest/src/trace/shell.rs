//! The commands of one bash, its subshells included, put back together from its records.

use std::collections::BTreeSet;

use ros_model::{Cause, Mistake, ShellCommand};
use ros_shell::programs::{Names, SEARCHERS};

use super::flow::{Decisions, Flow};
use super::host::Host;
use super::outline;
use super::record::Record;
use super::step::{Step, Taint};
use crate::stubs::machine::late_disk;

/// What a closed pipe kills a writer with.
const BROKEN_PIPE: u8 = 141;
const NOT_FOUND: u8 = 127;

/// The shell itself, or a `$(...)` that is under way in it.
struct Frame {
    step: Step,
    /// The commands before it in its pipeline.
    feeders: Vec<Step>,
}

#[derive(Default)]
pub(super) struct Shell {
    pub decisions: Decisions,
    /// That of the command that started it.
    pub inherited: Taint,
    /// The innermost is the last.
    frames: Vec<Frame>,
    /// What the arguments of each function that is under way rest on.
    arguments: Vec<Taint>,
    /// The script's file, if it has one.
    pub file: Option<std::path::PathBuf>,
    pub has_a_syntax_error: bool,
    /// Whether a step of another shell started it, other than through ros-notify.
    pub is_one_step: bool,
    /// The shell that started it, and the latest that it has started.
    pub starter: Option<u32>,
    latest_child: Option<u32>,
    /// Whether it has started its own script again.
    pub has_restarted: bool,
    /// Those that it has given to a function such as `retry`.
    wrapped_functions: BTreeSet<String>,
    /// The latest command in the code of such a function.
    wrappers_command: String,
    /// The first file that its job ran.
    pub first_file: Option<String>,
    /// A command that has failed since this was last taken.
    pub failed_command: Option<ShellCommand>,
}

impl Shell {
    pub(super) fn step(&self) -> Option<&Step> {
        self.frames.last().map(|frame| &frame.step)
    }

    pub(super) fn step_mut(&mut self) -> Option<&mut Step> {
        self.frames.last_mut().map(|frame| &mut frame.step)
    }

    /// Gives the running command, which has started the bash `id`, or is soon after the one that has.
    pub(super) fn start_a_shell(&mut self, id: u32) -> Option<&Step> {
        self.latest_child = Some(id);
        let step = self.step_mut().filter(|it| it.status.is_none())?;
        step.child = Some(id);
        Some(step)
    }

    /// Whether `record` comes from the code of a function such as `retry`. Its call is taken for the
    /// command that it runs, as one of `sudo` is.
    pub(super) fn is_inside_a_wrapper(&mut self, record: &Record) -> bool {
        let wrapper = record.functions.iter().position(|it| self.decisions.has_wrapper(it));
        let is_inside = wrapper.is_some_and(|at| {
            at == 0 || !self.wrapped_functions.contains(&record.functions[at - 1])
        });
        if is_inside {
            self.wrappers_command.clone_from(&record.text);
        }
        // Where the call feeds a pipe, the traps of its subshell go on showing its last command.
        let is_piped = self.frames.last().is_some_and(|frame| {
            let first = frame.feeders.first().unwrap_or(&frame.step);
            first.feeds_a_pipe && record.level > first.level
        });
        is_inside || is_piped && record.text == self.wrappers_command
    }

    /// The running command that may have called the stub `program`. The later commands of its
    /// pipeline may have begun by now.
    pub(super) fn caller_of(&mut self, program: &str) -> Option<&mut Step> {
        let Frame { step, feeders } = self.frames.last_mut()?;
        let may_run_it = |it: &Step| !it.command.is_plain() || it.command.program() == program;
        let is_possible = feeders.iter().any(may_run_it) || may_run_it(step);
        let is_the_caller = |it: &&mut Step| it.command.program() == program && it.stub.is_none();
        is_possible.then(|| feeders.iter_mut().find(is_the_caller).unwrap_or(step))
    }

    /// Ends the commands that `record` shows to have ended. Gives those that failed inside a pipeline.
    pub(super) fn catch_up(
        &mut self,
        record: &Record,
        flow: &mut Flow,
        host: &mut Host,
    ) -> Vec<(String, Cause)> {
        let mut failed = Vec::new();
        while self.frames.len() > 1 && self.frames[self.frames.len() - 2].step.level >= record.level
        {
            // A substitution has told how it ended, unless it replaced our EXIT trap.
            self.finish(0, &[], flow, host);
            let inner = self.frames.pop().map(|frame| frame.step.taint.with(&frame.step.guard));
            self.step_mut()
                .zip(inner)
                .into_iter()
                .for_each(|(outer, inner)| outer.taint.add(&inner));
        }
        if self.step().is_some_and(|step| !step.feeds_a_pipe && !opens(step, record)) {
            failed = self.finish(record.status, &record.statuses, flow, host);
        }
        failed
    }

    fn finish(
        &mut self,
        status: u8,
        statuses: &[u8],
        flow: &mut Flow,
        host: &mut Host,
    ) -> Vec<(String, Cause)> {
        let Some(Frame { step, feeders }) =
            self.frames.last_mut().filter(|it| it.step.status.is_none())
        else {
            return Vec::new();
        };
        let (mut failed, is_whole) = (Vec::new(), statuses.len() == feeders.len() + 1);
        let mut fed = Taint::default();
        for (index, mut feeder) in std::mem::take(feeders).into_iter().enumerate() {
            let status = statuses
                .get(index)
                .copied()
                .filter(|&it| is_whole && it != BROKEN_PIPE)
                .unwrap_or(0);
            feeder.finish(host, status);
            let found_nothing = status == 1 && SEARCHERS.has(feeder.command.program());
            if status != 0 && !found_nothing && !feeder.is_tested {
                if failed.is_empty() {
                    self.failed_command = feeder.shown(self.first_file.as_deref());
                }
                failed.push((
                    feeder.text.clone(),
                    fed.with(&Taint(Some(feeder.cause()))).0.unwrap_or_default(),
                ));
            }
            flow.absorb(&feeder, &mut self.decisions, host);
            // A missing program fails whatever it is fed, so it is the first thing to settle.
            fed =
                if status == NOT_FOUND { feeder.taint.with(&fed) } else { fed.with(&feeder.taint) };
            step.is_captured |= step.stub.is_some();
        }
        step.taint = fed.with(&step.taint);
        // `!` turns the one round, and a test leaves the other as it was.
        let own = statuses
            .last()
            .copied()
            .filter(|_| is_whole && !step.command.is_a_test() && !step.command.words.is_empty());
        step.finish(host, own.filter(|&it| it != 0).unwrap_or(status));
        if step.has_failed_by_itself() && failed.is_empty() {
            self.failed_command = step.shown(self.first_file.as_deref());
        }
        step.look_for_its_function(self.decisions.functions());
        flow.follow_injections(step);
        flow.absorb(step, &mut self.decisions, host);
        failed
    }

    /// Says whether it is a new command. In a trap, bash goes on showing the one that set it off.
    pub(super) fn begin(&mut self, record: Record, flow: &Flow, host: &mut Host) -> bool {
        let before = self.step();
        if before.is_some_and(|it| {
            it.text == record.text && it.status.is_some() && it.level >= record.level
        }) {
            return false;
        }
        // At the end of a subshell, it shows the command that holds the subshell.
        let is_its_holder =
            |it: &Frame| it.step.text == record.text && it.step.level < record.level;
        if before.is_some()
            && (record.text.starts_with("( ") || self.frames.iter().any(is_its_holder))
        {
            return false;
        }
        let is_inside = before.is_some_and(|step| opens(step, &record));
        let last = before.map(|it| it.taint.with(&it.guard)).unwrap_or_default();
        let depth = record.places.len();
        let (has_failed, has_returned) =
            (record.status != 0, before.is_some_and(|it| it.places.len() > depth));
        self.arguments.resize(
            depth,
            before.filter(|it| it.is_a_call).map_or(&self.inherited, |it| &it.taint).clone(),
        );

        let outlines = Vec::from_iter(
            record
                .places
                .iter()
                .map(|it| (self.decisions.outline(&it.file, &record.folder), it.line)),
        );
        self.file = self.file.take().or_else(|| record.file());
        let unset =
            record.variables.iter().find(|(name, value)| value.is_none() && flow.may_lack(name));
        let unset = unset.map(|(name, _)| name.clone());
        let mut step = Step::new(record);
        step.unset = unset;
        if self.decisions.has_wrapper(step.command.program()) && step.command.words.len() > 1 {
            step.command.drop_words(1);
            if self.decisions.has_function(step.command.program()) {
                self.wrapped_functions.insert(step.command.program().into());
            }
        }
        let outer = self.frames.iter().rev().nth(usize::from(!is_inside)).map(|frame| &frame.step);
        step.feeds_a_pipe = outer.is_some_and(|it| outline::feeds_a_pipe(&it.text, &step.text))
            || outlines
                .first()
                .is_some_and(|(outline, line)| outline.feeds_a_pipe(*line, &step.text));
        step.is_captured = outer.is_some() || step.feeds_a_pipe;
        step.is_tested =
            outlines.iter().any(|(outline, line)| outline.decided_at(*line).next().is_some());
        step.is_acted_on =
            outlines.first().is_some_and(|(outline, line)| outline.acts_on_a_test(*line));
        step.is_a_call = self.decisions.has_function(step.command.program());
        if step.command.program() == "wait" {
            step.child = self.latest_child;
        }
        step.guard = self.inherited.with(&self.decisions.guard_at(&step.places));
        // Bash does not show the redirection of a loop.
        let input = outlines.first().and_then(|(outline, line)| outline.loop_input(*line));
        let input = input.filter(|_| step.command.program() == "read");
        let file = input.filter(|it| !it.contains(['$', '`', '<', '(']));
        step.command.inputs.extend(file.map(|it| it.trim_matches(['"', '\'']).to_owned()));
        step.taint = flow.read_by(&step);
        if input.is_some() && file.is_none() {
            step.blame(host.any_input());
        }
        // An ERR trap shows a call again, when what it ran has failed.
        if has_failed
            && (step.is_a_call && has_returned
                || Names("eval source .").has(step.command.program()))
        {
            step.taint.add(&last);
        }
        for name in &step.command.reads {
            match name.as_str() {
                "?" => step.taint.add(&last),
                name if name.parse::<u8>().is_ok() => {
                    self.arguments.last().into_iter().for_each(|it| step.taint.add(it))
                }
                _ => {}
            }
        }
        step.blame(
            host.download_in(&step.command)
                .or_else(|| host.probed_by(&step.command, step.is_captured)),
        );
        if let Some(refusal) = late_disk(&step.words())
            .filter(|_| step.command.is_a_test() || step.command.program() == "lsblk")
        {
            step.refuse(refusal, host);
        }
        if step.command.is_a_test() || step.command.program() == "for" {
            step.inspect(host, 0);
        }
        self.push(step, is_inside);
        true
    }

    fn push(&mut self, step: Step, is_inside: bool) {
        match self.frames.last_mut() {
            Some(frame) if !is_inside => {
                let before = std::mem::replace(&mut frame.step, step);
                if before.feeds_a_pipe {
                    frame.feeders.push(before);
                }
                // A loop that feeds a pipe would add to them for ever.
                frame.feeders.drain(..frame.feeders.len().saturating_sub(16));
            }
            _ => self.frames.push(Frame { step, feeders: Vec::new() }),
        }
    }

    /// What is to blame if it goes wrong now.
    pub(super) fn cause(&self) -> Cause {
        if self.has_a_syntax_error {
            return Cause::Template(Mistake::Syntax);
        }
        let Some(Frame { step, feeders }) = self.frames.last() else { return Cause::Unseen };
        let around = self.frames.iter().rev().skip(1).map(|frame| &frame.step).chain(feeders);
        let around = around.fold(Taint::default(), |all, it| all.with(&it.taint));
        around.with(&Taint(Some(step.cause()))).0.unwrap_or_else(|| step.cause())
    }
}

/// Whether `record` comes from a substitution of `step`.
fn opens(step: &Step, record: &Record) -> bool {
    record.level > step.level && step.has_a_substitution() && step.status.is_none()
}
