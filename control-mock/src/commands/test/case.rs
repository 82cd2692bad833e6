//! One case, and how it is judged.

use std::time::Instant;

use anyhow::Result;
use ros_engine::{Phase, View};
use ros_model::{ResourcePath, StepFault};
use ros_report::{CaseResult, CaseVerdict, Rehearsed, Summary, Tally};
use ros_verdict::{Leftover, Verdict};

use super::expect::Expectations;
use super::needs;
use crate::commands::rehearsal::{Findings, rehearse};
use crate::commands::trial::{Prepared, Request, Trial};
use crate::commands::workers::Workers;

#[derive(Clone)]
pub(super) struct Case {
    /// The test file, or the template that has none.
    pub file: String,
    pub name: String,
    pub request: Request,
    pub expect: Expectations,
    /// The commands that the case itself stubs, and the URLs that it serves.
    pub own_stand_ins: Vec<String>,
    pub rehearses: bool,
}

impl Case {
    /// One that must complete.
    pub(super) fn new(file: &std::path::Path, name: &str, request: Request) -> Self {
        let file = file
            .strip_prefix(".")
            .ok()
            .filter(|it| it.iter().next().is_some())
            .unwrap_or(file)
            .display()
            .to_string();
        let (name, expect) = (name.to_owned(), Expectations::default());
        Self { file, name, request, expect, own_stand_ins: Vec::new(), rehearses: false }
    }

    pub(super) fn run(&self, workers: &Workers) -> CaseResult {
        let (started, mut worth) = (Instant::now(), None);
        let judged = self.judge(workers, &mut worth);
        let (verdict, why) =
            judged.unwrap_or_else(|error| (CaseVerdict::Failed, format!("{error:#}")));
        let (file, name) = (self.file.clone(), self.name.clone());
        let worth = worth.filter(|_| verdict == CaseVerdict::Passed);
        CaseResult { file, name, verdict, why, worth, took: started.elapsed() }
    }

    fn judge(
        &self,
        workers: &Workers,
        worth: &mut Option<(Tally, Vec<String>)>,
    ) -> Result<(CaseVerdict, String)> {
        let mut errors = Vec::new();
        let trial = match self.request.clone().prepare(|found| errors.extend(found.errors()))? {
            Prepared::Ready(trial) => *trial,
            Prepared::NotSimulated(why) => return Ok((CaseVerdict::NoVerdict, why)),
            Prepared::Refused => return Ok((CaseVerdict::Failed, errors.join("\n"))),
        };
        // A rehearsal's own first run is never strict, and a plain one has more to say.
        let is_strict = trial.simulation.strict;
        let mut plain = trial.clone();
        plain.simulation.strict &= !self.rehearses;
        let outcome = workers.run(plain.clone())?;
        let (verdict, why) = {
            let stack = outcome.stack.lock();
            let origin = trial.files.origin(&stack.view());
            let summary = Summary::of(&stack.view(), outcome.verdict, &outcome.warnings, origin);
            *worth =
                Some((summary.worth.commands, summary.worth.not_run.keys().cloned().collect()));
            self.judge_run(&stack.view(), outcome.verdict, &summary)
        };
        match verdict {
            CaseVerdict::Passed if self.rehearses => judge_rehearsal(trial, is_strict, workers),
            CaseVerdict::NoVerdict => Ok((verdict, why + &needs::advice(plain, outcome, workers)?)),
            _ => Ok((verdict, why)),
        }
    }

    fn judge_run(
        &self,
        stack: &View,
        verdict: Verdict,
        summary: &Summary,
    ) -> (CaseVerdict, String) {
        // Where a failure is expected, it is all that the case is about.
        let is_to_complete = self.expect.phase() == Phase::Complete;
        let all = if is_to_complete { ros_verdict::leftovers(stack) } else { Vec::new() };
        let (leftovers, unmet) = self.expect.sift(all);
        let (faults, doubts): (Vec<_>, Vec<_>) =
            leftovers.iter().partition(|(_, it)| it.is_a_fault());
        let worded = |all: &[&(&ResourcePath, Leftover)]| {
            let advised = |(path, it): &&(&ResourcePath, Leftover)| {
                let key = if matches!(it, Leftover::NotRun(_)) {
                    "not_run"
                } else {
                    "unnoticed_failures"
                };
                format!(
                    "{}. If that is as it should be, add `expect: {{{key}: [{:?}]}}`",
                    ros_report::leftover(stack, path, it),
                    &***path
                )
            };
            Vec::from_iter(all.iter().map(advised))
        };
        let has_no_verdict = matches!(verdict, Verdict::None | Verdict::CompleteInDoubt);
        let mut problems = if has_no_verdict { Vec::new() } else { self.expect.unmet(summary) };
        if problems.is_empty() {
            problems.extend(worded(&faults));
            problems.extend(unmet.into_iter().filter(|_| !has_no_verdict));
        }
        if !is_to_complete && !has_no_verdict {
            let is_unused = |name: &&String| !stack.scripts().any(|it| it.has_used(name));
            problems.extend(
                self.own_stand_ins.iter().filter(is_unused).map(|name| {
                    format!("{name} was never used, so it cannot be why the stack fails")
                }),
            );
        }
        if !problems.is_empty() {
            (CaseVerdict::Failed, format!("{}\n{}", problems.join("\n"), summary.remarks()))
        } else if has_no_verdict {
            (CaseVerdict::NoVerdict, summary.status_reason.clone())
        } else if !doubts.is_empty() {
            (CaseVerdict::NoVerdict, worded(&doubts).join("\n"))
        } else {
            (
                CaseVerdict::Passed,
                summary.warnings.iter().map(|it| format!("warning: {it}\n")).collect(),
            )
        }
    }
}

fn judge_rehearsal(
    trial: Trial,
    is_strict: bool,
    workers: &Workers,
) -> Result<(CaseVerdict, String)> {
    let (rows, errors) = match rehearse(trial, workers)? {
        Findings::Rehearsed { rows, errors, .. } if !rows.is_empty() => (rows, errors),
        Findings::Rehearsed { .. } => {
            return Ok((
                CaseVerdict::NoVerdict,
                "no shell script of the stack ran a program".into(),
            ));
        }
        Findings::Unhealthy(_, summary) => return Ok((CaseVerdict::Failed, summary.status_reason)),
    };
    let line = |it: &Rehearsed| {
        let verb = if it.fault == StepFault::Fail { "fails" } else { "hangs" };
        format!("\nline {}: {} if `{}` {verb}", it.line, it.result.word(), it.command)
    };
    let faults = rows.iter().filter(|it| it.is_a_fault(is_strict)).map(line);
    let faults = String::from_iter(faults.chain(errors.iter().map(|it| format!("\n{it}"))));
    let accepted = rows.iter().filter(|it| it.result.is_a_fault(is_strict));
    let accepted = accepted
        .filter_map(|it| Some(format!("{}; accepted: {}", line(it), it.accepted.as_ref()?)));
    Ok(match faults.is_empty() {
        true => (CaseVerdict::Passed, String::from_iter(accepted).trim_start().into()),
        false => (CaseVerdict::Failed, ros_report::rehearsal_summary(&rows) + &faults),
    })
}
