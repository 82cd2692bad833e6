//! The temporary folder that holds the image and the hosts' disks, and the user who owns them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::fs::{StatVfs, StatVfsMountFlags, XattrFlags};
use walkdir::WalkDir;

const PREFIX: &str = "ros-mock-hosts-";
/// Exists once the folder is locked, so that an unlocked folder with it was left by a killed process.
const IN_USE: &str = "in-use";

/// The better place, because unmounting an overlay flushes the whole file system below it. On a disk
/// that a build has just written to, that takes seconds.
const MEMORY: &str = "/dev/shm";

/// The id of the user and group `nobody`.
const NOBODY: u32 = 65_534;

pub(crate) struct Workspace {
    path: PathBuf,
    /// Whom sandboxes run as, where that is not us.
    ///
    /// A sandbox's root is its starter in disguise. Were that the real root, a script would own the
    /// real /dev/null and the kernel settings in /proc, whatever capabilities it lacked.
    pub unprivileged_user: Option<u32>,
    _lock: File,
}

impl Workspace {
    pub(crate) fn for_sandboxes() -> Result<Self> {
        let unprivileged_user = rustix::process::geteuid().is_root().then_some(NOBODY);
        let wanted = match std::env::var_os("TMPDIR") {
            None if memory_will_do() => MEMORY.into(),
            _ => std::env::temp_dir(),
        };
        let is_reachable = unprivileged_user.is_none() || open_to_all(&wanted);
        Self::create(if is_reachable { wanted } else { "/tmp".into() }, unprivileged_user)
    }

    /// Their disks are large, and /tmp is often in memory.
    pub(crate) fn for_vms() -> Result<Self> {
        Self::create(std::env::var_os("TMPDIR").map_or("/var/tmp".into(), PathBuf::from), None)
    }

    fn create(parent: PathBuf, unprivileged_user: Option<u32>) -> Result<Self> {
        let context = || complaint(&parent);
        let parent = parent.canonicalize().with_context(context)?;
        sweep(&parent);

        let path = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempdir_in(&parent)
            .with_context(context)?
            .keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        File::create(path.join(IN_USE))?;
        lchown(&path, None, unprivileged_user)?;
        fs::set_permissions(
            &path,
            fs::Permissions::from_mode(if unprivileged_user.is_some() { 0o710 } else { 0o700 }),
        )?;
        Ok(Self { path, unprivileged_user, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What to say when something cannot be made in it, as on a full disk.
    pub(crate) fn complaint(&self) -> String {
        complaint(self.path.parent().unwrap_or(&self.path))
    }

    /// The path for one host's folder. It is not named for the host, whose id may be any text from a template.
    pub(crate) fn new_path(&self) -> PathBuf {
        self.path.join(uuid::Uuid::new_v4().to_string())
    }

    /// Gives a tree to the user whom sandboxes run as, the top last, so that nobody can change it under us.
    pub(crate) fn hand_over(&self, tree: &Path) -> io::Result<()> {
        if self.unprivileged_user.is_some() {
            for entry in WalkDir::new(tree).contents_first(true) {
                self.hand_over_one(entry?.path())?;
            }
        }
        Ok(())
    }

    pub(crate) fn hand_over_one(&self, path: &Path) -> io::Result<()> {
        self.unprivileged_user.map_or(Ok(()), |id| lchown(path, Some(id), Some(id)))
    }

    pub(crate) fn remove(&self) {
        remove_tree(&self.path);
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.remove();
    }
}

fn complaint(parent: &Path) -> String {
    format!("cannot make the hosts' files in {} (TMPDIR names another place)", parent.display())
}

/// Containers make it small and noexec, and before Linux 6.6 it lacks the attributes that overlays use.
fn memory_will_do() -> bool {
    let roomy = |it: StatVfs| {
        it.f_bavail * it.f_frsize >= 1 << 30 && !it.f_flag.contains(StatVfsMountFlags::NOEXEC)
    };
    let takes_attributes =
        |file: File| rustix::fs::fsetxattr(file, "user.test", b"", XattrFlags::empty()).is_ok();
    rustix::fs::statvfs(MEMORY).is_ok_and(roomy)
        && tempfile::tempfile_in(MEMORY).is_ok_and(takes_attributes)
}

/// Makes a folder and its parents, readable by all whatever our umask.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    match (fs::create_dir(path), path.parent()) {
        (Ok(()), _) => fs::set_permissions(path, fs::Permissions::from_mode(0o755)),
        (Err(_), _) if path.is_dir() => Ok(()),
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            make_folder(parent).and_then(|()| make_folder(path))
        }
        (Err(error), _) => Err(error),
    }
}

/// Whether any user can reach what is in `folder`.
pub(crate) fn open_to_all(folder: &Path) -> bool {
    let searchable = |folder: &Path| fs::metadata(folder).is_ok_and(|it| it.mode() & 1 != 0);
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().all(searchable))
}

pub(crate) fn remove_tree(tree: &Path) {
    if fs::remove_dir_all(tree).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
        // An overlay's work folder has mode 000, and scripts make such folders too.
        let _ =
            Command::new("chmod").args(["-R", "u+rwX"]).arg(tree).stderr(Stdio::null()).status();
        let _ = fs::remove_dir_all(tree);
    }
}

/// `mv`, because the two may be on different file systems.
pub(crate) fn keep_files(root: &Path, to: &Path) -> Result<()> {
    let output = Command::new("mv").arg("-T").arg("--").args([root, to]).output()?;
    ensure!(
        output.status.success(),
        "cannot keep a host's files: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// Removes what a killed ros-mock of ours has left.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let ours =
            |it: fs::Metadata| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw();
        let folder = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(ours)
            && folder.join(IN_USE).exists()
            && File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            remove_tree(&folder);
        }
    }
}
