//! Finds a command that a strict guard stops when an update runs it a second time on its host.

use std::collections::BTreeMap;

use anyhow::Result;
use ros_engine::{Options, ScriptKind, Source, View};
use ros_model::text::{last_lines, one_line};
use ros_verdict::Verdict;

use super::trial::Trial;
use super::workers::Workers;

/// A sentence for each command that fails the second time, and does not without its guard.
pub(super) fn spoilt_by_a_guard(trial: &Trial, workers: &Workers) -> Result<Vec<String>> {
    let strict = format!("{} --strict", ros_check::guard::START);
    if !trial.steps.iter().any(|(source, _)| source.template.contains(&strict)) {
        return Ok(Vec::new());
    }
    let mut guarded = failures(trial.clone(), workers)?;
    if !guarded.is_empty() {
        let mut bare = trial.clone();
        for (source, _) in &mut bare.steps {
            source.template = without_guards(source, trial)?;
        }
        let before = failures(bare, workers)?;
        guarded.retain(|resource, _| !before.contains_key(resource));
    }
    let sentence = |(resource, cause)| {
        format!(
            "{resource} fails when an update runs it again, and did not before --strict: {cause}; \
             make that step safe to repeat, or add `|| true`"
        )
    };
    Ok(guarded.into_iter().map(sentence).collect())
}

fn without_guards(source: &Source, trial: &Trial) -> Result<String> {
    let (file, inputs) = (source.template.as_bytes(), source.inputs(&trial.identity));
    let options = ros_fix::Options { removes: true, ..Default::default() };
    Ok(String::from_utf8(ros_fix::fix(file, ros_dialects::open, inputs, &options)?.file)?)
}

/// The commands that fail in an update which repeats them all, by resource, each with its cause.
fn failures(mut trial: Trial, workers: &Workers) -> Result<BTreeMap<String, String>> {
    let again = trial.steps.last().cloned();
    trial.steps.extend(again.map(|(it, old)| (it, Options { repeats_commands: true, ..old })));
    let stack = workers.run(trial)?.stack;
    let stack = stack.lock();
    let view = stack.view();
    let failed = view.scripts().filter(|it| it.kind == ScriptKind::Command && it.has_ended_badly());
    Ok(failed.map(|it| (it.resource.to_string(), cause(&view, &it))).collect())
}

fn cause(stack: &View, script: &ros_engine::ScriptView) -> String {
    let causes = ros_verdict::causes(stack, Verdict::Failed, None);
    let own = causes.into_iter().find(|it| it.script == Some(script.id));
    let cause = match own.and_then(|it| it.place.zip(it.command)) {
        Some((place, command)) => format!("line {}, `{command}`", place.line),
        None => last_lines(&script.output(), 1).into_iter().collect(),
    };
    one_line(&cause, 200)
}
