//! Finds all that a case lacks. A script stops at its first lack, so the stack is run again with
//! each remedy in place, until it has a verdict or nothing new is asked for.

use anyhow::Result;
use ros_hosts::SuppliedFile;
use ros_model::Remedy;
use ros_report::{NeedSummary, Summary, needs_text};
use ros_verdict::{Outcome, Verdict};

use crate::commands::trial::Trial;
use crate::commands::workers::Workers;

const MAX_RUNS: usize = 25;

/// Lines for the test file, and what comes of them. Empty if `outcome` lacked nothing that a case can supply.
pub(super) fn advice(trial: Trial, outcome: Outcome, workers: &Workers) -> Result<String> {
    let Supplied { lines, end, .. } = supply_all(trial, outcome, workers)?;
    Ok(match lines.is_empty() {
        true => String::new(),
        false => format!("\nThese lines of a test file supply what it lacked:\n{lines}# {end}\n"),
    })
}

pub(super) struct Supplied {
    /// For a test file.
    pub lines: String,
    /// What comes of them, on one line.
    pub end: String,
    /// That of the last run.
    pub outcome: Outcome,
}

pub(super) fn supply_all(
    mut trial: Trial,
    mut outcome: Outcome,
    workers: &Workers,
) -> Result<Supplied> {
    let hosts = &trial.simulation.hosts;
    // Such a run takes minutes, and may have effects outside.
    let may_run_again = !hosts.uses_vms() && !hosts.network;
    let (mut needs, mut runs) = (Vec::new(), 1);
    let end = loop {
        let stack = outcome.stack.lock();
        let (view, known) = (stack.view(), needs.len());
        let summary = || Summary::of(&view, outcome.verdict, &outcome.warnings, None);
        match outcome.verdict {
            Verdict::Failed | Verdict::FailedStrictly(_) => {
                break format!(
                    "With them the stack fails, perhaps since a stub must do or print more: {}",
                    summary().status_reason
                );
            }
            Verdict::Complete if !has_a_script_gone_wrong(&view) => {
                break "With them, the stack completes".into();
            }
            _ => {}
        }
        for lacked in ros_verdict::needs(&view) {
            if supply(&lacked.need.remedy, &mut trial) {
                needs.push(NeedSummary::of(&view, lacked));
            }
        }
        if needs.len() == known {
            break format!(
                "They are not enough. {}",
                summary()
                    .not_simulated
                    .first()
                    .map_or("A stub may have to do real work", String::as_str)
            );
        }
        if !may_run_again || runs == MAX_RUNS || workers.interrupts.token.is_cancelled() {
            break String::from("More may follow");
        }
        drop(stack);
        (outcome, runs) = (workers.run(trial.clone())?, runs + 1);
    };
    Ok(Supplied { lines: needs_text(&needs), end: ros_model::text::one_line(&end, 400), outcome })
}

fn has_a_script_gone_wrong(stack: &ros_engine::View) -> bool {
    use ros_verdict::Leftover::{Failure, Unfinished, Uninstalled};
    ros_verdict::leftovers(stack)
        .iter()
        .any(|(_, it)| matches!(it, Unfinished(_) | Failure(..) | Uninstalled(..)))
}

/// Whether the trial did not have it yet.
fn supply(remedy: &Remedy, trial: &mut Trial) -> bool {
    let hosts = &mut trial.simulation.hosts;
    match remedy {
        Remedy::Stub { program, script }
            if hosts.overrides.iter().all(|it| it.name != *program) =>
        {
            format!("{program}={script}").parse().map(|it| hosts.overrides.push(it)).is_ok()
        }
        Remedy::File(path) if hosts.files.iter().all(|it| it.path != *path) => {
            SuppliedFile::new(path, None).map(|it| hosts.files.push(it)).is_ok()
        }
        _ => false,
    }
}
