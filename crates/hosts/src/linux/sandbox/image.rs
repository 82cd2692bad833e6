//! What all hosts share: the system's folders, the layers over them, and our own programs.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rustix::fs::StatVfsMountFlags;

use super::commands::{self, Commands};
use super::filling::Filling;
use super::layer;
use crate::linux::workspace::{Workspace, make_folder, open_to_all, remove_tree};
use crate::linux::{inherited, programs};
use crate::settings::Settings;
use ros_guest::SHELL_FILES;
use ros_guest::catalog;
use ros_model::HostSpec;

/// All that a host sees of this machine. Its /etc, /var and /opt may hold secrets, so they stay out.
const SYSTEM: [&str; 7] = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32"];
/// What a root given with `--rootfs` adds.
const DISTRIBUTION: [&str; 3] = ["etc", "var", "opt"];

const CERTIFICATES: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

pub(super) const HOW_TO_GET_ONE: &str = "Simulated hosts need Linux, bubblewrap (apt-get install bubblewrap, or dnf \
    install bubblewrap) and user namespaces. On Ubuntu 24.04, allow those with `sudo sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0`; in a container, its seccomp profile must allow them";

const LAYER: &str = "layer";
const LOCAL: &str = "usr/local";

/// A layer of [`super::commands`].
#[derive(Clone)]
pub(super) struct CommandsLayer {
    pub path: PathBuf,
    pub filling: Filling,
}

pub(super) struct Image {
    pub workspace: Arc<Workspace>,
    pub bwrap: PathBuf,
    /// `/`, or the folder of `--rootfs`.
    pub root: PathBuf,
    /// The top folders taken from `root`, and those that are links there, with their targets.
    pub folders: Vec<String>,
    pub links: Vec<(String, PathBuf)>,
    pub network: bool,
    /// Those of our programs that are mounted in each host and not copied, each with its name.
    pub mounted: Vec<(&'static str, PathBuf)>,
    /// What differs, where overlays cannot be had.
    pub limitation: Option<String>,
    /// That of the shared layer, which only overlays need.
    pub filling: Option<Filling>,
    has_started: AtomicBool,
    /// The layer of commands for each public image so far, and for all custom ones.
    commands: Mutex<HashMap<(Option<ros_shell::images::Image>, bool), CommandsLayer>>,
}

impl Image {
    /// `no_overlays` is why they cannot be had.
    pub(super) fn prepare(settings: &Settings, no_overlays: Option<String>) -> Result<Self> {
        let Ok(bwrap) = which::which("bwrap") else {
            bail!("there is no sandbox: bwrap is not on PATH. {HOW_TO_GET_ONE}");
        };
        crate::descriptors::raise_descriptor_limit();
        inherited::withhold_inherited();
        let root = settings.rootfs.as_deref().unwrap_or(Path::new("/")).canonicalize()?;
        for needed in
            ["bash", "curl"].into_iter().take(if settings.rootfs.is_some() { 1 } else { 2 })
        {
            ensure!(
                commands::find(&root, needed).is_some(),
                "simulated hosts need {needed} in {}",
                root.join("usr/bin").display()
            );
        }
        let extra = match (&settings.rootfs, &no_overlays) {
            (Some(_), None) => &DISTRIBUTION[..],
            _ => &[],
        };
        let (mut folders, mut links) = (Vec::new(), Vec::new());
        for name in SYSTEM.iter().chain(extra).map(|name| name.to_string()) {
            match fs::read_link(root.join(&name)) {
                Ok(target) => links.push((name, target)),
                Err(_) if root.join(&name).is_dir() => folders.push(name),
                Err(_) => {}
            }
        }

        let workspace = Arc::new(Workspace::for_sandboxes()?);
        let shared =
            no_overlays.is_none().then(|| start_the_layer(&workspace, &root, &folders, settings));
        let filling = shared.transpose().with_context(|| workspace.complaint())?;
        let can_be_reached = |program: &Path| {
            let is_public =
                fs::metadata(program).is_ok_and(|it| it.permissions().mode() & 0o005 == 0o005);
            let may_run = rustix::fs::statvfs(program)
                .is_ok_and(|it| !it.f_flag.contains(StatVfsMountFlags::NOEXEC));
            may_run
                && (workspace.unprivileged_user.is_none()
                    || is_public && program.parent().is_some_and(open_to_all))
        };
        let ours = programs::ours()?.into_iter();
        let ours = ours.filter_map(|(name, it)| Some((name, it.canonicalize().ok()?)));
        let mounted = ours.filter(|(_, it)| can_be_reached(it)).collect();
        let image = Self {
            mounted,
            workspace,
            bwrap,
            root,
            folders,
            links,
            network: settings.network,
            limitation: no_overlays.map(|why| format!(
                "overlays are not available ({why}), so on the hosts /usr is read-only except for /usr/local \
                 and systemd's units, and a --rootfs gives only its programs and libraries. bubblewrap 0.11 or later has overlays"
            )),
            filling,
            has_started: AtomicBool::new(false),
            commands: Default::default(),
        };
        image.fill_home(settings).with_context(|| image.workspace.complaint())?;
        Ok(image)
    }

