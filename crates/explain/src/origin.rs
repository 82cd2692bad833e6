//! Follows a script back from the step that a reason names, to the command that made it fail.
//!
//! A guard notes only the latest failure, by its status. It sees none after `if ! command`, or where
//! a `$(...)` only leaves a variable empty. The text still shows what the script has tested.

use ros_shell::refusals::{Inventory, packages};
use ros_shell::{Span, base_name, read_variables, set_variables};

use crate::branch::Branch;
use crate::reported::{Cited, Report};
use crate::script::{Script, Step};

/// How far variables and calls are followed, and how many at each step. A function may call itself.
const MAX_DEPTH: usize = 4;
const MAX_WAYS: usize = 4;

pub(crate) struct Origin {
    pub at: usize,
    pub error: &'static str,
    pub doubt: &'static str,
}

/// The likely cause of the step that `report` cites, which is at the offset `at`.
pub(crate) fn of(script: &Script, (at, cited): (usize, Cited), report: &Report) -> Option<Origin> {
    // ros-notify gives the program's own error, which says more than a guess does.
    if cited.said.is_some() || report.is_stuck() {
        return None;
    }
    let is_the_end = report.step == Some(cited);
    if let Some(at) = behind(script, at).filter(|_| is_the_end) {
        return Some(Origin {
            at,
            error: "the script may have given up because of this command",
            doubt: "The reason names only the step at which the script gave up. The command before it in this list is a guess, from what the script has tested.",
        });
    }
    let just_before = || {
        let earlier = report.earlier.filter(|it| it.line + 1 == cited.line)?;
        missing_install(script, script.find(earlier.line, earlier.program)?, false)
    };
    let has_exited_5 = report.ending == "exited 5";
    Some(Origin {
        at: missing_install(script, at, has_exited_5).or_else(just_before)?,
        error: "this install may have failed, since systemctl has not found its service",
        doubt: "The reason names only later steps, so the install is a guess. The service may also have another name on this system.",
    })
}

/// The offset of the command whose result has brought the script to its end at `offset`.
fn behind(script: &Script, offset: usize) -> Option<usize> {
    let step = script.step_at(offset).filter(|it| !script.works(it))?;
    match step.program {
        "" | "[" | "test" => source_of_a_value(script, &step.span, MAX_DEPTH),
        _ => decider(script, step, MAX_DEPTH),
    }
}

/// The command that has decided that `step` runs.
fn decider(script: &Script, step: &Step, depth: usize) -> Option<usize> {
    if let Some(branch) = script.branch_at(step.at) {
        return tested(script, branch, depth);
    }
    let (_, function) = script.functions.iter().rfind(|(span, _)| span.contains(&step.at))?;
    let (depth, calls) = (depth.checked_sub(1)?, || script.calls(function).take(MAX_WAYS));
    // A guard would have named a program that had failed, so a test that runs none comes first.
    let is_plain = |it: &&Branch| !script.steps_in(&it.test).any(|step| script.works(step));
    let plain = calls().filter_map(|it| script.branch_at(it.at)).find(is_plain);
    match plain {
        Some(branch) => tested(script, branch, depth).or(Some(branch.test.start)),
        None => calls().find_map(|call| decider(script, call, depth)),
    }
}

/// What has brought the script to a step that reports a failure, if that step is in a branch.
pub(crate) fn of_a_report(script: &Script, step: &Step) -> Option<usize> {
    let branch = script.branch_at(step.at)?;
    tested(script, branch, MAX_DEPTH).or(Some(branch.test.start))
}

/// The command whose result the test of `branch` looks at.
fn tested(script: &Script, branch: &Branch, depth: usize) -> Option<usize> {
    let failed = script.steps_in(&branch.test).filter(|it| script.works(it)).last();
    let failed = failed.filter(|_| branch.follows_a_failure).map(|it| it.at);
    failed.or_else(|| source_of_a_value(script, &branch.test, depth))
}

/// The command behind a `$(...)`, a `$?` or a variable that `code` reads.
fn source_of_a_value(script: &Script, code: &Span, depth: usize) -> Option<usize> {
    let is_substituted = |step: &&Step| {
        script.works(step) && script.text[..step.span.start].trim_end().ends_with(['(', '`'])
    };
    if let Some(step) = script.steps_in(code).find(is_substituted) {
        return Some(step.at);
    }
    if script.text[code.clone()].contains("$?") {
        let earlier = |it: &&Step| it.span.end <= code.start && script.works(it);
        return script.steps.iter().rfind(earlier).map(|it| it.at);
    }
    let depth = depth.checked_sub(1)?;
    read_variables(script.text.get(code.clone())?.as_bytes()).take(MAX_WAYS).find_map(|name| {
        let sets_it = |it: &&Step| {
            it.span.end <= code.start
                && matches!(it.program, "" | "export" | "local")
                && set_variables(script.text[it.span.clone()].as_bytes()).next() == Some(name)
        };
        let setter = script.steps.iter().rfind(sets_it)?;
        // A flag, as in `if curl ...; then ok=1; fi`.
        let flagged = || {
            let test =
                &script.branch_at(setter.at).filter(|it| !it.body.contains(&code.start))?.test;
            script.steps_in(test).find(|it| script.works(it)).map(|it| it.at)
        };
        source_of_a_value(script, &setter.span, depth).or_else(flagged)
    })
}

/// The offset of the command that should have installed the service which the step at `offset` has not found.
///
/// `systemctl enable` has hardly any other way to fail. For its other verbs, that is exit code 5.
fn missing_install(script: &Script, offset: usize, has_exited_5: bool) -> Option<usize> {
    let failed = script.step_at(offset)?;
    let words = Vec::from_iter(script.arguments(failed));
    let only_enables = words.contains(&"enable") && !words.contains(&"--now");
    if base_name(failed.program) != "systemctl" || !only_enables && !has_exited_5 {
        return None;
    }
    let brings_it = |package: &String| {
        words.iter().map(|it| it.trim_end_matches(".service")).any(|unit| {
            package == unit || packages::named(package).is_some_and(|it| it.units.has(unit))
        })
    };
    let installs_it = |step: &&Step| {
        let mut inventory = Inventory::default();
        inventory.note(&Vec::from_iter([step.program].into_iter().chain(script.arguments(step))));
        step.at < failed.at && inventory.packages.iter().any(brings_it)
    };
    // A failure that had ended the script would have been named itself.
    script
        .steps
        .iter()
        .rfind(installs_it)
        .map(|it| it.at)
        .filter(|&at| !script.ends_if_it_fails(at))
}
