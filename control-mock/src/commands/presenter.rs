//! What `up`, `boot` and `wait` share: their flags become a scenario, and its outcome is shown.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ros_engine::{Identity, Options, Source, View};
use ros_hosts::Sandboxes;
use ros_model::text;
use ros_model::time::Millis;
use ros_report::{ScriptSummary, Summary, Terminal};
use ros_sim::{Outcome, Scenario, Verdict};

use super::flags::{Common, HostFlags};
use super::inputs;
use super::interrupts::Interrupts;

pub(super) const NO_VERDICT: u8 = 3;

pub(super) struct Presenter {
    /// Scripts that ran outside any simulated host.
    pub local_scripts: Vec<ScriptSummary>,
    json: bool,
    report: Option<(PathBuf, File)>,
    keep: Option<PathBuf>,
    interrupts: Interrupts,
}

/// Checks the flags first, so that a bad path costs no run.
pub(super) fn prepare(
    common: &Common,
    HostFlags { strict, real_time, hosts }: HostFlags,
    (identity, source): (Identity, Source),
    options: Options,
) -> Result<(Scenario, Presenter)> {
    let faults = common.faults.build()?;
    hosts.check_folders()?;
    let presenter = Presenter {
        local_scripts: Vec::new(),
        json: common.json,
        report: common.report.as_deref().map(open_report).transpose()?,
        keep: hosts.keep.clone(),
        interrupts: Interrupts::catch()?,
    };
    let scenario = Scenario {
        dialect: &ros_template::Ros,
        identity,
        source,
        options,
        updates: Vec::new(),
        hosts: Arc::new(Sandboxes::new(hosts)),
        faults,
        real_time,
        strict,
        interrupt: presenter.interrupts.token.clone(),
    };
    Ok((scenario, presenter))
}

/// Shows a stack's events on the terminal as they happen.
pub(super) fn observer() -> impl FnMut(&View, Millis) {
    let mut terminal = Terminal::default();
    move |stack, now| terminal.show(stack, now)
}

impl Presenter {
    pub(super) fn show(mut self, Outcome { stack, verdict, notes }: &Outcome) -> Result<ExitCode> {
        let stack = stack.lock();
        let mut summary = Summary::of(&stack.view(), *verdict, notes);
        summary.scripts.append(&mut self.local_scripts);
        print_summary(&summary, self.json)?;

        if let Some((path, file)) = &mut self.report {
            let page = ros_report::report_page(&stack.view(), *verdict, notes, stack.now());
            // Not every file can be emptied: /dev/stdout may be a pipe.
            let _ = file.set_len(0);
            file.write_all(page.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if let Some(folder) = &self.keep {
            keep_logs(folder, &summary.scripts)
                .with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        let code = match verdict {
            Verdict::Complete => 0,
            Verdict::Failed | Verdict::FailedStrictly(_) => 1,
            Verdict::None | Verdict::UndecidedStrictly => NO_VERDICT,
        };
        Ok(self.interrupts.exit_code().unwrap_or(code).into())
    }
}

pub(super) fn print_summary(summary: &Summary, json: bool) -> Result<()> {
    let text = if json {
        anstream::eprint!("{}", summary.remarks());
        serde_json::to_string_pretty(summary)? + "\n"
    } else {
        summary.remarks() + &summary.verdict()
    };
    Ok(super::print(&text)?)
}

/// Leaves what the file holds, so that a bad template costs no earlier report.
fn open_report(path: &Path) -> Result<(PathBuf, File)> {
    let is_page = |text: Vec<u8>| text.is_empty() || text.starts_with(b"<!DOCTYPE");
    let named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
    ensure!(
        named_so || !path.is_file() || inputs::read(path).is_ok_and(is_page),
        "--report would overwrite {}, which is not a page",
        path.display()
    );
    let file = File::options().create(true).write(true).truncate(false).open(path);
    Ok((path.to_owned(), file.with_context(|| format!("cannot write {}", path.display()))?))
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
