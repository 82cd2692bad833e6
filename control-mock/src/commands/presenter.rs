//! What `up`, `boot` and `wait` share: their flags become a scenario, and its outcome is shown.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use ros_engine::{Options, Source, View};
use ros_model::text;
use ros_model::time::Millis;
use ros_report::{Run, ScriptSummary, Summary, Terminal};
use ros_sim::Scenario;
use ros_verdict::{Outcome, Verdict};

use super::NO_VERDICT;
use super::flags::{Common, HostFlags};
use super::inputs;
use super::interrupts::Interrupts;
use super::page::Page;
use super::trial::{Files, Trial};

pub(super) struct Presenter {
    /// Scripts that ran outside any simulated host.
    pub local_scripts: Vec<ScriptSummary>,
    json: bool,
    report: Option<Page>,
    keep: Option<PathBuf>,
    files: Files,
    interrupts: Interrupts,
}

/// For a stack that is made once, from no file.
pub(super) fn prepare(
    common: &Common,
    report: Option<Page>,
    simulation: HostFlags,
    name: &str,
    step: (Source, Options),
) -> Result<(Scenario, Presenter)> {
    let (faults, seed) = (common.faults.faults.clone(), common.faults.seed);
    let (identity, steps) = (inputs::identity(name, seed), vec![step]);
    let trial = Trial { identity, steps, faults, seed, simulation, ..Trial::default() };
    Presenter::of(common, report, trial)
}

/// Shows a stack's events on the terminal as they happen.
pub(super) fn observer() -> impl FnMut(&View, Millis) {
    let mut terminal = Terminal::default();
    move |stack, now| terminal.show(stack, now)
}

impl Presenter {
    /// Checks the flags first, so that a bad path costs no run.
    pub(super) fn of(
        common: &Common,
        report: Option<Page>,
        trial: Trial,
    ) -> Result<(Scenario, Self)> {
        let (interrupts, keep) = (Interrupts::catch()?, trial.simulation.hosts.keep.clone());
        let files = trial.files.clone();
        let scenario = trial.scenario(interrupts.token.clone())?;
        report.iter().for_each(Page::clear);
        Ok((
            scenario,
            Self { local_scripts: Vec::new(), json: common.json, report, keep, files, interrupts },
        ))
    }

    pub(super) fn show(
        mut self,
        Outcome { stack, verdict, warnings }: &Outcome,
    ) -> Result<ExitCode> {
        let stack = stack.lock();
        let origin = self.files.origin(&stack.view());
        let mut summary = Summary::of(&stack.view(), *verdict, warnings, origin.clone());
        summary.scripts.append(&mut self.local_scripts);
        print_summary(&summary, self.json)?;

        if let Some(page) = self.report {
            let run = Run { verdict: *verdict, warnings, origin, now: stack.now() };
            page.write(&ros_report::report_page(&stack.view(), &run))?;
        }
        if let Some(folder) = &self.keep {
            keep_logs(folder, &summary.scripts)
                .with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        let code = match verdict {
            Verdict::Complete => 0,
            Verdict::Failed | Verdict::FailedStrictly(_) => 1,
            Verdict::None | Verdict::CompleteInDoubt => NO_VERDICT,
        };
        Ok(self.interrupts.exit_code().unwrap_or(code).into())
    }
}

pub(super) fn print_summary(summary: &Summary, json: bool) -> Result<()> {
    let text = if json {
        anstream::eprint!("{}", summary.remarks());
        super::json(summary)?
    } else {
        summary.remarks() + &summary.verdict()
    };
    Ok(super::print(&text)?)
}

fn keep_logs(folder: &Path, scripts: &[ScriptSummary]) -> std::io::Result<()> {
    for script in scripts {
        let path = folder.join(text::file_name(&script.host) + ".log");
        let mut log = File::options().create(true).append(true).open(path)?;
        writeln!(
            log,
            "== {}: {}\n{}",
            script.resource,
            script.outcome,
            text::printable(&script.output)
        )?;
    }
    Ok(())
}
