//! The sandbox: one host's disk, and the bubblewrap command that confines it.

use std::ffi::{CString, OsStr};
use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::io::FdFlags;
use rustix::mount::MountPropagationFlags;
use rustix::thread::{Gid, Uid, UnshareFlags};

use super::commands::real_folders;
use super::image::Image;
use crate::linux::workspace::{make_folder, open_to_all, remove_tree};
use ros_link::layout::{BIN, DISK, HOME, RUN};

/// What a server's root has that scripts rely on. They hold only inside the host's own namespaces.
const CAPABILITIES: [&str; 7] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "KILL", "NET_BIND_SERVICE"];

const ENVIRONMENT: [(&str, &str); 4] = [
    ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("BASH_ENV", "/.ros-mock/prelude.bash"),
    ("LANG", "C.UTF-8"),
    // There is one uid, so tar could not give files to their owners.
    ("TAR_OPTIONS", "--no-same-owner"),
];

/// A host's folder. Its `root` is the host's `/`, and holds all that the host has written.
pub(super) struct Disk {
    path: PathBuf,
    /// The layer of [`super::commands`].
    commands: PathBuf,
}

impl Disk {
    pub(super) fn create(image: &Image, commands: PathBuf) -> io::Result<Self> {
        let disk = Self { path: image.workspace.new_path(), commands };
        make_folder(&disk.plane())?;
        for folder in disk.mount_points(image) {
            make_folder(&folder)?;
        }
        for folder in &image.folders {
            make_folder(&disk.path.join("work").join(folder))?;
        }
        for (name, target) in &image.links {
            symlink(target, disk.root().join(name))?;
        }
        Ok(disk)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn root(&self) -> PathBuf {
        self.path.join("root")
    }

    /// The layer of [`super::named`].
    pub(super) fn named(&self) -> PathBuf {
        self.path.join("named")
    }

    /// Holds the socket on which this host reaches the control plane.
    pub(super) fn plane(&self) -> PathBuf {
        self.path.join("plane")
    }

    /// The sandbox must have ended.
    pub(super) fn remove(&self) {
        // An overlay leaves a folder with mode 000 here, which can be removed but not opened.
        for top in std::fs::read_dir(self.path.join("work")).into_iter().flatten().flatten() {
            let _ = std::fs::remove_dir(top.path().join("work"));
        }
        remove_tree(&self.path);
    }

    fn mount_points(&self, image: &Image) -> Vec<PathBuf> {
        let own = [&HOME[1..], "dev", "proc"].into_iter().chain(image.private_folders());
        image
            .folders
            .iter()
            .map(String::as_str)
            .chain(own)
            .map(|name| self.root().join(name))
            .collect()
    }
}

/// The sandbox of the host on `disk`. The caller adds the program to run.
///
/// With a `gate`, it mounts no layer until the other end of that pipe is closed. A layer must not
/// change once it is part of an overlay.
pub(super) fn command(
    image: &Image,
    disk: &Disk,
    host_name: &str,
    gate: Option<PipeReader>,
) -> io::Result<Command> {
    // Bubblewrap follows links, so one put here by an earlier boot could mount a real folder.
    if let Some(moved) =
        disk.mount_points(image).iter().find(|path| path.canonicalize().ok().as_ref() != Some(path))
    {
        return Err(io::Error::other(format!("{} has been replaced", moved.display())));
    }

    let mut command = Command::new(&image.bwrap);
    // Its own process group, so that Ctrl-C reaches only ros-mock, which stops the hosts in order.
    command.env_clear().envs(ENVIRONMENT).current_dir("/").process_group(0);
    let system = drop_root(&mut command, image)?;
    command.args([
        "--unshare-user",
        "--unshare-pid",
        "--unshare-ipc",
        "--unshare-uts",
        "--unshare-cgroup-try",
    ]);
    command.args((!image.network).then_some("--unshare-net"));
    command.args(["--uid", "0", "--gid", "0", "--as-pid-1", "--die-with-parent", "--new-session"]);
    command.args([
        "--hostname",
        &host_name[..host_name.floor_char_boundary(64)],
        "--cap-drop",
        "ALL",
    ]);
    for capability in CAPABILITIES {
        command.args(["--cap-add", &format!("CAP_{capability}")]);
    }

    let gate = gate.map(|it| pass_on(&mut command, it));
    let mut mount = |how: &str, sources: &[&Path], inside: &str| {
        command
            .arg(how)
            .args(sources)
            .args(Some(OsStr::new(inside)).filter(|path| !path.is_empty()));
    };
    mount("--bind", &[&disk.root()], "/");
    mount("--ro-bind", &[&image.home()], HOME);
    for (name, program) in &image.mounted {
        mount("--ro-bind", &[program], &format!("{BIN}/{name}"));
    }
    mount("--ro-bind", &[&disk.plane()], &format!("{HOME}/plane"));
    mount(
        "--ro-bind-try",
        &[&system.join("etc/alternatives")],
        &format!("{HOME}/etc/alternatives"),
    );
    mount("--ro-bind", &[&disk.root()], DISK);
    mount("--tmpfs", &[], RUN);
    mount("--dev", &[], "/dev");
    mount("--proc", &[], "/proc");
    // Scripts tune these, and would be refused.
    mount("--tmpfs", &[], "/proc/sys/vm");
    mount("--tmpfs", &[], "/proc/sys/fs");
    if image.limitation.is_none() && image.root == Path::new("/") {
        for folder in real_folders(&image.root) {
            mount("--ro-bind", &[&system.join(folder)], &format!("{HOME}/system/{folder}"));
        }
    }
    if let Some(number) = gate {
        // Bubblewrap takes its steps in order, and this one reads the pipe to its end.
        mount("--file", &[Path::new(&number)], &format!("{RUN}/gate"));
    }
    for folder in &image.folders {
        let (real, inside) = (system.join(folder), format!("/{folder}"));
        if image.limitation.is_none() {
            mount("--overlay-src", &[&real], "");
            if let Some(named) = Some(disk.named().join(folder)).filter(|it| it.is_dir()) {
                mount("--overlay-src", &[&named], "");
            }
            mount("--overlay-src", &[&image.layer().join(folder)], "");
            if let Some(commands) = Some(disk.commands.join(folder)).filter(|it| it.is_dir()) {
                mount("--overlay-src", &[&commands], "");
            }
            mount(
                "--overlay",
                &[&disk.root().join(folder), &disk.path.join("work").join(folder)],
                &inside,
            );
        } else {
            mount("--ro-bind", &[&real], &inside);
            mount("--ro-bind", &[&real], &format!("{HOME}/system/{folder}"));
        }
    }
    for folder in real_folders(&image.root).filter(|_| image.limitation.is_some()) {
        mount("--ro-bind", &[&disk.commands.join(folder)], &format!("/{folder}"));
    }
    for folder in image.private_folders() {
        mount("--bind", &[&disk.root().join(folder)], &format!("/{folder}"));
    }
    command.args(["--chdir", "/", "--"]);
    Ok(command)
}

/// Leaves `pipe` open in the command alone, and gives its number there.
fn pass_on(command: &mut Command, pipe: PipeReader) -> String {
    let number = pipe.as_raw_fd().to_string();
    #[expect(unsafe_code)]
    // SAFETY: this is one bare system call.
    unsafe {
        command.pre_exec(move || Ok(rustix::io::fcntl_setfd(&pipe, FdFlags::empty())?));
    }
    number
}

/// Has the command run as the workspace's unprivileged user, and returns the path by which that user reaches
/// the system's root. A `--rootfs` in a private folder is bound to an open one, for the sandbox alone.
fn drop_root(command: &mut Command, image: &Image) -> io::Result<PathBuf> {
    let Some(id) = image.workspace.unprivileged_user else { return Ok(image.root.clone()) };
    if open_to_all(&image.root) {
        command.uid(id).gid(id);
        return Ok(image.root.clone());
    }
    let open = image.workspace.path().join("rootfs");
    let mut binds = Vec::new();
    for folder in &image.folders {
        make_folder(&open.join(folder))?;
        binds.push((c_path(&image.root.join(folder))?, c_path(&open.join(folder))?));
    }
    let (uid, gid) = (Uid::from_raw(id), Gid::from_raw(id));
    #[expect(unsafe_code)]
    // SAFETY: between fork and exec there is one thread, and these are bare system calls.
    unsafe {
        command.pre_exec(move || {
            rustix::thread::unshare_unsafe(UnshareFlags::NEWNS)?;
            rustix::mount::mount_change(
                c"/",
                MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
            )?;
            binds.iter().try_for_each(|(from, to)| rustix::mount::mount_bind(&**from, &**to))?;
            rustix::thread::set_thread_groups(&[])?;
            rustix::thread::set_thread_res_gid(gid, gid, gid)?;
            Ok(rustix::thread::set_thread_res_uid(uid, uid, uid)?)
        });
    }
    Ok(open)
}

fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_encoded_bytes()).map_err(io::Error::other)
}
