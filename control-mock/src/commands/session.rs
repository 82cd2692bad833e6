//! What `up`, `boot` and `wait` share: one stack, followed on the terminal to its verdict.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::flags::{Common, Rehearsal, check_folders};
use super::inputs;
use super::interrupts::Interrupts;
use crate::plane::{Live, Plane};
use crate::report::{self, Context, ScriptSummary, Summary, Terminal};
use crate::sim::{Pace, Simulator};
use crate::stack::{Identity, Options, Source, Stack};
use crate::wait::Signer;
use crate::{http, ids, text};

/// The control plane's port inside sandboxes that have a network of their own. It lies above the
/// ports that the kernel hands out, and away from those that servers favour.
pub(super) const SANDBOX_PORT: u16 = 61_110;

/// How long after the verdict scripts may take to end. Most have only their last line to go.
pub(super) const LINGER: Duration = Duration::from_secs(5);

const REDRAW: Duration = Duration::from_millis(100);

pub(super) struct Session {
    pub plane: Arc<Plane>,
    pub terminal: Terminal,
    /// Scripts that ran outside any simulated host.
    pub local_scripts: Vec<ScriptSummary>,
    json: bool,
    strict: bool,
    report: Option<(PathBuf, File)>,
    server: Option<(CancellationToken, JoinHandle<()>)>,
    interrupts: Interrupts,
}

impl Session {
    /// With no `rehearsal`, signals come from this machine and there are no hosts.
    pub(super) async fn open(common: &Common, rehearsal: Option<Rehearsal>) -> Result<Self> {
        let on_network = rehearsal.as_ref().is_none_or(|it| it.hosts.network);
        let Rehearsal { strict, real_time, hosts } = rehearsal.unwrap_or_default();
        let faults = common.chance.faults()?;
        check_folders(&hosts)?;
        // Opened first, so that a bad path costs no run.
        let report = common.report.as_deref().map(open_report).transpose()?;

        let listener =
            if on_network { Some(TcpListener::bind("127.0.0.1:0").await?) } else { None };
        let port =
            listener.as_ref().map_or(Ok(SANDBOX_PORT), |it| it.local_addr().map(|at| at.port()))?;
        let signer = Signer::new(&format!("http://127.0.0.1:{port}"), &ids::random());
        let plane = Arc::new(Plane::new(
            signer,
            port,
            Simulator::new(hosts),
            faults,
            !real_time && !on_network,
        ));
        let server = listener.map(|listener| {
            let stop = CancellationToken::new();
            (
                stop.clone(),
                tokio::spawn(http::serve(listener, http::host_routes(plane.clone()), stop)),
            )
        });
        let (terminal, interrupts) = (Terminal::default(), Interrupts::new()?);
        Ok(Self {
            plane,
            terminal,
            local_scripts: Vec::new(),
            json: common.json,
            strict,
            report,
            server,
            interrupts,
        })
    }

    pub(super) fn create(
        &self,
        identity: Identity,
        source: Source,
        options: Options,
    ) -> Result<Arc<Live>, ros_template::Error> {
        let pace = Pace::new();
        let stack =
            Stack::create(identity, source, options, self.plane.signer.clone(), pace.now())?;
        Ok(self.plane.add(stack, pace))
    }

    /// Shows the stack's events until its create or update has a verdict and its hosts are quiet.
    pub(super) async fn follow(&mut self, live: &Live) {
        let verdict = live.until(|run| !run.stack.in_progress());
        self.watch(live, verdict).await;
        // On the real network, a host that looks idle may be waiting for a reply.
        let network = self.plane.simulator.settings.network;
        let quiet = live.until(|run| {
            let awaited = network && run.stack.scripts.iter().any(|script| script.is_open());
            !awaited && run.pace.horizon(&run.stack).is_none() && run.pace.settle(&run.stack)
        });
        self.watch(live, tokio::time::timeout(LINGER, quiet)).await;
    }

    /// Shows the stack's events until `work` is done, or the user interrupts.
    pub(super) async fn watch<T>(
        &mut self,
        live: &Live,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let mut work = std::pin::pin!(work);
        let mut done = None;
        while done.is_none() && !self.interrupted() {
            tokio::select! {
                result = &mut work => done = Some(result),
                () = self.interrupts.next() => {}
                () = tokio::time::sleep(REDRAW) => {}
            }
            let run = live.read();
            self.terminal.show(&run.stack, run.pace.now());
        }
        done
    }

    pub(super) fn interrupted(&self) -> bool {
        self.interrupts.caught.is_some()
    }

    /// Stops everything, then gives the result.
    pub(super) async fn close(mut self, live: &Live) -> Result<ExitCode> {
        if let Some((stop, server)) = self.server.take() {
            stop.cancel();
            server.await?;
        }
        live.change(|run, now| run.stack.give_up(vec!["interrupted".into()], now));
        self.plane.shut_down().await;

        let (run, simulator) = (live.read(), &self.plane.simulator);
        self.terminal.show(&run.stack, run.pace.now());
        let mut summary = Summary::of(&run.stack, &Context::of(simulator));
        summary.scripts.append(&mut self.local_scripts);
        if self.strict {
            summary.be_strict();
        }
        print_summary(&summary, self.json)?;

        if let Some((path, file)) = &mut self.report {
            let page = report::report_page(&run.stack, &summary, run.pace.now());
            // Not every file can be emptied: /dev/stdout may be a pipe.
            let _ = file.set_len(0);
            file.write_all(page.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if let Some(folder) = &simulator.settings.keep {
            keep_logs(folder, &summary.scripts)
                .with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        Ok(ExitCode::from(
            self.interrupts.caught.map_or(summary.exit_code(), |number| 128 + number),
        ))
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
