//! One script, as it may be shown.

use ros_model::time::Millis;
use ros_model::{JobId, ResourcePath, ScriptStep};
use ros_protocol::InvocationStatus;

use super::mask::Text;
use super::{Masked, View};
use crate::types::{Commands, Script, ScriptId, ScriptKind, Stage, is_fault};

/// A longer one is kept beside a cut, since it may be most of what there is.
const LONGEST_HALF_LINE: usize = 1024;

#[derive(Clone, Copy)]
pub struct ScriptView<'a> {
    view: &'a View<'a>,
    script: &'a Script,
    pub id: ScriptId,
    pub job: &'a JobId,
    /// The resource that holds its text.
    pub resource: &'a ResourcePath,
    /// Its instance id, which for an existing instance is the template's text.
    pub host: Masked<'a>,
    pub host_name: Masked<'a>,
    pub kind: ScriptKind,
    pub label: &'static str,
    pub queued: Millis,
    pub started: Option<Millis>,
    pub ended: Option<(Millis, InvocationStatus)>,
    pub exit_code: Option<i32>,
    /// When a command that is open reaches its Timeout.
    pub deadline: Option<Millis>,
    /// Its host still owes a result for it.
    pub is_open: bool,
    /// We stopped it, since the stack no longer needed its host.
    pub is_cut_short: bool,
    pub is_on_a_vm: bool,
    pub is_on_a_real_machine: bool,
    pub ran_count: usize,
    pub failed_count: usize,
    pub stubbed_count: usize,
    /// Those of our programs that it called without having fetched them.
    pub unfetched: &'a [String],
}

impl<'a> ScriptView<'a> {
    pub(super) fn new(view: &'a View<'a>, id: ScriptId) -> Self {
        let script = &view.cx.record.fleet[id];
        Self {
            view,
            script,
            id,
            job: &script.job,
            resource: &script.resource,
            host: view.masked(Text::Name(&script.host)),
            host_name: view.host_name(&script.host),
            is_cut_short: script.ending.as_ref().is_some_and(|it| it.is_cut_short),
            is_on_a_real_machine: view.cx.record.fleet.hosts[&script.host].is_real,
            kind: script.kind,
            label: script.label(),
            queued: script.queued,
            started: script.started,
            ended: script.ending.as_ref().map(|ending| (ending.at, ending.status)),
            exit_code: script.ending.as_ref().and_then(|ending| ending.exit_code),
            is_open: script.is_open(),
            deadline: script.timeout_at(),
            is_on_a_vm: view.cx.record.fleet.hosts[&script.host].vm.is_some(),
            ran_count: script.ran,
            failed_count: script.failed.count,
            stubbed_count: script.stubbed.count,
            unfetched: &script.unfetched,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.script.succeeded()
    }

    /// Whether it exited with an error, or could not start.
    pub fn has_ended_badly(&self) -> bool {
        let is_unstarted =
            matches!(self.ended, Some((_, InvocationStatus::Error | InvocationStatus::Invalid)));
        is_unstarted || self.exit_code.is_some_and(is_fault)
    }

    /// Whether it was to build its host's image, and has ended so that the host cannot go on.
    pub fn is_a_failed_build(&self) -> bool {
        let build = self.view.cx.record.fleet.hosts[&self.script.host].build.as_ref();
        !self.is_open && build.is_some_and(|it| it.script == self.id && !it.is_done)
    }

    /// Whether it, or any command in it, has failed.
    pub fn has_a_fault(&self) -> bool {
        self.failed_count > 0 || self.has_ended_badly() || !self.script.seen.mistakes.is_empty()
    }

    /// The failed command that is hardest to excuse.
    pub fn worst_command(&self) -> Option<String> {
        self.script.seen.worst_command.as_ref().map(|(line, _)| self.view.mask().log(line))
    }

    /// As its host runs it.
    pub fn text(&self) -> String {
        self.view.mask().result(self.script.text())
    }

    /// The id of its invocation, which it shares with the other hosts that were given its command.
    pub fn invoke_id(&self) -> Option<String> {
        matches!(self.kind, ScriptKind::Command | ScriptKind::Periodic)
            .then(|| self.view.cx.record.invoke_id(self.resource))
    }

    /// How it ended, to follow its label.
    pub fn outcome(&self) -> String {
        self.view.mask().sentence(&self.script.outcome())
    }

    /// A line marks what is left out. The two half lines beside that go too, since they would mislead.
    pub fn output(&self) -> String {
        let (output, mask) = (&self.script.output, self.view.mask());
        let Some((head, missing, tail)) = output.around_cut() else {
            return mask.log(&output.text);
        };
        if head.is_empty() {
            return format!("[… {missing} bytes left out …]\n{}", mask.log(tail));
        }
        let halves = [head.rsplit('\n').next(), tail.split_inclusive('\n').next()];
        let [last, first] = halves
            .map(|half| half.map(str::len).filter(|&it| it <= LONGEST_HALF_LINE).unwrap_or(0));
        let (head, tail) = (mask.log(&head[..head.len() - last]), mask.log(&tail[first..]));
        let missing = missing.saturating_add((last + first) as u64);
        format!(
            "{}\n[… {missing} bytes left out …]\n{tail}",
            head.strip_suffix('\n').unwrap_or(&head)
        )
    }

    /// Why it did not succeed, as its host's agent put it.
    pub fn error(&self) -> Option<String> {
        let ending = self.script.ending.as_ref().filter(|it| !it.error_info.is_empty())?;
        Some(self.view.mask().log(&ending.error_info))
    }

    /// Whether it used the user's stub for this command, or file for this URL.
    pub fn has_used(&self, name: &str) -> bool {
        self.script.seen.replaced.contains(name)
    }

    /// What its first FAILURE said, if the stack's reason may not.
    pub fn failure_in_doubt(&self) -> Option<String> {
        let record = &self.view.cx.record;
        let is_in_doubt = record.resources.values().any(|it| it.step == Stage::Undecided);
        let sent = self.script.seen.failures.first().filter(|_| is_in_doubt)?;
        Some(self.view.mask().log(sent.text.trim())).filter(|it| !it.is_empty())
    }

    /// Those that it came to, if its host was asked to tell.
    pub fn steps(&self) -> impl Iterator<Item = ScriptStep> {
        self.script.seen.steps.iter().cloned().map(|mut step| {
            for text in [&mut step.command.text, &mut step.command.program, &mut step.place.word] {
                *text = self.view.mask().log(text);
            }
            step
        })
    }

    /// The first of the command lines that stubs answered.
    pub fn stubbed(&self) -> Vec<String> {
        self.lines(&self.script.stubbed)
    }

    /// The first of the command lines that failed.
    pub fn failed(&self) -> Vec<String> {
        self.lines(&self.script.failed)
    }

    fn lines(&self, commands: &Commands) -> Vec<String> {
        commands.listed.iter().map(|line| self.view.mask().log(line)).collect()
    }
}
