//! Finds the steps of a stack in a healthy run, and then makes each go wrong in a run of its own.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use ros_check::survey::{ScriptFacts, survey};
use ros_dialects::files::Places;
use ros_hosts::Rehearsal;
use ros_model::{ScriptStep, StepFault};
use ros_report::{Rehearsed, Summary};
use ros_sim::{Outcome, Reaction, Verdict};

use super::trial::Trial;
use super::workers::Workers;

pub(super) enum Findings {
    /// With how many faults were not met, since the run took another way.
    Rehearsed(Vec<Rehearsed>, usize),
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
    let Outcome { stack, verdict, notes } = workers.run(trial.clone())?;
    let stack = stack.lock();
    if verdict != Verdict::Complete {
        return Ok(Findings::Unhealthy(
            verdict,
            Box::new(Summary::of(&stack.view(), verdict, &notes)),
        ));
    }
    let steps = steps(&trial, &stack.view())?;
    trial.simulation.hosts.keep = None;
    trial.steps.iter_mut().for_each(|(_, options)| options.is_rehearsal = true);
    let faults = steps.iter().flat_map(|step| [(step, StepFault::Fail), (step, StepFault::Hang)]);
    let rows = workers.each(&Vec::from_iter(faults), |&(step, fault), _| {
        let mut trial = trial.clone();
        trial.simulation.hosts.rehearsal = Some(Rehearsal::Fault(step.seen.place.clone(), fault));
        let stack = workers.run(trial)?.stack;
        let reaction = Reaction::of(&stack.lock().view(), &step.seen.program, step.lines.clone());
        Ok(reaction.map(|(result, reason)| Rehearsed {
            resource: step.resource.clone(),
            file: step.file.clone(),
            line: step.template_line,
            command: step.seen.text.lines().next().unwrap_or_default().to_owned(),
            fault,
            result,
            reason,
        }))
    });
    let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
    let missed = rows.iter().filter(|it| it.is_none()).count();
    Ok(Findings::Rehearsed(rows.into_iter().flatten().collect(), missed))
}

/// By resource and line. The hosts of a group share theirs.
fn steps(trial: &Trial, stack: &ros_engine::View) -> Result<Vec<Step>> {
    let (source, _) = &trial.steps[trial.steps.len() - 1];
    let template = ros_dialects::open(source.template.as_bytes())?;
    let places = Places::of(source.template.as_bytes());
    let options =
        ros_check::Options { inputs: source.inputs(&trial.identity), ..Default::default() };
    let (written, mut known, mut steps) =
        (survey(&*template, &options)?, HashSet::new(), Vec::new());
    for script in stack.scripts() {
        let resource = script.resource.to_string();
        let is_it = |it: &&ScriptFacts| it.resource == resource || it.starters.contains(&resource);
        let written = written.iter().find(is_it);
        for seen in script.steps().filter(|it| known.insert(it.place.clone())) {
            let (offset, lines) = written.map_or((0, 0..=0), |it| find(it, &seen));
            if written
                .is_some_and(|it| it.guard.as_ref().is_some_and(|it| it.span.contains(&offset)))
            {
                continue;
            }
            let place = written.map(|it| it.text.locate(template.source(), offset));
            let place = place.map(|at| places.locate(template.source().position(at)));
            let (file, template_line) =
                place.map_or((None, 0), |(file, at)| (file.map(str::to_owned), at.line));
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

/// The offset of a step in its script's text, and the lines that bash may give for it.
fn find(script: &ScriptFacts, step: &ScriptStep) -> (usize, RangeInclusive<usize>) {
    let (text, line) = (script.text.as_str(), step.place.line);
    if !step.is_in_the_first_file || script.shell.is_err() {
        // It lies in a here-document or a cloud-config, whose lines are counted apart.
        let body = script.guard.as_ref().map_or(0, |it| it.span.end);
        let first_line = step.text.lines().next().unwrap_or_default();
        let found = [first_line, &step.place.word].into_iter().find_map(|it| text[body..].find(it));
        return (body + found.unwrap_or(0), line..=line);
    }
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let goes_on =
        |index: &usize| lines.get(*index).is_some_and(|it| it.trim_end().ends_with(['\\', '|']));
    let own = line.clamp(1, lines.len().max(1)) - 1;
    // Bash gives the first or the last line of a command that spans several.
    let top = own - (0..own).rev().take_while(goes_on).count();
    let reach = step.text.lines().count();
    let holds_it = |index: &usize| lines[*index].contains(&step.program);
    let near = (top..=own).chain((own.saturating_sub(reach)..top).rev());
    let first = near.filter(|&it| it < lines.len()).find(holds_it).unwrap_or(top);
    let last = own + (own..).take_while(goes_on).count();
    let start: usize = lines[..first.min(lines.len())].iter().map(|it| it.len()).sum();
    let column = lines.get(first).map_or(0, |it| it.find(&step.program).unwrap_or(0));
    (start + column, first.min(top) + 1..=last + 1)
}
