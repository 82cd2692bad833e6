//! The life of one virtual machine. One QEMU lasts through all its boots, but that for its image's script.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::StreamExt;
use parking_lot::Mutex;
use ros_link::link::{FromVm, IdleReport, ToGuest, ToVm};
use ros_model::{HostEvent, HostSpec, Server, text};
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::net::UnixListener;
use tokio::process::{Child, Command};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::console::Console;
use super::link::Link;
use super::network::Networks;
use super::qemu::{KEPT, Qemu, RELAY, SEED, socket};
use super::{room, seed, services};
use crate::interface::{Owner, Uplink};
use crate::linux::metadata::metadata;
use crate::linux::pipes::{MAX_LINE, last_words};
use crate::linux::workspace::{Workspace, keep_files, remove_tree};
use crate::settings::Settings;
use crate::vm_settings::VmImage;

const BOOT_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a host that is to stop may take to hand in its last lines, and to write its disks.
const FLUSH_GRACE: Duration = Duration::from_secs(1);
const SYNC_GRACE: Duration = Duration::from_secs(30);

/// What all virtual machines share.
pub(super) struct Site {
    pub workspace: Workspace,
    qemu: Qemu,
    networks: Networks,
    /// Before any was started.
    free_mib: u64,
    running: Mutex<Vec<Running>>,
    has_warned: AtomicBool,
}

#[derive(Clone)]
pub(super) struct Running {
    pub server: Server,
    pub link: Arc<Link>,
    pub shell_socket: PathBuf,
}

/// A host's own.
struct Folder {
    path: PathBuf,
    handle: File,
}

struct Machine<'a> {
    site: &'a Site,
    settings: &'a Settings,
    owner: Arc<dyn Owner>,
    host: HostSpec,
    image: &'a VmImage,
    folder: Folder,
    link: Arc<Link>,
    console: Console,
}

impl Site {
    pub(super) fn prepare(settings: &Settings) -> Result<Self> {
        Ok(Self {
            qemu: Qemu::find(settings)?,
            workspace: Workspace::for_vms()?,
            networks: Networks::default(),
            free_mib: room::free_mib(),
            running: Mutex::default(),
            has_warned: AtomicBool::new(false),
        })
    }

    pub(super) fn running(&self) -> Vec<Running> {
        self.running.lock().clone()
    }
}

impl Folder {
    fn create(site: &Site) -> std::io::Result<Self> {
        let path = site.workspace.new_path();
        fs::create_dir_all(path.join(KEPT))?;
        std::os::unix::fs::symlink(std::env::current_exe()?, path.join(RELAY))?;
        Ok(Self { handle: File::open(&path)?, path })
    }

    /// Through a descriptor, since a socket's path may be no longer than 108 bytes.
    fn socket(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}", self.handle.as_raw_fd()).into()
    }

    fn listen(&self, name: &str) -> std::io::Result<UnixListener> {
        // An earlier QEMU may have had one.
        let _ = fs::remove_file(self.socket(name));
        UnixListener::bind(self.socket(name))
    }
}

/// Runs the host until `commands` closes or it powers off.
pub(super) async fn run(
    site: &Site,
    settings: &Settings,
    owner: Arc<dyn Owner>,
    commands: UnboundedReceiver<ToGuest>,
) -> Result<()> {
    let Some((host, uplink)) = owner.next_boot() else { return Ok(()) };
    let (server, label) = (host.server.clone(), host.server.label());
    let image = settings.vm.image_for(&server.image).with_context(|| {
        format!("{label} has the ImageId {}, and no --vm is for that", server.image)
    })?;
    room::fit(settings, site.running.lock().len() + 1, site.free_mib)?;
    if let Some(why) =
        site.qemu.emulates.as_ref().filter(|_| !site.has_warned.swap(true, Ordering::Relaxed))
    {
        owner.report(HostEvent::Warning(format!(
            "there is no hardware acceleration ({why}), so hosts are about ten times slower than servers"
        )));
    }
    owner.report(HostEvent::PoweredOn { is_offline: !settings.network });
    let (folder, link) = (Folder::create(site)?, Arc::new(Link::default()));
    let shell_socket = folder.socket(socket::SHELL);
    site.running.lock().push(Running { server: server.clone(), link: link.clone(), shell_socket });
    let mut machine =
        Machine { site, settings, owner, host, image, folder, link, console: Console::default() };
    let outcome = machine.run(uplink, commands).await;
    site.running.lock().retain(|it| !Arc::ptr_eq(&it.link, &machine.link));

    let (path, console) = (machine.folder.path, machine.console.text());
    let keep = settings.keep.as_ref().map(|folder| folder.join(text::file_name(&server.id)));
    let put_away = tokio::task::spawn_blocking(move || {
        let kept = keep.map_or(Ok(()), |to| {
            fs::write(path.join(KEPT).join("console.log"), console)?;
            keep_files(&path.join(KEPT), &to)
        });
        remove_tree(&path);
        kept
    });
    if let Err(error) = put_away.await? {
        machine.owner.report(HostEvent::Warning(format!("{error:#}")));
    }
    outcome.with_context(|| label)
}

