//! The layer that lies over the system's folders on every host, so that scripts can write in them.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// These, and the folders above them, are there on any system.
const DEEP_FOLDERS: [&str; 5] =
    ["usr", "usr/lib", "usr/lib/systemd", "usr/lib/systemd/system", "usr/lib/systemd/user"];

/// Builds the layer for the top folders `tops` of the system at `root`. Gives all that it has made,
/// each folder before what is in it.
///
/// A sandbox can write only in folders, and to files, whose topmost copy belongs to its one user.
/// So the layer repeats the upper folders of the system, and all of /etc.
pub(super) fn build(layer: &Path, root: &Path, tops: &[String]) -> io::Result<Vec<PathBuf>> {
    let mut made = Vec::new();
    repeat(root, layer.into(), 0, &mut made)?;
    for top in tops {
        let depth = if top == "etc" { usize::MAX } else { 2 };
        repeat(&root.join(top), layer.join(top), depth, &mut made)?;
    }
    for folder in DEEP_FOLDERS.into_iter().filter(|it| !layer.join(it).is_dir()) {
        repeat(root, layer.join(folder), 0, &mut made)?;
    }
    Ok(made)
}

fn repeat(from: &Path, to: PathBuf, depth: usize, made: &mut Vec<PathBuf>) -> io::Result<()> {
    fs::create_dir(&to)?;
    fs::set_permissions(&to, fs::Permissions::from_mode(0o755))?;
    made.push(to.clone());
    // What we may not read, the host goes without. An overlay shows no other file system either.
    let entries = (depth > 0).then(|| fs::read_dir(from).ok()).flatten();
    let device = |folder: &Path| folder.metadata().map(|it| it.dev()).ok();
    for entry in entries.into_iter().flatten().flatten() {
        let (Ok(kind), copy) = (entry.file_type(), || to.join(entry.file_name())) else { continue };
        if kind.is_dir() {
            let goes_on = depth > 1 && device(&entry.path()) == device(from);
            repeat(&entry.path(), copy(), if goes_on { depth - 1 } else { 0 }, made)?;
        } else if depth > 2 && kind.is_file() && fs::copy(entry.path(), copy()).is_ok() {
            made.push(copy());
        }
    }
    Ok(())
}
