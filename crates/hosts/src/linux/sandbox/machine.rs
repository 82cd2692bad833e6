//! The life of one host's sandbox: its boots, what it reports, and its end.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::StreamExt;
use futures_util::future::join_all;
use ros_link::layout::{BIN, INIT_FLAG};
use ros_link::link::{FromGuest, ToGuest};
use ros_model::{CommandEvent, HostEvent, HostSpec, text};
use tokio::net::UnixListener;
use tokio::process::{Child, Command};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use super::bwrap::{self, Disk};
use super::filling::Filling;
use super::image::Image;
use super::{boot, named};
use crate::interface::{Owner, Uplink};
use crate::linux::pipes::{MAX_LINE, last_words, send};
use crate::linux::workspace::keep_files;
use crate::settings::Settings;

/// How long a host that has been told to stop may take to hand in its logs.
const STOP_GRACE: Duration = Duration::from_secs(10);

/// Each removal takes a thread. The stacks of hundreds of those would pass a limit on our memory.
static PUTTING_AWAY: Semaphore = Semaphore::const_new(8);

/// No stock image holds these.
const OUR_PROGRAMS: [&str; 2] = ["ros-notify", "ros-agent"];

/// No sandbox has come up on this image, with this complaint.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct NotStarted(pub String);

struct Machine<'a> {
    image: &'a Image,
    settings: &'a Settings,
    disk: Disk,
    /// That of the layer of commands.
    filling: Filling,
    owner: &'a dyn Owner,
    commands: &'a mut UnboundedReceiver<ToGuest>,
    /// Those of our programs that a real host would have by now.
    installed: BTreeSet<&'static str>,
}

/// Runs the host until `commands` closes or it powers off.
pub(super) async fn run(
    image: &Image,
    settings: &Settings,
    owner: &Arc<dyn Owner>,
    commands: &mut UnboundedReceiver<ToGuest>,
) -> Result<()> {
    let Some((first, _)) = owner.next_boot() else { return Ok(()) };
    let layer = image.commands(&first, settings).with_context(|| image.workspace.complaint())?;
    let disk = make_disk(image, &first, layer.path, &settings.supplied_paths());
    let (disk, listener) = disk.with_context(|| image.workspace.complaint())?;
    let _server = AbortOnDropHandle::new(tokio::spawn(owner.clone().serve(listener)));
    let installed = OUR_PROGRAMS.into_iter().filter(|_| settings.preinstalled).collect();
    let mut machine = Machine {
        image,
        settings,
        disk,
        filling: layer.filling,
        owner: &**owner,
        commands,
        installed,
    };

    let mut outcome = Ok(());
    while outcome.is_ok()
        && !machine.commands.is_closed()
        && let Some((spec, uplink)) = machine.owner.next_boot()
    {
        outcome = machine.boot(&spec, &uplink).await;
    }
    let Machine { disk, .. } = machine;
    let keep = settings
        .keep
        .as_ref()
        .filter(|_| image.has_started())
        .map(|folder| folder.join(text::file_name(&first.server.id)));
    let turn = PUTTING_AWAY.acquire().await?;
    let (tell, kept) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let _ = tell.send(keep.map_or(Ok(()), |to| keep_files(&disk.root(), &to)));
        // Nobody need wait for this. If the run ends first, the whole workspace is removed beside it.
        disk.remove();
        drop(turn);
    });
    if let Err(error) = kept.await? {
        owner.report(HostEvent::Warning(format!("{error:#}")));
    }
    outcome
}

/// With the socket on which the host reaches the control plane.
fn make_disk(
    image: &Image,
    host: &HostSpec,
    commands: PathBuf,
    supplied: &[String],
) -> std::io::Result<(Disk, UnixListener)> {
    let disk = Disk::create(image, commands)?;
    if image.limitation.is_none() {
        let paths = host.texts.iter().chain(supplied).flat_map(|text| named::paths_in(text));
        named::build(&disk.named(), image, &paths.collect())?;
    }
    // Through a descriptor, since a socket's path may be no longer than 108 bytes.
    let folder = File::open(disk.plane())?;
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/socket", folder.as_raw_fd()))?;
    image.workspace.hand_over(disk.path())?;
    Ok((disk, listener))
}