impl Machine<'_> {
    async fn run(
        &mut self,
        mut uplink: Uplink,
        mut commands: UnboundedReceiver<ToGuest>,
    ) -> Result<()> {
        self.site
            .qemu
            .make_disks(&self.folder.path, self.image, &self.host, self.settings)
            .context("cannot make its disks")?;
        loop {
            seed::write(&self.folder.path.join(SEED), &self.host, &uplink, self.settings)
                .context("cannot make its seed")?;
            let (mut services, has_booted) = self.start_services()?;
            let restarts = self.run_qemu(has_booted, &mut commands).await?;
            let Some(next) = restarts.then(|| self.owner.next_boot()).flatten() else {
                return Ok(());
            };
            services.shutdown().await;
            (self.host, uplink) = next;
        }
    }

    /// Says whether it is to start again, with another seed.
    async fn run_qemu(
        &mut self,
        mut has_booted: watch::Receiver<bool>,
        commands: &mut UnboundedReceiver<ToGuest>,
    ) -> Result<bool> {
        let Self { site, settings, folder, host, .. } = &*self;
        let mut command = Command::from(site.qemu.command(&folder.path, host, settings));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut qemu = command.spawn().context("cannot start QEMU")?;
        let (Some(mut output), Some(errors)) = (qemu.stdout.take(), qemu.stderr.take()) else {
            bail!("QEMU has no pipes");
        };
        let complaint = tokio::spawn(last_words(errors));

        let patience = settings.vm.boot_timeout.unwrap_or(BOOT_TIMEOUT);
        let late = format!(
            "started no cloud-init in {} s. --boot-timeout waits longer",
            patience.as_secs()
        );
        let (mut give_up, mut buffer) = ((Instant::now() + patience, &*late), [0; 4096]);
        loop {
            let is_up = *has_booted.borrow();
            tokio::select! {
                read = output.read(&mut buffer) => match read {
                    Ok(0) | Err(_) => break,
                    Ok(length) => {
                        let sign = self.console.add(&buffer[..length]);
                        give_up = sign.map_or(give_up, |(wait, what)| give_up.min((Instant::now() + wait, what)));
                    }
                },
                _ = has_booted.changed(), if !is_up => {}
                () = tokio::time::sleep_until(give_up.0), if !is_up => {
                    qemu.kill().await?;
                    return Err(self.bad_image(give_up.1));
                }
                command = commands.recv() => match command {
                    // Its time is real, so nothing rests on the answer.
                    Some(ToGuest::ReportIdle(number)) => self.owner.report_idle(number, IdleReport::default()),
                    Some(ToGuest::Restart) => return self.stop(qemu, true).await.map(|()| true),
                    Some(_) => {}
                    None => return self.stop(qemu, self.settings.keep.is_some()).await.map(|()| false),
                },
            }
        }
        match qemu.wait().await? {
            status if !status.success() => bail!("QEMU ended ({status}): {}", complaint.await?),
            _ if !*has_booted.borrow() => Err(self.bad_image("powered off as it booted")),
            _ => {
                self.owner.report(HostEvent::Halted { reboot: false });
                Ok(false)
            }
        }
    }

    /// They last as long as the set.
    fn start_services(&self) -> Result<(JoinSet<()>, watch::Receiver<bool>)> {
        const INNER_PLANE: &str = "inner-plane";
        let (folder, mut services) = (&self.folder, JoinSet::new());
        let ports = (folder.listen(socket::CARD)?, folder.listen(socket::GATEWAY)?);
        let frames =
            self.site.networks.join(&self.host, self.settings, self.owner.clone(), ports)?;
        // It fails only when QEMU ends, which is seen otherwise.
        services.spawn(async { _ = frames.await });
        services.spawn(self.owner.clone().serve(folder.listen(INNER_PLANE)?));
        let plane = folder.listen(socket::PLANE)?;
        services.spawn(services::serve_plane(plane, folder.socket(INNER_PLANE), self.link.clone()));
        let answers = metadata(&self.host).collect();
        services.spawn(services::serve_metadata(folder.listen(socket::METADATA)?, answers));
        let (booted, has_booted) = watch::channel(false);
        services.spawn(listen(
            folder.listen(socket::LINK)?,
            self.link.clone(),
            self.owner.clone(),
            booted,
        ));
        Ok((services, has_booted))
    }

    async fn stop(&self, mut qemu: Child, keeps_its_disk: bool) -> Result<()> {
        if !keeps_its_disk {
            self.link.ask(ToVm::Flush, FLUSH_GRACE).await;
        } else if let Some(pid) = qemu.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            self.link.ask(ToVm::Sync, SYNC_GRACE).await;
            // So that it writes out the tables of the system disk.
            rustix::process::kill_process(pid, Signal::TERM)?;
            if tokio::time::timeout(SYNC_GRACE, qemu.wait()).await.is_ok() {
                return Ok(());
            }
        }
        Ok(qemu.kill().await?)
    }

    fn bad_image(&self, what: &str) -> anyhow::Error {
        anyhow!("the image {} {what}. {}", self.image.path.display(), self.console.ending())
    }
}

/// Passes on what the host's reporter says.
async fn listen(
    port: UnixListener,
    link: Arc<Link>,
    owner: Arc<dyn Owner>,
    booted: watch::Sender<bool>,
) {
    if let Ok((stream, _)) = port.accept().await {
        let (reader, writer) = stream.into_split();
        let mut writer = Some(writer);
        let mut lines = FramedRead::new(
            reader,
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE),
        );
        while let Some(Ok(line)) = lines.next().await {
            match serde_json::from_slice(&line) {
                Ok(FromVm::Event(event @ HostEvent::Booted { .. })) => {
                    match writer.take() {
                        Some(writer) => link.open(writer).await,
                        None => owner.report(HostEvent::Halted { reboot: true }),
                    }
                    booted.send_replace(true);
                    owner.report(event);
                }
                Ok(FromVm::Event(event)) => owner.report(event),
                Ok(FromVm::Done(number)) => link.done.send_modify(|done| *done = number.max(*done)),
                Ok(FromVm::ShellEnded) => link.shell_ended.notify_one(),
                // A reboot can cut a line short.
                Err(_) => {}
            }
        }
    }
    // `booted` must outlast QEMU, or whoever waits for it would wake without end.
    std::future::pending().await
}
