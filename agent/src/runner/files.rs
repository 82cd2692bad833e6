//! Carries out one entry of `write_files`.

use std::fs::{self, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};

use anyhow::{Context, Result};
use ros_supervise::{Account, group_id};
use rustix::fs::OFlags;

use crate::userdata::FileToWrite;

pub(super) fn write(wanted: &FileToWrite) -> Result<()> {
    let FileToWrite { path, content, mode, owner, append } = wanted;
    let write = || -> Result<()> {
        let owner = owner.as_deref().unwrap_or_default();
        let (user, group) = owner.split_once(':').unwrap_or((owner, ""));
        let uid =
            id(user, "user", |name| Account::named(name).map(|it| it.uid).or(name.parse().ok()))?;
        let gid = id(group, "group", group_id)?;

        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        // Private until it has its owner and mode: the content may be a key.
        options.create(true).mode(0o600).write(true).append(*append).truncate(!append);
        // A FIFO that nobody reads would hold us for ever, beyond any timeout.
        options.custom_flags(OFlags::NONBLOCK.bits() as i32);
        let mut file = options.open(path)?;
        fchown(&file, uid, gid)?;
        file.set_permissions(Permissions::from_mode(*mode))?;
        Ok(file.write_all(content)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn id(name: &str, kind: &str, look_up: fn(&str) -> Option<u32>) -> Result<Option<u32>> {
    let name = Some(name.trim()).filter(|name| !name.is_empty());
    name.map(|name| look_up(name).with_context(|| format!("there is no {kind} {name:?}")))
        .transpose()
}
