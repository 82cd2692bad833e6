//! The life of one host's sandbox: its boots, what it reports, and its end.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::process::{ChildStdin, Command};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use super::bwrap::{self, Disk};
use super::facts::{self, Uplink};
use super::image::Image;
use super::named;
use super::workspace::remove_tree;
use crate::plane::{HostRef, Plane};
use crate::stack::Power;
use crate::{http, ids};
use ros_guest::layout::{BIN, INIT_FLAG};
use ros_guest::link::{FromGuest, ToGuest};
use ros_model::{CommandEvent, HostEvent, JobId};

/// Room for a job's output, with every byte escaped.
const MAX_LINE: usize = 8 * ros_protocol::OUTPUT_LIMIT;

/// How long a host that has been told to stop may take to hand in its logs.
const STOP_GRACE: Duration = Duration::from_secs(10);

/// Runs the host until `orders` closes or it powers off, then removes it from its stack's machines.
pub(crate) async fn run(plane: Arc<Plane>, host: HostRef, orders: UnboundedReceiver<ToGuest>) {
    let token = ids::random();
    let outcome = match plane.admit_host(&token, &host) {
        Ok(()) => live(&plane, &host, &token, orders).await,
        Err(error) => Err(error),
    };
    plane.dismiss_host(&token);
    host.live.change(|run, now| {
        run.pace.machines.remove(&host.id);
        if let Err(error) = outcome {
            run.stack.host_broke(&host.id, format!("{error:#}"), now);
        }
    });
}

async fn live(
    plane: &Arc<Plane>,
    host: &HostRef,
    token: &str,
    mut orders: UnboundedReceiver<ToGuest>,
) -> Result<()> {
    let image = plane.simulator.image().await.map_err(|why| anyhow!(why))?;
    // Not named for the host, whose id may be any text from a template.
    let disk = Disk::create(&image, &ids::random()).context("cannot make a host's disk")?;
    if image.shortfall.is_none() {
        named::build(&disk.named(), &image, &named_paths(host))
            .context("cannot make a host's disk")?;
    }
    // Through a descriptor, since a socket's path may be no longer than 108 bytes.
    let folder = File::open(disk.plane())?;
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/socket", folder.as_raw_fd()))?;
    drop(folder);
    image.workspace.hand_over(disk.path())?;
    let _server = AbortOnDropHandle::new(tokio::spawn(http::serve_host(
        listener,
        plane.clone(),
        host.clone(),
    )));

    let mut outcome = Ok(true);
    while let Ok(true) = outcome {
        outcome = boot(plane, &image, &disk, host, token, &mut orders).await;
    }
    let keep = plane
        .simulator
        .settings
        .keep
        .as_ref()
        .map(|folder| folder.join(crate::text::file_name(&host.id)));
    let put_away = tokio::task::spawn_blocking(move || {
        let kept = keep.map_or(Ok(()), |to| keep_files(&disk.root(), &to));
        remove_tree(disk.path());
        kept
    });
    if let Err(error) = put_away.await? {
        host.live.change(|run, now| run.stack.warn(format!("{error:#}"), now));
    }
    outcome.map(drop)
}

/// The template stands in for the commands that the host has yet to be given.
fn named_paths(host: &HostRef) -> BTreeSet<PathBuf> {
    let stack = &host.live.read().stack;
    let mut paths: BTreeSet<_> = named::paths_in(&stack.source.template).collect();
    for script in stack.host_scripts(&host.id) {
        paths.extend(named::paths_in(&script.text()));
    }
    paths
}