    pub(super) fn note_start(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    /// Whether any sandbox has come up on it.
    pub(super) fn has_started(&self) -> bool {
        self.has_started.load(Ordering::Relaxed)
    }

    /// What a host sees as /.ros-mock.
    pub(super) fn home(&self) -> PathBuf {
        self.workspace.path().join("home")
    }

    pub(super) fn layer(&self) -> PathBuf {
        self.workspace.path().join(LAYER)
    }

    /// The system's folders in whose place each host has an empty one of its own.
    pub(super) fn private_folders(&self) -> impl Iterator<Item = &str> {
        let folders: &[_] = match &self.limitation {
            // Where scripts write most.
            Some(_) => &[LOCAL, "usr/lib/systemd/system"],
            // What the user has installed by hand is no part of a fresh server.
            None if self.root == Path::new("/") => &[LOCAL],
            None => &[],
        };
        folders.iter().copied().filter(|folder| self.root.join(folder).is_dir())
    }

    /// The layer that holds the commands of `host`. At first it has only its folders.
    pub(super) fn commands(
        &self,
        host: &HostSpec,
        settings: &Settings,
    ) -> std::io::Result<CommandsLayer> {
        let installs = host.texts.iter().any(|it| ros_shell::images::may_install_a_package(it));
        let image = (host.image().filter(|_| settings.rootfs.is_none()), installs);
        let mut built = self.commands.lock();
        if !built.contains_key(&image) {
            let path = self.workspace.path().join(format!("commands-{}", built.len()));
            commands::real_folders(&self.root).try_for_each(|it| make_folder(&path.join(it)))?;
            let commands = Commands {
                layer: path.clone(),
                root: self.root.clone(),
                settings: settings.clone(),
                has_overlays: self.limitation.is_none(),
            };
            let filling = Filling::start(&self.workspace, move || commands.fill(image));
            built.insert(image, CommandsLayer { path, filling });
        }
        Ok(built[&image].clone())
    }

    /// On two threads, because the user waits for this.
    pub(super) fn remove(&self) {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _ = layer::remove_folders(rustix::fs::CWD, self.layer().as_path());
                [self.layer(), self.home()].iter().for_each(|it| remove_tree(it));
            });
            self.commands.lock().values().for_each(|it| remove_tree(&it.path));
        });
        self.workspace.remove();
    }

    fn fill_home(&self, settings: &Settings) -> Result<()> {
        let home = self.home();
        for folder in ["bin", "real", "run", "plane", "disk", "downloads", "etc/alternatives"] {
            make_folder(&home.join(folder))?;
        }
        for folder in &self.folders {
            make_folder(&home.join("system").join(folder))?;
        }
        for folder in commands::real_folders(&self.root) {
            make_folder(&home.join("system").join(folder))?;
        }
        for (name, target) in &self.links {
            std::os::unix::fs::symlink(target, home.join("system").join(name))?;
        }
        for (name, text) in SHELL_FILES {
            fs::write(home.join(name), text)?;
            fs::set_permissions(home.join(name), fs::Permissions::from_mode(0o644))?;
        }

        for (name, file) in settings.given_files() {
            share(file, &home.join("downloads").join(name))?;
        }

        for (name, _) in &self.mounted {
            fs::write(home.join("bin").join(name), "")?;
        }
        for (name, program) in programs::ours()? {
            share(&program, &home.join("bin").join(name))?;
        }

        for name in catalog::WRAPPED.into_iter().chain(settings.overridden_names()) {
            let (Some(program), link) =
                (commands::find(&self.root, name), home.join("real").join(name))
            else {
                continue;
            };
            // A host has this machine's commands in our own folder too, where no script can change them.
            match commands::kept_apart(&program).filter(|_| self.root == Path::new("/")) {
                Some(_) if link.is_symlink() => {}
                Some(target) => std::os::unix::fs::symlink(target, link)?,
                None => share(&program, &link)?,
            }
        }

        let mut settings_files = vec![(self.root.join("etc/ld.so.cache"), "ld.so.cache")];
        if self.network {
            settings_files.extend(CERTIFICATES.map(|path| (path.into(), "ca-certificates.crt")));
        }
        for (from, name) in settings_files.into_iter().filter(|(from, _)| from.is_file()) {
            share(&from, &home.join("etc").join(name))?;
        }
        Ok(())
    }
}

/// The top folders are there at once, because bubblewrap looks for them as it starts.
fn start_the_layer(
    workspace: &Arc<Workspace>,
    root: &Path,
    tops: &[String],
    settings: &Settings,
) -> std::io::Result<Filling> {
    let (path, root, tops) = (workspace.path().join(LAYER), root.to_owned(), tops.to_vec());
    tops.iter().try_for_each(|top| make_folder(&path.join(top)))?;
    let hidden = commands::COMMAND_FOLDERS.iter().chain([&LOCAL]);
    let hidden =
        Vec::from_iter(hidden.filter(|_| settings.rootfs.is_none()).map(|it| root.join(it)));
    Ok(Filling::start(workspace, move || layer::fill(&path, &root, &tops, &hidden)))
}

/// Puts a file where any user can read and run it; the original may lie in a private folder.
fn share(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        return Ok(());
    }
    let from = from.canonicalize()?;
    let public = fs::metadata(&from)?.permissions().mode() & 0o6005 == 0o005;
    // A link would change the link count and times of a system file, so only our own are linked.
    if !(public
        && to.parent().is_some_and(|it| it.ends_with("bin"))
        && fs::hard_link(&from, to).is_ok())
    {
        fs::copy(&from, to).with_context(|| format!("cannot copy {}", from.display()))?;
        fs::set_permissions(to, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}
