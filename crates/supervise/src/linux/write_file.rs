//! Writes a file that a script is to find, as an entry of `write_files` asks.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::OFlags;

use crate::ending::Ending;
use crate::linux::account::{Account, group_id};

/// `owner` is `user` or `user:group`. A failure is that of a step which could not start.
pub fn write_file(
    path: &Path,
    content: &[u8],
    mode: u32,
    owner: Option<&str>,
    append: bool,
) -> Ending {
    let write = || {
        let owner = owner.unwrap_or_default();
        let (user, group) = owner.split_once(':').unwrap_or((owner, ""));
        let uid =
            id(user, "user", |name| Account::named(name).map(|it| it.uid).or(name.parse().ok()))?;
        let gid = id(group, "group", group_id)?;

        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        // Private until it has its owner and mode: the content may be a key.
        options.create(true).mode(0o600).write(true).append(append).truncate(!append);
        // A FIFO that nobody reads would hold us for ever, beyond any timeout.
        options.custom_flags(OFlags::NONBLOCK.bits() as i32);
        let mut file = options.open(path)?;
        fchown(&file, uid, gid)?;
        file.set_permissions(Permissions::from_mode(mode))?;
        file.write_all(content)
    };
    let cause = write().err().map(|error| format!("cannot write {}: {error}", path.display()));
    cause.map_or(Ending::SUCCESS, |cause| Ending::NotStarted { cause, missing: false })
}

fn id(name: &str, kind: &str, look_up: fn(&str) -> Option<u32>) -> io::Result<Option<u32>> {
    let name = Some(name.trim()).filter(|name| !name.is_empty());
    let missing = |name| io::Error::other(format!("there is no {kind} {name:?}"));
    name.map(|name| look_up(name).ok_or_else(|| missing(name))).transpose()
}
