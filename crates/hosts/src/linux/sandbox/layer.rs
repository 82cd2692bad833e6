//! The layer that lies over the system's folders on every host: the stubs, and folders to write in.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use walkdir::WalkDir;

use crate::linux::workspace::make_folder;
use crate::settings::Settings;
use ros_guest::catalog::{self, Kind};
use ros_link::layout::{FAULT_STUB, HOME, stub_file};

/// Where commands lie. On most systems some of these are links to the others.
pub(super) const COMMAND_FOLDERS: [&str; 4] = ["usr/bin", "usr/sbin", "bin", "sbin"];

/// Below the top two levels, which are repeated whole.
const DEEP_FOLDERS: [&str; 2] = ["usr/lib/systemd/system", "usr/lib/systemd/user"];

/// Builds the layer for the top folders `tops` of the system at `root`.
pub(super) fn build(
    layer: &Path,
    root: &Path,
    tops: &[String],
    settings: &Settings,
) -> io::Result<()> {
    for top in tops {
        repeat(&root.join(top), &layer.join(top), top == "etc")?;
    }
    for folder in DEEP_FOLDERS {
        make_folder(&layer.join(folder))?;
    }
    // The images that most templates are written for have one.
    if !root.join("usr/bin/python").exists() && root.join("usr/bin/python3").exists() {
        symlink("python3", layer.join("usr/bin/python"))?;
    }
    let mut folders = Vec::from(COMMAND_FOLDERS.map(|name| layer.join(name)));
    folders.retain(|folder| folder.is_dir());
    let Some((first, others)) = folders.split_first() else { return Ok(()) };
    for name in stub_names(settings) {
        let path = first.join(name);
        fs::write(&path, stub_file(name))?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        others.iter().try_for_each(|folder| fs::hard_link(&path, folder.join(name)))?;
    }
    Ok(())
}

/// With no overlays, the layer's command folders replace the system's, so they must link to the rest.
pub(super) fn link_real_commands(layer: &Path, root: &Path) -> io::Result<()> {
    for folder in COMMAND_FOLDERS.into_iter().filter(|name| layer.join(name).is_dir()) {
        for entry in fs::read_dir(root.join(folder))? {
            let name = entry?.file_name();
            let link = layer.join(folder).join(&name);
            if link.symlink_metadata().is_err() {
                symlink(Path::new(HOME).join("system").join(folder).join(&name), link)?;
            }
        }
    }
    Ok(())
}

fn stub_names(settings: &Settings) -> BTreeSet<&str> {
    let stubbed = |(_, kind): &(&str, Kind)| match kind {
        Kind::Remote => !settings.network,
        Kind::Packages => !settings.network || settings.rootfs.is_none(),
        _ => true,
    };
    let overridden =
        settings.overrides.iter().map(|it| it.name.as_str()).filter(|name| !name.contains('/'));
    let fault = settings.rehearsal.as_ref().map(|_| FAULT_STUB);
    catalog::all().filter(stubbed).map(|(name, _)| name).chain(overridden).chain(fault).collect()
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
