//! The scripts that a failure goes back to, with the most likely first.

use std::collections::HashSet;

use ros_engine::{Phase, ScriptView, View};
use ros_model::text::last_lines;
use ros_model::{ResourcePath, ShellCommand};
use ros_protocol::InvocationStatus;

use crate::outcome::Verdict;
use crate::places::{Place, Places};
use crate::stories::{self, Standing};

/// How far from the end of the output a command's error is looked for.
const LAST_LINES: usize = 20;

/// One cause. Its texts are masked.
pub struct Blame<'a> {
    pub resource: &'a ResourcePath,
    /// `None` if the resource failed with no script of its own to blame.
    pub script: Option<ScriptView<'a>>,
    /// The command that failed or stuck, as bash has shown it.
    pub command: Option<String>,
    pub place: Option<Place>,
    pub error: Option<String>,
}

pub fn causes<'a>(stack: &'a View, verdict: Verdict) -> Vec<Blame<'a>> {
    let scripts = match verdict {
        Verdict::Complete => return Vec::new(),
        Verdict::FailedStrictly(id) => vec![stack.script(id)],
        Verdict::CompleteInDoubt => stack.scripts().filter(ScriptView::has_a_fault).collect(),
        Verdict::Failed | Verdict::None => suspects(stack),
    };
    if scripts.is_empty() {
        let failed = stack.resources().filter(|it| it.has_failed_by_itself());
        let blame = |it: ros_engine::ResourceView<'a>| Blame {
            resource: it.path,
            script: None,
            command: None,
            place: None,
            error: it.status.filter(|it| it.phase == Phase::Failed).map(|_| it.reason()),
        };
        return failed.map(blame).collect();
    }
    let places = Places::of(stack).ok();
    scripts.into_iter().map(|script| of_script(stack, script, places.as_ref())).collect()
}

/// First come the scripts that failed the stack. After them come those that ended badly with nothing
/// waiting for them, since such a script may have left out what the others needed.
fn suspects<'a>(stack: &'a View) -> Vec<ScriptView<'a>> {
    let has_failed = |path: &str| stack.resource(path).is_some_and(|it| it.has_failed_by_itself());
    let waits = stack.waits().filter(|wait| has_failed(wait.path));
    let mut stories = Vec::from_iter(waits.flat_map(|wait| stories::of_wait(stack, &wait)));
    stories.retain(|it| it.standing == Standing::WentWrong);
    // A FAILURE has ended the wait, so its sender comes before those that were only silent.
    stories.sort_by_key(|it| (it.is_earlier, it.signal.is_none()));

    let mut others = stories::of_others(stack, &HashSet::new());
    others.retain(|it| it.standing == Standing::WentWrong && !it.is_earlier);
    others.retain(|it| it.script.has_ended_badly() || has_failed(it.script.resource));
    others.retain(|it| !it.script.succeeded());
    others.sort_by_key(|it| !has_failed(it.script.resource));

    let mut seen = HashSet::new();
    stories.into_iter().chain(others).map(|it| it.script).filter(|it| seen.insert(it.id)).collect()
}

fn of_script<'a>(stack: &View, script: ScriptView<'a>, places: Option<&Places>) -> Blame<'a> {
    let seen = &stack.facts().fleet[script.id].seen;
    let sent = seen.failures.first();
    let diagnosis = sent.map_or(&seen.diagnosis, |it| &it.diagnosis);
    let is_stuck = sent.is_none()
        && (script.is_cut_short
            || script.ended.is_none_or(|(_, status)| status == InvocationStatus::Timeout));
    let failed = diagnosis.failed_command.as_ref().filter(|_| !is_stuck);
    let command = failed.or(diagnosis.latest_command.as_ref());
    let error =
        failed.and_then(|command| error_of(command, last_lines(&script.output(), LAST_LINES), ""));
    let said = sent.and_then(|it| it.text.lines().find(|line| !line.is_empty()));
    let place = places.and_then(|it| it.find(script.resource, command));
    Blame {
        resource: script.resource,
        command: command.map(|it| stack.hide(&it.text)),
        place: place.map(|it| Place { text: it.text.map(|text| stack.hide(&text)), ..it }),
        error: error.or_else(|| said.map(|it| stack.hide(it))).or_else(|| script.error()),
        script: Some(script),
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
