//! The scripts that a failure goes back to, with the most likely first.

use std::collections::HashSet;

use ros_engine::{Phase, ScriptId, ScriptView, View, WaitView};
use ros_model::text::last_lines;
use ros_model::{Cause, Mistake, ShellCommand};
use ros_protocol::InvocationStatus;

use crate::outcome::Verdict;
use crate::places::{Origin, Place, Places};
use crate::stories::{self, Standing, Story};

/// How far from the end of the output a command's error is looked for.
const LAST_LINES: usize = 20;
/// How many lines of output a cause holds.
pub const OUTPUT_LINES: usize = 8;

/// One cause, in a run or in a real stack. Its texts are masked, and what is not known is `None`.
#[derive(Clone, Default)]
pub struct Blame {
    pub resource: String,
    /// Only a run has these.
    pub script: Option<ScriptId>,
    pub host: Option<String>,
    /// The command that failed or stuck, as its script has it.
    pub command: Option<String>,
    /// If not, it was stuck, or was only the last.
    pub has_failed: bool,
    pub place: Option<Place>,
    pub error: Option<String>,
    /// The end of it.
    pub output: Option<String>,
}

impl Blame {
    /// Who has gone wrong, and how.
    pub fn headline(&self) -> String {
        let host = self.host.as_ref().map(|it| format!(" on {it}")).unwrap_or_default();
        let who = if self.resource.is_empty() { "A script" } else { &self.resource };
        format!(
            "{who}{host}{}",
            self.error.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
        )
    }

    /// As the user's file has it.
    pub fn written_command(&self) -> Option<&str> {
        let written = self.place.as_ref().and_then(|it| it.text.as_deref());
        self.command.as_deref().map(|shown| written.unwrap_or(shown))
    }
}

pub fn causes(stack: &View, verdict: Verdict, origin: Option<Origin>) -> Vec<Blame> {
    let scripts = match verdict {
        Verdict::Complete | Verdict::CompleteInDoubt if stack.has_failed() => suspects(stack),
        Verdict::Complete => return Vec::new(),
        Verdict::FailedStrictly(id) => vec![(stack.script(id), None)],
        Verdict::CompleteInDoubt => {
            stack.scripts().filter(ScriptView::has_a_fault).map(|it| (it, None)).collect()
        }
        Verdict::Failed | Verdict::None => suspects(stack),
    };
    if scripts.is_empty() {
        let failed = stack.resources().filter(|it| it.has_failed_by_itself());
        let blame = |it: ros_engine::ResourceView| Blame {
            resource: it.path.to_string(),
            error: it.status.filter(|it| it.phase == Phase::Failed).map(|_| it.reason()),
            ..Blame::default()
        };
        return failed.map(blame).collect();
    }
    let places = Places::of(stack, origin).ok();
    scripts
        .into_iter()
        .map(|(script, refusal)| of_script(stack, script, refusal, places.as_ref()))
        .collect()
}

/// The scripts of [`causes`] for a stack that has not completed, each with why its signal was refused.
///
/// First come those that failed the stack, or that it waits for in vain. After them come those that
/// ended badly with nothing waiting for them, since they may have left out what the others needed.
pub fn suspects<'a>(stack: &'a View) -> Vec<(ScriptView<'a>, Option<String>)> {
    let has_failed = |path: &str| stack.resource(path).is_some_and(|it| it.has_failed_by_itself());
    let is_unmet =
        |wait: &WaitView| has_failed(wait.path) || wait.is_waiting && stack.in_progress();
    let waits = stack.waits().filter(is_unmet);
    let mut stories = Vec::from_iter(waits.flat_map(|wait| stories::of_wait(stack, &wait)));
    stories
        .retain(|it| it.standing == Standing::WentWrong && !(it.is_earlier && stack.in_progress()));
    // A FAILURE has ended the wait, so its sender comes before those that were only silent.
    stories.sort_by_key(|it| (it.is_earlier, it.signal.is_none()));

    let mut others = stories::of_others(stack, &HashSet::new());
    others.retain(|it| it.standing == Standing::WentWrong && !it.is_earlier);
    let has_failed_the_stack = |it: &ScriptView| has_failed(it.resource) || it.is_a_failed_build();
    others.retain(|it| it.script.has_ended_badly() || has_failed_the_stack(&it.script));
    others.retain(|it| !it.script.succeeded());
    others.sort_by_key(|it| !has_failed_the_stack(&it.script));

    let mut seen = HashSet::new();
    let all = stories.into_iter().chain(others).filter(|it| seen.insert(it.script.id));
    all.map(|Story { script, refusal, .. }| (script, refusal.map(|it| it.to_string()))).collect()
}