impl Machine<'_> {
    /// Starts the sandbox, and returns once its layers are whole.
    async fn start(&self, spec: &HostSpec) -> Result<Child> {
        let fillings = || self.image.filling.iter().chain([&self.filling]);
        let is_filled = fillings().all(Filling::has_ended);
        let (gate, holder) = (!is_filled).then(std::io::pipe).transpose()?.unzip();
        let mut command =
            Command::from(bwrap::command(self.image, &self.disk, &spec.server.host_name, gate)?);
        command.args([&format!("{BIN}/ros-mock"), INIT_FLAG]).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|it| self.failure(spec, format!("{}: {it}", self.image.bwrap.display())))?;
        let outcomes = join_all(fillings().map(Filling::end)).await;
        drop(holder);
        let Some(error) = outcomes.into_iter().find_map(Result::err) else { return Ok(child) };
        // Bubblewrap leaves a process behind if it is killed as it starts. With no input, init ends at once.
        child.wait().await?;
        match error.kind() {
            ErrorKind::Unsupported => Err(NotStarted(error.to_string()).into()),
            _ => Err(error).context(self.image.workspace.complaint()),
        }
    }

    /// Runs one boot to its end.
    async fn boot(&mut self, spec: &HostSpec, uplink: &Uplink) -> Result<()> {
        let mut child = self.start(spec).await?;
        let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("the sandbox has no pipes");
        };
        let complaint = tokio::spawn(last_words(errors));
        let mut reports = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE));
        send(&mut input, &boot::message(spec, uplink, self.settings)).await;

        let mut halt = None;
        let asked_to_stop = loop {
            tokio::select! {
                line = reports.next() => {
                    let Some(Ok(line)) = line else { break false };
                    self.image.note_start();
                    if matches!(serde_json::from_str(&line), Ok(FromGuest::Flush)) {
                        send(&mut input, &ToGuest::Flushed).await;
                    }
                    halt = self.take_report(&line);
                    if halt.is_some() {
                        break true;
                    }
                }
                command = self.commands.recv() => match command {
                    Some(command) => send(&mut input, &command).await,
                    None => break true,
                },
            }
        };

        let wind_down = async {
            send(&mut input, &ToGuest::Collect(self.owner.shutting_down())).await;
            drop(input);
            while let Some(Ok(line)) = reports.next().await {
                self.take_report(&line);
            }
            child.wait().await
        };
        if tokio::time::timeout(STOP_GRACE, wind_down).await.is_err() {
            child.kill().await?;
        }
        if !asked_to_stop {
            return Err(self.failure(spec, complaint.await?));
        }
        halt.into_iter().for_each(|halt| self.owner.report(halt));
        Ok(())
    }

    fn failure(&self, spec: &HostSpec, complaint: String) -> anyhow::Error {
        match self.image.has_started() {
            true => anyhow!("the sandbox of {} ended: {complaint}", spec.server.id),
            false => NotStarted(complaint).into(),
        }
    }

    /// Passes on one line from the host's init. A halt is given back instead: it has yet to happen.
    fn take_report(&mut self, line: &str) -> Option<HostEvent> {
        // A script can write to init's stdout too, so a line that makes no sense is no cause to stop.
        match serde_json::from_str(line).ok()? {
            FromGuest::Flush => {}
            FromGuest::Idle(number, report) => self.owner.report_idle(number, report),
            FromGuest::Event(halt @ HostEvent::Halted { .. }) => return Some(halt),
            FromGuest::Event(HostEvent::Command(_, CommandEvent::Unfetched(program)))
                if self.installed.contains(program.as_str()) => {}
            FromGuest::Event(event) => {
                // A download or a package manager that is asked for a program would install it.
                if let HostEvent::Command(_, CommandEvent::Stubbed(command)) = &event {
                    self.installed
                        .extend(OUR_PROGRAMS.into_iter().filter(|it| command.contains(it)));
                }
                self.owner.report(event);
            }
        }
        None
    }
}
