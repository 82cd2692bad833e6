//! Process 1 of a simulated host: keeps ros-agent running, serves the clock, and reports to ros-mock.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ros_model::{CommandEvent, HostEvent, JobId};
use rustix::fs::{CWD, FileType, Mode};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixListener;
use tokio::net::unix::pipe;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use super::activity::Activity;
use super::clock::Clock;
use super::idle::{Finding, Watcher};
use super::link::{Boot, FromGuest, IdleReport, ToGuest};
use super::stubs::handover;
use crate::layout::{BIN, CALLS, RUN};
use crate::{cloud_init, first_boot, forward};

/// An agent that exits by itself this often will never run. One that is killed is simply restarted.
const MAX_AGENT_EXITS: u32 = 5;

/// Processes and threads on one host.
const MAX_THREADS: u64 = 2000;

/// What cloud-init and systemd run at each boot after the first.
const AT_BOOT: &str = r#"#!/bin/sh
for file in /var/lib/cloud/scripts/per-boot/*; do if [ -x "$file" ]; then "$file"; fi; done
if [ -x /etc/rc.local ]; then exec /etc/rc.local; fi
"#;

pub(super) fn run() -> Result<ExitCode> {
    runtime()?.block_on(serve())?;
    Ok(ExitCode::SUCCESS)
}

fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Serves the clock and the way to the control plane, on a thread that the watcher can watch.
/// On the watcher's own thread, a sleeper that was not yet accepted would pass for an idle one.
fn start_services(port: Option<u16>, clock: &Arc<Clock>, activity: &Arc<Activity>) -> Result<()> {
    // Never dropped, which inside another runtime would panic.
    let services: &Runtime = Box::leak(Box::new(runtime()?));
    {
        let _inside = services.enter();
        let sleepers = UnixListener::bind(ros_clock::SOCKET)?;
        services.spawn(clock.clone().serve(sleepers, activity.clone()));
        if let Some(port) = port {
            let clients = forward::listen(port).context("cannot listen on loopback")?;
            services.spawn(forward::serve(clients, activity.clone()));
        }
    }
    std::thread::Builder::new().spawn(move || services.block_on(std::future::pending::<()>()))?;
    Ok(())
}

async fn serve() -> Result<()> {
    let stdin = pipe::Receiver::from_owned_fd(std::io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut link = BufReader::new(stdin).lines();
    let Some(first) = link.next_line().await? else { return Ok(()) };
    let boot: Boot = serde_json::from_str(&first)?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    first_boot::prepare(&boot)?;
    spare_the_real_machine();

    let activity = Arc::new(Activity::default());
    let clock = Arc::new(Clock::new(boot.skipped));
    start_services(boot.port, &clock, &activity)?;
    rustix::fs::mknodat(CWD, CALLS, FileType::Fifo, Mode::from_raw_mode(0o666), 0)?;
    let calls = pipe::OpenOptions::new().read_write(true).open_receiver(CALLS)?;
    let mut calls = BufReader::new(calls).split(b'\n');

    let mut child_ended = signal(SignalKind::child())?;
    report(HostEvent::Booted { boot_script: has_boot_scripts().then(|| AT_BOOT.into()) })?;
    let mut children = Children::start(&boot)?;

    let (mut watcher, mut asked, mut told_of_cron) = (Watcher::new(), None, false);
    loop {
        // In this order, so that a look comes only when init itself has nothing left to do.
        tokio::select! {
            biased;
            line = link.next_line() => {
                let Some(line) = line? else { return Ok(()) };
                match serde_json::from_str(&line)? {
                    ToGuest::Skipped(skipped) => clock.set_skipped(skipped),
                    ToGuest::ReportIdle(number) => {
                        asked = Some(number);
                        watcher.look_soon();
                    }
                    ToGuest::Collect(jobs) => jobs.into_iter().try_for_each(|job| send_output(&boot, job))?,
                }
            }
            _ = child_ended.recv() => children.reap(&boot)?,
            line = calls.next_segment() => {
                watcher.count_call();
                parse_call(&line?.unwrap_or_default()).map_or(Ok(()), report)?;
            }
            () = activity.may_be_idle.notified() => watcher.look_soon(),
            () = tokio::time::sleep_until(watcher.next_look.into()), if asked.is_some() => {
                let report = clock.idle_report();
                let finding = watcher.look(report.is_none() || activity.awaits_an_answer());
                if let (Some(report), Some(number)) = (report, asked.take_if(|_| finding != Finding::Busy)) {
                    // Not while it polls, which may take thousands of turns.
                    if !told_of_cron && report.short_sleep.is_none() {
                        told_of_cron = report_cron()?;
                    }
                    let never_idle = if let Finding::NeverIdle(how) = finding { Some(how) } else { None };
                    send(&FromGuest::Idle(number, IdleReport { never_idle, ..report }))?;
                }
            }
        }
    }
}

fn has_boot_scripts() -> bool {
    let per_boot =
        std::fs::read_dir("/var/lib/cloud/scripts/per-boot").into_iter().flatten().flatten();
    let mut files = per_boot.map(|entry| entry.path()).chain(["/etc/rc.local".into()]);
    files.any(|file| file.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0))
}

/// Against accidents, such as a script that starts itself. Everything on the host inherits both.
fn spare_the_real_machine() {
    // Should memory run out, the kernel kills something here rather than the user's own programs.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    // Before Linux 5.14 the limit would count all of the user's processes, on every host and outside.
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    if release.split('.').map_while(|part| part.parse::<u32>().ok()).ge([5, 14]) {
        let most = Some(MAX_THREADS);
        let _ =
            rustix::process::setrlimit(Resource::Nproc, Rlimit { current: most, maximum: most });
    }
}

/// The two processes that init starts.
struct Children {
    agent: Pid,
    agent_exits: u32,
    cloud_init: Option<(Pid, JobId)>,
}

impl Children {
    fn start(boot: &Boot) -> Result<Self> {
        let start = |job: JobId| anyhow::Ok((cloud_init::start(&job, &boot.environment)?, job));
        let cloud_init = boot.user_data_job.clone().map(start).transpose()?;
        Ok(Self { agent: start_agent(boot)?, agent_exits: 0, cloud_init })
    }

    /// Collects every child that has ended, orphans included, and restarts the agent if it is one.
    fn reap(&mut self, boot: &Boot) -> Result<()> {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if let Some((_, job)) = self.cloud_init.take_if(|(its, _)| *its == pid) {
                report(HostEvent::Ended(cloud_init::result(&job)))?;
            } else if pid == self.agent {
                self.agent_exits += u32::from(status.exit_status().is_some_and(|code| code != 0));
                ensure!(self.agent_exits < MAX_AGENT_EXITS, "ros-agent keeps failing");
                self.agent = start_agent(boot)?;
            }
        }
        Ok(())
    }
}

fn agent(subcommand: &str) -> Command {
    let mut command = Command::new(format!("{BIN}/ros-agent"));
    command.arg(subcommand).stdin(Stdio::null());
    command
}

fn start_agent(boot: &Boot) -> Result<Pid> {
    let mut command = agent("daemon");
    command.args(["--config", &format!("{RUN}/agent.toml")]).envs(boot.environment.iter().cloned());
    Ok(Pid::from_child(&command.stdout(Stdio::null()).spawn().context("cannot start ros-agent")?))
}

fn send_output(boot: &Boot, job: JobId) -> Result<()> {
    let log = match boot.user_data_job.as_ref() == Some(&job) {
        true => cloud_init::output(),
        false => agent("logs").arg(&*job).output()?.stdout,
    };
    let tail = &log[log.len().saturating_sub(ros_protocol::OUTPUT_LIMIT)..];
    report(HostEvent::Output(job, String::from_utf8_lossy(tail).into_owned()))
}

/// Says whether cron holds any handle.
fn report_cron() -> Result<bool> {
    let signatures = handover::signatures_in_cron();
    for signature in signatures.iter().cloned() {
        let event = CommandEvent::HandedOver { stub: "crontab".into(), signature };
        report(HostEvent::Command(JobId::default(), event))?;
    }
    Ok(!signatures.is_empty())
}

fn parse_call(line: &[u8]) -> Option<HostEvent> {
    let line = String::from_utf8_lossy(line);
    let mut fields = line.splitn(3, '\t');
    let (kind, job) = (fields.next()?, JobId::new(fields.next()?));
    let text: String = fields.next()?.chars().take(2000).collect();
    let event = match kind {
        "stubbed" => CommandEvent::Stubbed(text),
        "failed" => CommandEvent::Failed(text),
        "unfetched" => CommandEvent::Unfetched(text),
        "handed-over" => {
            let (stub, signature) = text.split_once(' ')?;
            CommandEvent::HandedOver { stub: stub.into(), signature: signature.into() }
        }
        "reboot" | "poweroff" => return Some(HostEvent::Halted { reboot: kind == "reboot" }),
        _ => return None,
    };
    Some(HostEvent::Command(job, event))
}

fn report(event: HostEvent) -> Result<()> {
    send(&FromGuest::Event(event))
}

fn send(message: &FromGuest) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(message)?)?)
}
