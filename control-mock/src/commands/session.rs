//! What `up`, `boot` and `wait` share: one stack, followed on the terminal to its verdict.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::inputs;
use crate::plane::{Fault, Faults, Live, Plane};
use crate::report::{self, Context, ScriptSummary, Summary, Terminal};
use crate::sim::{Pace, Settings, Simulator};
use crate::stack::{Identity, Options, Source, Stack};
use crate::wait::Signer;
use crate::{http, ids, text};

/// The control plane's port inside sandboxes that have a network of their own. It lies above the
/// ports that the kernel hands out, and away from those that servers favour.
pub(super) const SANDBOX_PORT: u16 = 61_110;

/// How long after the verdict scripts may take to end. Most have only their last line to go.
pub(super) const LINGER: Duration = Duration::from_secs(5);

const REDRAW: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub(crate) struct Chance {
    /// Mistreat signals: drop, lose-reply or error with a share such as 0.3; delay or down with a duration
    #[arg(long = "fault", value_name = "KIND=VALUE")]
    faults: Vec<Fault>,

    /// The same seed gives the same faults, ids and invented values
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

impl Chance {
    pub(crate) fn faults(&self) -> Result<Faults> {
        Faults::new(self.faults.clone(), self.seed)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,

    /// Write the run's timeline as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    pub chance: Chance,
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Rehearsal {
    /// Fail a stack that completes although a command in some script failed
    #[arg(long)]
    strict: bool,

    /// Wait out every sleep and Timeout, where the clock would jump
    #[arg(long)]
    real_time: bool,

    #[command(flatten)]
    pub hosts: Settings,
}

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
        // Opened first, so that a bad path costs no run; emptied last, so that a bad template costs no report.
        let open = |path: &PathBuf| {
            let is_page = |text: Vec<u8>| text.is_empty() || text.starts_with(b"<!DOCTYPE");
            let named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
            ensure!(
                named_so || !path.is_file() || inputs::read(path).is_ok_and(is_page),
                "--report would overwrite {}, which is not a page",
                path.display()
            );
            let file = File::options().create(true).write(true).truncate(false).open(path);
            file.map(|file| (path.clone(), file))
                .with_context(|| format!("cannot write {}", path.display()))
        };
        let report = common.report.as_ref().map(open).transpose()?;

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
        if self.json {
            anstream::eprint!("{}", summary.remarks());
            super::print(&format!("{}\n", serde_json::to_string_pretty(&summary)?))?;
        } else {
            super::print(&(summary.remarks() + &summary.verdict()))?;
        }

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

/// The signals that ask us to stop.
pub(super) struct Interrupts {
    streams: Vec<(u8, Signal)>,
    caught: Option<u8>,
}

impl Interrupts {
    pub(super) fn new() -> Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let streams = kinds.into_iter().map(|kind| Ok((kind.as_raw_value() as u8, signal(kind)?)));
        Ok(Self { streams: streams.collect::<Result<_>>()?, caught: None })
    }

    pub(super) async fn next(&mut self) {
        let first = std::future::poll_fn(|context| {
            let ready = self.streams.iter_mut().find_map(|(number, stream)| {
                stream.poll_recv(context).is_ready().then_some(*number)
            });
            ready.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        });
        self.caught = Some(first.await);
    }
}

pub(super) fn check_folders(settings: &Settings) -> Result<()> {
    if let Some(root) = &settings.rootfs {
        let has_bash = ["bin/bash", "usr/bin/bash"].iter().any(|path| root.join(path).exists());
        ensure!(
            has_bash && root.join("usr").is_dir(),
            "--rootfs {} is not the root of a system with bash",
            root.display()
        );
    }
    if let Some(folder) = &settings.keep {
        // Private, since the hosts' files hold secrets unmasked.
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
        ensure!(fs::read_dir(folder)?.next().is_none(), "--keep {} is not empty", folder.display());
    }
    Ok(())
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

/// A wait's `--timeout`, in whole seconds.
pub(super) fn timeout(text: &str) -> Result<u64, String> {
    let seconds = ros_clock::duration::parse(text)?.as_secs();
    (1..=43_200)
        .contains(&seconds)
        .then_some(seconds)
        .ok_or_else(|| "ROS takes a Timeout of 1 to 43200 s (12h)".into())
}