fn of_script(
    stack: &View,
    script: ScriptView,
    refusal: Option<String>,
    places: Option<&Places>,
) -> Blame {
    let (seen, output) = (&stack.facts().fleet[script.id].seen, script.output());
    let sent = seen.failures.first();
    let diagnosis = sent.map_or(&seen.diagnosis, |it| &it.diagnosis);
    let is_stuck = sent.is_none()
        && (script.is_cut_short
            || script.ended.is_none_or(|(_, status)| status == InvocationStatus::Timeout));
    // What failed before a signal that was refused did not stop the script.
    let failed = diagnosis
        .failed_command
        .as_ref()
        .filter(|_| !(is_stuck || refusal.is_some() && script.succeeded()));
    let command = failed.or(diagnosis.latest_command.as_ref());
    let error = failed.and_then(|command| error_of(command, last_lines(&output, LAST_LINES), ""));
    let said = sent.and_then(|it| it.text.lines().find(|line| !line.is_empty()));
    // The status of a syntax error looks like that of the command before it. That command is to
    // blame only if it has an error of its own, and the shell never came to complain.
    let is_a_complaint = |it: &&str| it.contains("syntax error") || it.contains("unexpected EOF");
    let complaint = last_lines(&output, LAST_LINES).into_iter().rfind(is_a_complaint);
    let is_unparsed = complaint.is_some()
        || error.is_none() && diagnosis.exit == Cause::Template(Mistake::Syntax);
    let unparsed = places.filter(|_| is_unparsed).and_then(|it| it.syntax_error(script.resource));
    let has_failed = failed.is_some() || unparsed.is_some();
    let (place, command, error) = match unparsed {
        Some((place, line)) => (Some(place), Some(line), complaint.map(str::to_owned)),
        None => {
            let step = places.and_then(|it| it.find(script.resource, command));
            (step.map(|it| it.place), command.map(|it| it.text.as_str()), error)
        }
    };
    let refusal = refusal.map(|why| format!("its signal was refused: {why}"));
    Blame {
        resource: script.resource.to_string(),
        script: Some(script.id),
        host: Some(script.host_name.to_string()),
        command: command.map(|it| stack.hide(it)),
        has_failed,
        place: place.map(|it| it.masked(|text| stack.hide(text))),
        error: refusal
            .or(error)
            .or_else(|| said.map(|it| stack.hide(it)))
            .or_else(|| script.error()),
        output: Some(last_lines(&output, OUTPUT_LINES).join("\n")),
    }
}

/// The last of `lines` that its program has signed, or in which the shell speaks of its line. One that
/// holds `subject` is preferred.
pub(crate) fn error_of(
    command: &ShellCommand,
    mut lines: Vec<&str>,
    subject: &str,
) -> Option<String> {
    let (signature, place) =
        (format!("{}: ", command.program), format!(": line {}: ", command.line));
    let is_its = |line: &&str| {
        let signer = line.split_inclusive(": ").next().unwrap_or_default();
        signer.rsplit('/').next() == Some(&signature) || line.contains(&place)
    };
    lines.retain(is_its);
    lines.into_iter().max_by_key(|it| it.contains(subject)).map(str::to_owned)
}
