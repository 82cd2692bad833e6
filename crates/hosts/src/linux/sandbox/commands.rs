//! The layer that holds a host's commands: the stubs, and the real programs that its image has.
//!
//! It hides all other programs of this machine, so that no verdict depends on them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use ros_guest::catalog::{self, Kind};
use ros_link::layout::{FAULT_STUB, HOME, stub_file};
use ros_shell::images::{ADMINISTRATORS_PROGRAMS, Image, STOCK_PROGRAMS, TO_BE_INSTALLED};
use rustix::fs::XattrFlags;
use walkdir::{DirEntry, WalkDir};

use crate::linux::workspace::make_folder;
use crate::settings::Settings;

/// Where commands lie. On most systems some of these are links to the others.
pub(super) const COMMAND_FOLDERS: [&str; 4] = ["usr/bin", "usr/sbin", "bin", "sbin"];
/// This machine's services are no host's.
const UNITS: &str = "usr/lib/systemd/system";

pub(super) struct Commands {
    /// It has the [`real_folders`] already.
    pub layer: PathBuf,
    /// `/`, or the folder of `--rootfs`.
    pub root: PathBuf,
    pub settings: Settings,
    pub has_overlays: bool,
}

/// The command folders of the system at `root` that are no links.
pub(super) fn real_folders(root: &Path) -> impl Iterator<Item = &'static str> {
    COMMAND_FOLDERS
        .into_iter()
        .filter(|name| root.join(name).symlink_metadata().is_ok_and(|it| it.is_dir()))
}

/// The system's own program called `name`, with no link in its path.
pub(super) fn find(root: &Path, name: &str) -> Option<PathBuf> {
    let real = |folder: &'static str| {
        let path = root.join(folder).join(name);
        // Most programs are plain files here, and to follow links takes a call for each part of the path.
        if path.symlink_metadata().ok()?.is_file() && path == Path::new("/usr/bin").join(name) {
            return Some(path);
        }
        path.canonicalize().ok().filter(|path| path.starts_with(root) && path.is_file())
    };
    COMMAND_FOLDERS.into_iter().find_map(real)
}

/// Where a host sees a program that lies in one of this machine's command folders.
pub(super) fn kept_apart(program: &Path) -> Option<PathBuf> {
    let inside = program.strip_prefix("/").ok()?;
    let is_hidden = COMMAND_FOLDERS.iter().any(|folder| inside.starts_with(folder));
    is_hidden.then(|| Path::new(HOME).join("system").join(inside))
}

impl Commands {
    /// Gives all that the layer holds then, each folder before what is in it.
    ///
    /// `image` is `None` for a custom one, which may have any program. Scripts that install nothing
    /// may be meant for a vendor's image, so they get the stubs of servers such as Docker.
    pub(super) fn fill(
        &self,
        (image, installs): (Option<Image>, bool),
    ) -> io::Result<Vec<PathBuf>> {
        let (layer, folders) = (&self.layer, Vec::from_iter(real_folders(&self.root)));
        let has = |name: &&str| image.is_none_or(|it| !it.lacks(name));
        let (mut stubs, mut links) =
            (self.stubs(|name| has(name) || !installs && TO_BE_INSTALLED.has(name)), Vec::new());
        if self.settings.rootfs.is_none() {
            let online =
                catalog::all().filter(|(_, kind)| self.is_real(*kind)).map(|(name, _)| name);
            for name in STOCK_PROGRAMS.iter().chain(online).filter(has) {
                if stubs.contains(name) {
                    continue;
                }
                match self.place_of(name) {
                    Some(target) => links.push((name, target)),
                    // It says what this machine lacks, if it is called.
                    None => _ = stubs.insert(name),
                }
            }
        }
        let hides_this_machine = self.settings.rootfs.is_none() && self.has_overlays;
        if hides_this_machine {
            folders
                .iter()
                .chain([&UNITS])
                .try_for_each(|it| hide_what_is_below(&layer.join(it)))?;
        }
        let mut made: Vec<_> =
            WalkDir::new(layer).into_iter().map_ok(DirEntry::into_path).try_collect()?;
        let Some((first, others)) = folders.split_first() else { return Ok(made) };
        for name in stubs {
            let path = layer.join(first).join(name);
            let mut file = File::create(&path)?;
            file.write_all(stub_file(name).as_bytes())?;
            file.set_permissions(fs::Permissions::from_mode(0o755))?;
            others
                .iter()
                .try_for_each(|folder| fs::hard_link(&path, layer.join(folder).join(name)))?;
            made.push(path);
        }
        for (name, target) in links {
            let is_there =
                |folder: &&&str| !folder.ends_with("sbin") || ADMINISTRATORS_PROGRAMS.has(name);
            for link in folders.iter().filter(is_there).map(|it| layer.join(it).join(name)) {
                symlink(&target, &link)?;
                made.push(link);
            }
        }
        if self.settings.rootfs.is_some() && !self.has_overlays {
            folders.iter().try_for_each(|it| self.link_to_the_rest(it))?;
        }
        Ok(made)
    }

    fn is_real(&self, kind: Kind) -> bool {
        self.settings.network
            && (kind == Kind::Remote || kind == Kind::Packages && self.settings.rootfs.is_some())
    }

    /// The user's own are there on any image.
    fn stubs(&self, has: impl Fn(&&str) -> bool) -> BTreeSet<&str> {
        let ours = catalog::all().filter(|(_, kind)| !self.is_real(*kind)).map(|(name, _)| name);
        let fault = self.settings.rehearsal.as_ref().map(|_| FAULT_STUB);
        ours.filter(has).chain(self.settings.overridden_names()).chain(fault).collect()
    }

    /// Where a host sees this machine's program `name`.
    fn place_of(&self, name: &str) -> Option<PathBuf> {
        let real = match name {
            // The images that most templates are written for have these.
            "python" => find(&self.root, "python3"),
            "awk" => find(&self.root, "gawk").or_else(|| find(&self.root, name)),
            _ => find(&self.root, name),
        };
        let real = real.filter(|it| !it.starts_with("/usr/local"))?;
        Some(kept_apart(&real).unwrap_or(real))
    }

    /// With no overlays, the layer's folder replaces that of a `--rootfs`.
    fn link_to_the_rest(&self, folder: &str) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(folder))? {
            let name = entry?.file_name();
            let link = self.layer.join(folder).join(&name);
            if link.symlink_metadata().is_err() {
                symlink(Path::new(HOME).join("system").join(folder).join(&name), link)?;
            }
        }
        Ok(())
    }
}

/// A file system that cannot do this can hold no overlay either. The error is then `Unsupported`.
fn hide_what_is_below(folder: &Path) -> io::Result<()> {
    make_folder(folder)?;
    rustix::fs::setxattr(folder, "user.overlay.opaque", b"y", XattrFlags::empty())
        .map_err(|error| io::Error::new(io::ErrorKind::Unsupported, error))
}
