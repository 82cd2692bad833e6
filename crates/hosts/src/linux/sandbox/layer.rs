//! The layer that lies over the system's folders on every host, so that scripts can write in them.

use std::fs;
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use crate::linux::workspace::make_folder;

/// Below the top two levels, which are repeated whole.
const DEEP_FOLDERS: [&str; 2] = ["usr/lib/systemd/system", "usr/lib/systemd/user"];

/// Builds the layer for the top folders `tops` of the system at `root`.
pub(super) fn build(layer: &Path, root: &Path, tops: &[String]) -> io::Result<()> {
    for top in tops {
        repeat(&root.join(top), &layer.join(top), top == "etc")?;
    }
    DEEP_FOLDERS.into_iter().try_for_each(|folder| make_folder(&layer.join(folder)))
}

/// A sandbox can write only in folders, and to files, whose topmost copy belongs to its one user.
/// So the layer repeats the upper folders of the system, and with `whole` its files too.
fn repeat(from: &Path, to: &Path, whole: bool) -> io::Result<()> {
    let walk =
        WalkDir::new(from).same_file_system(true).max_depth(if whole { usize::MAX } else { 2 });
    // What we may not read, the host goes without.
    for entry in walk.into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            make_folder(&copy)?;
        } else if whole && entry.file_type().is_file() {
            let _ = fs::copy(entry.path(), copy);
        }
    }
    Ok(())
}
