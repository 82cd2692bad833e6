//! One host's own layer, which makes writable the system's files and deep folders that its scripts name.
//!
//! The shared layer repeats only the upper folders, because all of /usr would take seconds.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::image::Image;
use crate::linux::workspace::make_folder;

/// How many files and folders are looked at for one path, and for one host.
const MAX_PER_PATH: usize = 500;
const MAX_PER_HOST: usize = 2000;
/// A larger file is no setting, and nobody appends to it.
const MAX_FILE: u64 = 64 << 10;

/// The words of `text` that are absolute paths, less their first slash. Of a path that holds a
/// variable or a pattern, the part before it.
pub(super) fn paths_in(text: &str) -> impl Iterator<Item = PathBuf> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"/._-+@".contains(letter));
    let paths = words.filter_map(|word| word.strip_prefix('/'));
    paths.filter(|path| !path.contains("..")).map(PathBuf::from)
}

/// Fills `layer` with what the system has at each of `paths`, or else with the nearest folder above.
/// It makes nothing where there is nothing to put in it.
pub(super) fn build(layer: &Path, image: &Image, paths: &BTreeSet<PathBuf>) -> io::Result<()> {
    let found: BTreeSet<_> = paths.iter().filter_map(|path| nearest(image, path)).collect();
    let walk = |(from, depth): &(PathBuf, usize)| {
        let walk = WalkDir::new(from).same_file_system(true).max_depth(*depth).into_iter();
        walk.filter_entry(is_worth_repeating).take(MAX_PER_PATH)
    };
    for entry in found.iter().flat_map(walk).take(MAX_PER_HOST).flatten() {
        let copy = layer.join(entry.path().strip_prefix(&image.root).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            make_folder(&copy)?;
        } else {
            copy.parent().map_or(Ok(()), make_folder)?;
            // Without the copy, the file is still there to be read.
            let _ = fs::copy(entry.path(), copy);
        }
    }
    Ok(())
}

/// Where `path`, or the nearest folder above it, really lies, and how far below that to go.
fn nearest(image: &Image, path: &Path) -> Option<(PathBuf, usize)> {
    let in_folders = |path: &Path| image.folders.iter().any(|top| path.starts_with(top));
    // Nothing else on this machine is any of a template's business, even to look at.
    if !in_folders(path) && !image.links.iter().any(|(name, _)| path.starts_with(name)) {
        return None;
    }
    let real = |it: &Path| image.root.join(it).canonicalize().ok();
    let (missing, found) = path.ancestors().enumerate().find_map(|(n, it)| Some((n, real(it)?)))?;
    let inside = found.strip_prefix(&image.root).ok()?;
    // The shared layer has what lies higher, and all below that would be most of the system.
    let deep = in_folders(inside) && inside.components().count() >= 3;
    // A copy belongs to the sandbox, so it must show nothing that the original hides.
    let open =
        |folder: &Path| fs::metadata(image.root.join(folder)).is_ok_and(|it| it.mode() & 1 != 0);
    let mut above = inside.ancestors().skip(1).filter(|folder| folder.parent().is_some());
    (deep && above.all(open)).then(|| (found.clone(), if missing == 0 { usize::MAX } else { 0 }))
}

/// Folders that anyone may enter, and small files that anyone may read and nobody runs.
fn is_worth_repeating(entry: &DirEntry) -> bool {
    entry.metadata().is_ok_and(|it| match it.is_dir() {
        true => it.mode() & 0o005 == 0o005,
        false => it.is_file() && it.len() <= MAX_FILE && it.mode() & 0o115 == 0o004,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_end_where_the_shell_takes_over() {
        let script = r#"echo a>>"/usr/lib/x.conf"; cp b/c /usr/share/y/$name /usr/../home"#;
        let expected = ["usr/lib/x.conf", "usr/share/y"].map(PathBuf::from);
        assert_eq!(paths_in(script).collect::<Vec<_>>(), expected);
    }
}
