//! What is known of the host on which a command runs.

use super::inventory::Inventory;
use super::refusal::{Fault, Refusal};
use crate::images::{Image, OWN_FOLDERS, TO_BE_INSTALLED};
use crate::spelling::is_near;

pub const UNIT_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
    "/run/systemd/system",
    "/etc/init.d",
];

pub trait Host {
    /// `None` if it is not a public one.
    fn image(&self) -> Option<Image>;
    fn inventory(&self) -> &Inventory;
    /// A relative path starts at the script's folder.
    fn file(&self, path: &str) -> File;
    /// The names of the files that scripts have put in a folder, as far as they are known.
    fn names_in(&self, folder: &str) -> Vec<String>;
    /// Whether a script of the host writes this unit, now or later.
    fn writes_the_unit(&self, file_name: &str) -> bool;
    /// Whether a command's question may get a yes. It is asked only where the real program would read.
    fn may_answer_yes(&self) -> bool;
}

#[derive(Debug, PartialEq)]
pub enum File {
    Text {
        text: String,
        is_executable: Option<bool>,
    },
    /// It is there, but we do not have its real text.
    Unread,
    /// No script has made it. This is its whole path.
    Absent(String),
    Unknown,
}

impl dyn Host + '_ {
    pub(super) fn text(&self, path: &str) -> Option<String> {
        if let File::Text { text, .. } = self.file(path) { Some(text) } else { None }
    }

    /// Whether we know all the programs and units that it has.
    pub(super) fn is_accounted_for(&self) -> bool {
        self.image().is_some_and(|it| it.is_plain) && !self.inventory().is_open
    }

    /// Whether its scripts have installed no package and written no unit, as is usual on an image that was built for them.
    pub(super) fn has_nothing_set_up(&self) -> bool {
        let mut units = UNIT_FOLDERS.iter().flat_map(|it| self.names_in(it));
        let Inventory { packages, means_to_install, .. } = self.inventory();
        packages.is_empty() && !means_to_install && !units.any(|it| it.ends_with(".service"))
    }

    /// If a real server would have no `path` either, how to fix that.
    pub(super) fn misses(&self, path: &str) -> Option<String> {
        let is_own = match self.file(path) {
            _ if !path.is_ascii() || path.contains(['$', '%', '*']) => return None,
            File::Absent(whole) => OWN_FOLDERS.iter().any(|it| whole.starts_with(it)),
            File::Unknown => false,
            _ => return None,
        };
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        let meant = self.names_in(folder).into_iter().find(|it| is_mistyped(name, it));
        let is_certain = is_own && self.is_accounted_for() && self.inventory().accounts_for_files();
        meant.map(|it| format!("did you mean {it}?")).or(is_certain.then(|| "make it first".into()))
    }
}

/// Two real names may differ in one letter, as `node-a` and `node-b` do.
pub(super) fn is_mistyped(typed: &str, meant: &str) -> bool {
    let letters = |name: &str| {
        let mut all = Vec::from_iter(name.to_lowercase().chars().filter(|it| it.is_alphanumeric()));
        all.sort_unstable();
        all
    };
    is_near(typed, meant) && (typed.len() != meant.len() || letters(typed) == letters(meant))
}

/// For a program that is called and was not found, if a real server would not have it either.
pub fn missing_program(name: &str, host: &dyn Host) -> Option<Refusal> {
    if name.len() > 1 && name.starts_with('-') {
        let texts = [
            &format!("{name}: command not found"),
            "this line starts with an option",
            "end the line above with a backslash, and put nothing after that",
        ];
        return Some(Refusal::new(Fault::LostBackslash, 127, texts));
    }
    let image = host.image().filter(|it| it.lacks(name))?;
    let (inventory, manager) = (host.inventory(), image.package_manager());
    let is_installed =
        inventory.programs().any(|it| it == name) || inventory.packages.contains(name);
    let (why, help) = match image.is_foreign(name) {
        _ if is_installed => return None,
        true => (
            format!("{image} has no {name}, which belongs to other systems"),
            format!("write the script for a system with {manager}, or choose another ImageId"),
        ),
        false if inventory.is_open => return None,
        false => (
            format!("{image} has no {name}, and nothing has installed it"),
            format!("install its package first, with {manager}"),
        ),
    };
    let error = format!("{name}: command not found");
    let refusal =
        Refusal::new(Fault::MissingProgram, 127, [&error, &why, &help]).perhaps_a_question();
    Some(Refusal {
        may_be_in_the_image: TO_BE_INSTALLED.has(name) && inventory.packages.is_empty(),
        ..refusal
    })
}
