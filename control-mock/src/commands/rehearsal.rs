//! Finds the steps of a stack in a healthy run, and then makes each go wrong in a run of its own.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use ros_hosts::Rehearsal;
use ros_model::{ScriptStep, StepFault};
use ros_report::{Rehearsed, Summary};
use ros_verdict::{Outcome, Places, Reaction, Verdict};

use super::second_run::spoilt_by_a_guard;
use super::trial::Trial;
use super::workers::Workers;

pub(super) enum Findings {
    Rehearsed {
        rows: Vec<Rehearsed>,
        /// How many faults were not met, since the run took another way.
        missed: usize,
        /// A sentence for each command that its guard stops in a second run, and for each accepted
        /// step that is gone or is sound.
        errors: Vec<String>,
    },
    /// The run with no fault did not complete.
    Unhealthy(Verdict, Box<Summary>),
}

struct Step {
    seen: ScriptStep,
    resource: String,
    file: Option<String>,
    template_line: usize,
    /// Those of its script that it is written on.
    lines: RangeInclusive<usize>,
}

pub(super) fn rehearse(mut trial: Trial, workers: &Workers) -> Result<Findings> {
    trial.simulation.strict = false;
    trial.simulation.hosts.rehearsal = Some(Rehearsal::ListSteps);
    let Outcome { stack, verdict, warnings } = workers.run(trial.clone())?;
    let stack = stack.lock();
    if verdict != Verdict::Complete {
        let origin = trial.files.origin(&stack.view());
        let summary = Summary::of(&stack.view(), verdict, &warnings, origin);
        return Ok(Findings::Unhealthy(verdict, Box::new(summary)));
    }
    let steps = steps(&stack.view())?;
    trial.simulation.hosts.keep = None;
    trial.steps.iter_mut().for_each(|(_, options)| options.is_rehearsal = true);
    let mut errors = spoilt_by_a_guard(&trial, workers)?;
    let hosts = trial.clone().scenario(workers.interrupts.token.clone())?.hosts;
    let faults = steps.iter().flat_map(|step| [(step, StepFault::Fail), (step, StepFault::Hang)]);
    let rows = workers.each(&Vec::from_iter(faults), |&(step, fault), _| {
        let mut scenario = trial.clone().scenario(workers.interrupts.token.clone())?;
        scenario.hosts = hosts.with_rehearsal(Rehearsal::Fault(step.seen.place.clone(), fault));
        let stack = workers.run_scenario(scenario)?.stack;
        let reaction =
            Reaction::of(&stack.lock().view(), &step.seen.command.program, step.lines.clone());
        Ok(reaction.map(|(result, reason)| Rehearsed {
            resource: step.resource.clone(),
            file: step.file.clone(),
            line: step.template_line,
            command: step.seen.command.text.lines().next().unwrap_or_default().to_owned(),
            fault,
            result,
            reason,
            accepted: None,
        }))
    });
    let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
    let missed = rows.iter().filter(|it| it.is_none()).count();
    let mut rows = Vec::from_iter(rows.into_iter().flatten());
    errors.extend(accept(&mut rows, &trial.accepted_steps));
    Ok(Findings::Rehearsed { rows, missed, errors })
}

/// Marks the rows that the user accepts. An entry that excuses nothing would hide a later fault, so each of those gives an error.
fn accept(rows: &mut [Rehearsed], accepted: &[(String, String)]) -> Vec<String> {
    let is_stale = |(start, why): &&(String, String)| {
        let mut excuses = false;
        for row in rows.iter_mut().filter(|it| it.command.starts_with(start)) {
            excuses |= row.result.is_a_fault(true);
            row.accepted = Some(why.clone());
        }
        !excuses
    };
    let stale = accepted.iter().filter(is_stale);
    stale
        .map(|(start, _)| format!("`{start}` is accepted, but no step that starts so goes wrong"))
        .collect()
}

/// By resource and line. The hosts of a group share theirs.
fn steps(stack: &ros_engine::View) -> Result<Vec<Step>> {
    let (places, mut known, mut steps) = (Places::of(stack, None)?, HashSet::new(), Vec::new());
    // An image that cannot be built is never shipped, so no stack waits for its steps.
    for script in stack.scripts().filter(|it| it.kind != ros_engine::ScriptKind::ImageBuild) {
        let resource = script.resource.to_string();
        for seen in script.steps().filter(|it| known.insert(it.place.clone())) {
            let (file, template_line, lines) = match places.find(&resource, Some(&seen.command)) {
                Some(step) if step.is_in_a_guard => continue,
                Some(step) => (step.place.file, step.place.line, step.script_lines),
                None => (None, 0, 0..=0),
            };
            let lines =
                seen.place.line.min(*lines.start()).max(1)..=seen.place.line.max(*lines.end());
            steps.push(Step { seen, resource: resource.clone(), file, template_line, lines });
        }
    }
    let first_lines =
        Vec::from_iter(steps.iter().map(|it| (it.resource.clone(), it.template_line)));
    let start = |step: &Step| first_lines.iter().find(|it| it.0 == step.resource).map(|it| it.1);
    steps.sort_by_cached_key(|it| (start(it), it.resource.clone(), it.template_line));
    Ok(steps)
}
