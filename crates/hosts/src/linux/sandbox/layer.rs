//! The layer that lies over the system's folders on every host, so that scripts can write in them.

use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;
use rustix::path::Arg;

use crate::linux::workspace::make_folder;

/// These, and the folders above them, are there on any system.
const DEEP_FOLDERS: [&str; 5] =
    ["usr", "usr/lib", "usr/lib/systemd", "usr/lib/systemd/system", "usr/lib/systemd/user"];

/// Fills the layer's top folders `tops` from the system at `root`, less what is in its `hidden` folders.
/// Gives all that they hold then, each folder before what is in it.
///
/// A sandbox can write only in folders, and to files, whose topmost copy belongs to its one user.
/// So the layer repeats the upper folders of the system, and all of /etc.
pub(super) fn fill(
    layer: &Path,
    root: &Path,
    tops: &[String],
    hidden: &[PathBuf],
) -> io::Result<Vec<PathBuf>> {
    let mut made = Vec::new();
    for top in tops {
        let depth = if top == "etc" { usize::MAX } else { 2 };
        repeat(&root.join(top), layer.join(top), depth, hidden, &mut made)?;
    }
    for folder in DEEP_FOLDERS.map(|it| layer.join(it)).into_iter().filter(|it| !it.is_dir()) {
        make_folder(&folder)?;
        made.push(folder);
    }
    Ok(made)
}

/// Nearly all of its folders are empty, and `remove_dir_all` takes three times as long, as it opens each one.
pub(super) fn remove_folders(parent: impl AsFd, layer: impl Arg + Copy) -> rustix::io::Result<()> {
    if rustix::fs::unlinkat(&parent, layer, AtFlags::REMOVEDIR) != Err(Errno::NOTEMPTY) {
        return Ok(());
    }
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::openat(parent, layer, flags, Mode::empty())?;
    for entry in Dir::read_from(&folder)?.flatten().filter(|it| it.file_name() != c"..") {
        remove_folders(folder.as_fd(), entry.file_name())?;
    }
    Ok(())
}

/// Fills the folder `to`, which is there already.
fn repeat(
    from: &Path,
    to: PathBuf,
    depth: usize,
    hidden: &[PathBuf],
    made: &mut Vec<PathBuf>,
) -> io::Result<()> {
    made.push(to.clone());
    // What we may not read, the host goes without. An overlay shows no other file system either.
    let entries = (depth > 0 && !hidden.iter().any(|it| it == from))
        .then(|| fs::read_dir(from).ok())
        .flatten();
    let device = |folder: &Path| folder.metadata().map(|it| it.dev()).ok();
    for entry in entries.into_iter().flatten().flatten() {
        let (Ok(kind), copy) = (entry.file_type(), || to.join(entry.file_name())) else { continue };
        if kind.is_dir() {
            let goes_on = depth > 1 && device(&entry.path()) == device(from);
            make_folder(&copy())?;
            repeat(&entry.path(), copy(), if goes_on { depth - 1 } else { 0 }, hidden, made)?;
        } else if depth > 2 && kind.is_file() && fs::copy(entry.path(), copy()).is_ok() {
            made.push(copy());
        }
    }
    Ok(())
}