/// Runs one boot to its end, and says whether the host is to boot again.
async fn boot(
    plane: &Plane,
    image: &Image,
    disk: &Disk,
    host: &HostRef,
    token: &str,
    orders: &mut UnboundedReceiver<ToGuest>,
) -> Result<bool> {
    if orders.is_closed() {
        return Ok(false);
    }
    let (name, first) = host.live.change(|run, _| {
        // A question put to the last boot will never be answered.
        run.rouse(&host.id);
        let this = &run.stack.hosts[&host.id];
        let uplink = Uplink { port: plane.port, token };
        (
            this.host_name.clone(),
            facts::boot(&run.stack, this, &plane.simulator.settings, &uplink, run.pace.skipped()),
        )
    });
    let mut command = Command::from(bwrap::command(image, disk, &name)?);
    command.args([&format!("{BIN}/ros-mock"), INIT_FLAG]).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start a sandbox")?;
    let (Some(mut input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        bail!("the sandbox has no pipes");
    };
    let complaint = tokio::spawn(last_words(errors));
    let mut reports = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE));
    send(&mut input, &first).await;

    let mut halt = None;
    let asked_to_stop = loop {
        tokio::select! {
            line = reports.next() => {
                let Some(Ok(line)) = line else { break false };
                halt = take_report(plane, host, &line);
                if halt.is_some() {
                    break true;
                }
            }
            order = orders.recv() => match order {
                Some(order) => send(&mut input, &order).await,
                None => break true,
            },
        }
    };

    let unreported = host.live.change(|run, _| {
        run.rouse(&host.id);
        let scripts = run.stack.host_scripts(&host.id).filter(|script| script.started.is_some());
        let silent =
            scripts.filter(|script| script.ending.as_ref().is_none_or(|it| it.exit_code.is_none()));
        silent.map(|script| JobId::new(&script.job)).collect()
    });
    let wind_down = async {
        send(&mut input, &ToGuest::Collect(unreported)).await;
        drop(input);
        while let Some(Ok(line)) = reports.next().await {
            take_report(plane, host, &line);
        }
        child.wait().await
    };
    if tokio::time::timeout(STOP_GRACE, wind_down).await.is_err() {
        child.kill().await?;
    }
    ensure!(asked_to_stop, "the sandbox of {} ended: {}", host.id, complaint.await?);
    let Some(reboot) = halt else { return Ok(false) };
    Ok(host.live.change(|run, now| {
        run.stack.host_halted(&host.id, reboot, now);
        run.stack.hosts[&host.id].power == Power::On
    }))
}

/// Acts on one line from the host's init. If it asks to halt, returns whether that is to reboot.
fn take_report(plane: &Plane, host: &HostRef, line: &str) -> Option<bool> {
    // A script can write to init's stdout too, so a line that makes no sense is no cause to stop.
    let report = serde_json::from_str(line).ok()?;
    host.live.change(|run, now| {
        match report {
            FromGuest::Event(HostEvent::Halted { reboot }) => return Some(reboot),
            FromGuest::Event(HostEvent::Booted { boot_script }) => {
                run.stack.host_booted(&host.id, boot_script, now)
            }
            FromGuest::Event(HostEvent::Command(_, CommandEvent::Unfetched(_)))
                if plane.simulator.settings.preinstalled => {}
            FromGuest::Event(HostEvent::Command(job, event)) => {
                run.stack.called(&host.id, &job, event)
            }
            FromGuest::Event(HostEvent::Output(job, text)) => {
                run.stack.task_output(&host.id, &job, text)
            }
            FromGuest::Event(HostEvent::Ended(result)) => {
                _ = run.stack.task_ended(&host.id, result, now)
            }
            FromGuest::Event(_) => {}
            FromGuest::Idle(number, rest) => {
                run.pace.machines.get_mut(&host.id)?.settled(number, rest, now)
            }
        }
        None
    })
}

/// A host that has gone shows that by closing its output, so a failed write needs no handling.
async fn send(input: &mut ChildStdin, message: &impl Serialize) {
    if let Ok(line) = serde_json::to_string(message) {
        let _ = input.write_all((line + "\n").as_bytes()).await;
    }
}

/// The last lines of a stream, in constant memory.
async fn last_words(mut stream: impl AsyncRead + Unpin) -> String {
    let mut tail = Vec::with_capacity(2048);
    while stream.read_buf(&mut tail).await.is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(1024));
    }
    crate::text::last_lines(&String::from_utf8_lossy(&tail), 3).join("; ")
}

/// `mv`, because the two may be on different file systems.
fn keep_files(root: &Path, to: &Path) -> Result<()> {
    let output = std::process::Command::new("mv").arg("-T").arg("--").args([root, to]).output()?;
    ensure!(
        output.status.success(),
        "cannot keep a host's files: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
