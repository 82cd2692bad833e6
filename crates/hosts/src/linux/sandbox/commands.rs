//! The layer that holds a host's commands: the stubs, and the real programs that its image has.
//!
//! It hides all other programs of this machine, so that no verdict depends on them.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ros_guest::catalog::{self, Kind};
use ros_link::layout::{FAULT_STUB, HOME, stub_file};
use ros_shell::images::{ADMINISTRATORS_PROGRAMS, Image, STOCK_PROGRAMS, TO_BE_INSTALLED};
use rustix::fs::XattrFlags;

use crate::linux::workspace::make_folder;
use crate::settings::Settings;

/// Where commands lie. On most systems some of these are links to the others.
pub(super) const COMMAND_FOLDERS: [&str; 4] = ["usr/bin", "usr/sbin", "bin", "sbin"];
/// This machine's services are no host's.
const UNITS: &str = "usr/lib/systemd/system";

pub(super) struct Commands<'a> {
    /// `/`, or the folder of `--rootfs`.
    pub root: &'a Path,
    pub settings: &'a Settings,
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
    let real = |folder: &&str| root.join(folder).join(name).canonicalize().ok();
    COMMAND_FOLDERS.iter().filter_map(real).find(|path| path.starts_with(root) && path.is_file())
}

/// Where a host sees a program that lies in one of this machine's command folders.
pub(super) fn kept_apart(program: &Path) -> Option<PathBuf> {
    let inside = program.strip_prefix("/").ok()?;
    let is_hidden = COMMAND_FOLDERS.iter().any(|folder| inside.starts_with(folder));
    is_hidden.then(|| Path::new(HOME).join("system").join(inside))
}

impl Commands<'_> {
    /// `image` is `None` for a custom one, which may have any program. Scripts that install nothing
    /// may be meant for a vendor's image, so they get the stubs of servers such as Docker.
    pub(super) fn build(
        &self,
        layer: &Path,
        (image, installs): (Option<Image>, bool),
    ) -> io::Result<()> {
        let folders = Vec::from_iter(real_folders(self.root));
        folders.iter().try_for_each(|folder| make_folder(&layer.join(folder)))?;
        let has = |name: &&str| image.is_none_or(|it| !it.lacks(name));
        let (mut stubs, mut links) =
            (self.stubs(|name| has(name) || !installs && TO_BE_INSTALLED.has(name)), Vec::new());
        if self.settings.rootfs.is_none() {
            let online =
                catalog::all().filter(|(_, kind)| self.is_real(*kind)).map(|(name, _)| name);
            for name in STOCK_PROGRAMS.iter().chain(online).filter(has) {
                match self.place_of(name) {
                    _ if stubs.contains(name) => {}
                    Some(target) => links.push((name, target)),
                    // It says what this machine lacks, if it is called.
                    None => _ = stubs.insert(name),
                }
            }
        }
        let Some((first, others)) = folders.split_first() else { return Ok(()) };
        for name in stubs {
            let path = layer.join(first).join(name);
            fs::write(&path, stub_file(name))?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
            others
                .iter()
                .try_for_each(|folder| fs::hard_link(&path, layer.join(folder).join(name)))?;
        }
        for (name, target) in links {
            let is_there =
                |folder: &&&str| !folder.ends_with("sbin") || ADMINISTRATORS_PROGRAMS.has(name);
            folders
                .iter()
                .filter(is_there)
                .try_for_each(|it| symlink(&target, layer.join(it).join(name)))?;
        }
        match (self.settings.rootfs.is_some(), self.has_overlays) {
            (false, true) => folders
                .iter()
                .chain([&UNITS])
                .try_for_each(|it| hide_what_is_below(&layer.join(it))),
            (true, false) => folders.iter().try_for_each(|it| self.link_to_the_rest(layer, it)),
            _ => Ok(()),
        }
    }

    fn is_real(&self, kind: Kind) -> bool {
        self.settings.network
            && (kind == Kind::Remote || kind == Kind::Packages && self.settings.rootfs.is_some())
    }

    /// The user's own are there on any image.
    fn stubs(&self, has: impl Fn(&&str) -> bool) -> BTreeSet<&str> {
        let ours = catalog::all().filter(|(_, kind)| !self.is_real(*kind)).map(|(name, _)| name);
        let overridden = self.settings.overrides.iter().map(|it| it.name.as_str());
        let fault = self.settings.rehearsal.as_ref().map(|_| FAULT_STUB);
        ours.filter(has).chain(overridden.filter(|name| !name.contains('/'))).chain(fault).collect()
    }

    /// Where a host sees this machine's program `name`.
    fn place_of(&self, name: &str) -> Option<PathBuf> {
        let usual = Path::new("/usr/bin").join(name);
        let real = match name {
            // The images that most templates are written for have these.
            "python" => find(self.root, "python3"),
            "awk" => find(self.root, "gawk").or_else(|| find(self.root, name)),
            _ if usual.symlink_metadata().is_ok_and(|it| it.is_file()) => Some(usual),
            _ => find(self.root, name),
        };
        let real = real.filter(|it| !it.starts_with("/usr/local"))?;
        Some(kept_apart(&real).unwrap_or(real))
    }

    /// With no overlays, the layer's folder replaces that of a `--rootfs`.
    fn link_to_the_rest(&self, layer: &Path, folder: &str) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(folder))? {
            let name = entry?.file_name();
            let link = layer.join(folder).join(&name);
            if link.symlink_metadata().is_err() {
                symlink(Path::new(HOME).join("system").join(folder).join(&name), link)?;
            }
        }
        Ok(())
    }
}

fn hide_what_is_below(folder: &Path) -> io::Result<()> {
    make_folder(folder)?;
    Ok(rustix::fs::setxattr(folder, "user.overlay.opaque", b"y", XattrFlags::empty())?)
}
