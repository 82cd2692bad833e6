//! One case, and how it is judged.

use std::time::Instant;

use anyhow::Result;
use ros_engine::Phase;
use ros_model::StepFault;
use ros_report::{CaseResult, CaseVerdict, Rehearsed, Summary};
use ros_verdict::{Outcome, Verdict};

use super::expect::Expectations;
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
        let started = Instant::now();
        let judged = self.judge(workers);
        let (verdict, why) =
            judged.unwrap_or_else(|error| (CaseVerdict::Failed, format!("{error:#}")));
        let (file, name) = (self.file.clone(), self.name.clone());
        CaseResult { file, name, verdict, why, took: started.elapsed() }
    }

    fn judge(&self, workers: &Workers) -> Result<(CaseVerdict, String)> {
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
        match self.judge_run(&workers.run(plain)?) {
            (CaseVerdict::Passed, _) if self.rehearses => {
                judge_rehearsal(trial, is_strict, workers)
            }
            judged => Ok(judged),
        }
    }

    fn judge_run(&self, Outcome { stack, verdict, notes }: &Outcome) -> (CaseVerdict, String) {
        let stack = stack.lock();
        let summary = Summary::of(&stack.view(), *verdict, notes);
        if matches!(verdict, Verdict::None | Verdict::UndecidedStrictly) {
            return (CaseVerdict::NoVerdict, summary.status_reason);
        }
        let mut problems = self.expect.unmet(&summary);
        if self.expect.phase() == Phase::Failed {
            let is_unused = |name: &&String| !stack.view().scripts().any(|it| it.has_used(name));
            problems.extend(
                self.own_stand_ins.iter().filter(is_unused).map(|name| {
                    format!("{name} was never used, so it cannot be why the stack fails")
                }),
            );
        }
        match problems.is_empty() {
            true => {
                let warnings = summary.warnings.iter().map(|it| format!("warning: {it}\n"));
                (CaseVerdict::Passed, warnings.collect())
            }
            false => {
                (CaseVerdict::Failed, format!("{}\n{}", problems.join("\n"), summary.remarks()))
            }
        }
    }
}

fn judge_rehearsal(
    trial: Trial,
    is_strict: bool,
    workers: &Workers,
) -> Result<(CaseVerdict, String)> {
    let (rows, spoilt) = match rehearse(trial, workers)? {
        Findings::Rehearsed { rows, spoilt, .. } if !rows.is_empty() => (rows, spoilt),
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
    let faults = rows.iter().filter(|it| it.result.is_a_fault(is_strict)).map(line);
    let faults = String::from_iter(faults.chain(spoilt.iter().map(|it| format!("\n{it}"))));
    Ok(match faults.is_empty() {
        true => (CaseVerdict::Passed, String::new()),
        false => (CaseVerdict::Failed, ros_report::rehearsal_summary(&rows) + &faults),
    })
}
