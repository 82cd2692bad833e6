//! Follows a script back from a step that only gives up, to the command that made it do so.
//!
//! A guard notes a failure by its status. It sees none after `if ! command`, or where a `$(...)`
//! only leaves a variable empty. The text still shows what the script has tested.

use ros_shell::{Span, read_variables, set_variables};

use crate::script::{Script, Step};

/// How far variables and calls are followed, and how many at each step. A function may call itself.
const MAX_DEPTH: usize = 4;
const MAX_WAYS: usize = 4;

/// The offset of the command whose result has brought the script to its end at `offset`.
pub(crate) fn behind(script: &Script, offset: usize) -> Option<usize> {
    let step = script.step_at(offset).filter(|it| !script.works(it))?;
    match step.program {
        "" | "[" | "test" => source_of_a_value(script, &step.span, MAX_DEPTH),
        _ => decider(script, step, MAX_DEPTH),
    }
}

/// The command that has decided that `step` runs.
fn decider(script: &Script, step: &Step, depth: usize) -> Option<usize> {
    let around = script.branches.iter().filter(|it| it.body.contains(&step.at));
    let Some(branch) = around.min_by_key(|it| it.body.len()) else {
        let (_, function) = script.functions.iter().rfind(|(span, _)| span.contains(&step.at))?;
        let depth = depth.checked_sub(1)?;
        return script.calls(function).take(MAX_WAYS).find_map(|call| decider(script, call, depth));
    };
    let failed = script.steps_in(&branch.test).find(|it| branch.is_negated && script.works(it));
    failed.map(|it| it.at).or_else(|| source_of_a_value(script, &branch.test, depth))
}

/// The command of a `$(...)` that stands in `code`, or that has set a variable which `code` reads.
fn source_of_a_value(script: &Script, code: &Span, depth: usize) -> Option<usize> {
    let is_substituted = |step: &&Step| {
        script.works(step) && script.text[..step.span.start].trim_end().ends_with(['(', '`'])
    };
    if let Some(step) = script.steps_in(code).find(is_substituted) {
        return Some(step.at);
    }
    let depth = depth.checked_sub(1)?;
    read_variables(script.text.get(code.clone())?.as_bytes()).take(MAX_WAYS).find_map(|name| {
        let sets_it = |it: &&Step| {
            it.span.end <= code.start
                && matches!(it.program, "" | "export" | "local")
                && set_variables(script.text[it.span.clone()].as_bytes()).next() == Some(name)
        };
        source_of_a_value(script, &script.steps.iter().rfind(sets_it)?.span, depth)
    })
}
