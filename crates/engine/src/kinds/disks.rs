//! The disks that a stack attaches to its servers.

use std::collections::HashSet;

use ros_model::{Kind, ResourcePath, Server};

use crate::context::Context;
use crate::fleet::Action;
use crate::types::{Power, Resource};

/// The size of each disk that the stack will attach to `server`, after whether that comes late.
///
/// An attachment cannot be evaluated until its server is up, so we go by what it refers to, and share
/// those of a group out among its hosts.
pub(crate) fn attached(cx: &Context, server: &Server) -> Vec<(bool, u32)> {
    let resources = &cx.record.resources;
    let Some(owner) = &server.owner else { return Vec::new() };
    let attachments = resources
        .values()
        .filter(|it| it.kind == Kind::DiskAttachment && it.depends_on.contains(owner));
    let group = cx.record.fleet.hosts.values().filter(|it| it.server.owner == server.owner).count();
    let disk = |attachment: &Resource| {
        let mut read = attachment.depends_on.iter().flat_map(|it| resources.get(it));
        let disk = read.find(|it| it.kind == Kind::Disk).unwrap_or(attachment);
        let size = cx.environment.dialect.types.disk_size(&disk.r#type, &disk.properties);
        (waits_for_a_script(cx, attachment, owner), size)
    };
    let mut disks = Vec::from_iter(attachments.skip(server.index).step_by(group).map(disk));
    disks.sort_by_key(|(is_late, _)| *is_late);
    disks
}

/// Whether `attachment` has yet to wait for a command on the servers of `owner`, or for their signal.
fn waits_for_a_script(cx: &Context, attachment: &Resource, owner: &ResourcePath) -> bool {
    let resources = &cx.record.resources;
    let runs_there = |path: &ResourcePath, it: &Resource| {
        path == owner || it.kind == Kind::Invocation && it.depends_on.contains(owner)
    };
    let is_held_there = |handle: &ResourcePath| {
        resources.get(handle).is_some_and(|it| it.kind == Kind::Handle)
            && resources
                .iter()
                .any(|(path, it)| runs_there(path, it) && it.depends_on.contains(handle))
    };
    let (mut seen, mut queue) = (HashSet::new(), Vec::from_iter(&attachment.depends_on));
    while let Some(path) = queue.pop() {
        let Some(earlier) = resources.get(path).filter(|it| !it.is_complete() && seen.insert(path))
        else {
            continue;
        };
        match earlier.kind {
            Kind::Invocation if runs_there(path, earlier) => return true,
            Kind::Wait if earlier.depends_on.iter().any(is_held_there) => return true,
            _ => queue.extend(&earlier.depends_on),
        }
    }
    false
}

/// Tells the running hosts that the attachment at `path` refers to.
pub(crate) fn attach(cx: &mut Context, path: &ResourcePath) {
    let owners = cx.record.resources[path].depends_on.clone();
    let fleet = &mut cx.record.edit_quietly().fleet;
    let running = fleet.hosts.values().filter(|it| it.power == Power::On).map(|it| &it.server);
    let its = running.filter(|it| it.owner.as_ref().is_some_and(|owner| owners.contains(owner)));
    fleet.actions.extend(its.map(|it| Action::AttachDisks(it.id.clone())));
}
