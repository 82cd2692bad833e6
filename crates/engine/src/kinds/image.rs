//! A host whose image is built by a script.
//!
//! A real image is built once, before any stack. Here each host runs the script on its own disk, and
//! then boots again as a new server. No clock of the stack runs meanwhile.

use ros_model::{HostId, ImageScript, REPOSITORY_FOLDER, ResourcePath};
use ros_protocol::{Command, Work};

use super::ResourceFailure;
use crate::context::{Context, Failure};
use crate::fleet::Action;
use crate::sentence::Sentence;
use crate::types::{Build, ScriptId, ScriptKind, Servers, State};

/// `user_data` is given to the host after the build, as a script of that resource.
pub(crate) fn start(
    cx: &mut Context,
    host: &HostId,
    image: &ImageScript,
    user_data: Option<(ResourcePath, String)>,
) {
    let command = Command {
        r#type: image.r#type.clone(),
        command_content: image.text.as_str().into(),
        timeout: image.timeout.into(),
        working_dir: image.has_the_repository.then(|| REPOSITORY_FOLDER.into()),
        ..Command::default()
    };
    let name = ResourcePath::new(&image.name);
    let script = cx.queue(&name, host, ScriptKind::ImageBuild, Work::Command(command));
    let fleet = &mut cx.record.edit().fleet;
    if fleet[script].is_open() {
        let has_the_repository = image.has_the_repository;
        fleet.hosts[host].build =
            Some(Build { script, has_the_repository, user_data, is_done: false });
        fleet.building_since.get_or_insert(cx.history.now);
    } else if let Some((resource, text)) = user_data {
        cx.queue(&resource, host, ScriptKind::UserData, Work::UserData(text));
    }
}

/// After a failure that may be the simulation's doing the host goes on too, since its other scripts
/// may still show a mistake of their own.
pub(crate) fn ended(cx: &mut Context, id: ScriptId) {
    let script = &cx.record.fleet[id];
    if !script.succeeded() && cx.doubts(Failure::Scripts(&[script])).is_empty() {
        return;
    }
    let (host, fleet) = (script.host.clone(), &mut cx.record.edit().fleet);
    let Some(build) = &mut fleet.hosts[&host].build else { return };
    build.is_done = true;
    let user_data = build.user_data.take();
    fleet.hosts[&host].boots = 0;
    fleet.actions.push(Action::RestartHost(host.clone()));
    if let Some((resource, text)) = user_data {
        cx.queue(&resource, &host, ScriptKind::UserData, Work::UserData(text));
    }
}

/// Whether all of `servers` have their images.
pub(crate) fn are_built(
    cx: &Context,
    path: &ResourcePath,
    servers: &Servers,
) -> Result<bool, ResourceFailure> {
    let fleet = &cx.record.fleet;
    let builds = servers.hosts.iter().filter_map(|id| fleet.hosts[id].build.as_ref());
    let mut scripts = builds.filter(|it| !it.is_done).map(|it| &fleet[it.script]).peekable();
    let are_built = scripts.peek().is_none();
    let Some(failed) = scripts.find(|it| !it.is_open()) else { return Ok(are_built) };
    let text = Sentence::own("the build of its image failed: the script of ")
        .then(Sentence::quoting(format!("{} ", failed.resource)))
        .then(failed.outcome());
    let doubts = cx.doubts(Failure::Scripts(&[failed]));
    Err(ResourceFailure::certain("ImageBuildFailed", path, text).doubted(doubts))
}

/// Puts off each deadline of the stack by the time that builds have taken since the last call.
pub(crate) fn stop_the_clocks(cx: &mut Context) {
    let Some(since) = cx.record.fleet.building_since else { return };
    let (now, record) = (cx.history.now, cx.record.edit_quietly());
    let (fleet, taken) = (&mut record.fleet, now.saturating_sub(since));
    let mut builds = fleet.hosts.values().filter_map(|it| it.build.as_ref());
    let is_building = builds.any(|it| fleet[it.script].is_open());
    fleet.building_since = is_building.then_some(now);
    fleet.spent_building += taken;
    for resource in record.resources.values_mut() {
        resource.due = resource.due.map(|due| due + taken);
        match &mut resource.state {
            State::Servers(servers) => servers.ready_by += taken,
            State::Wait(wait) if wait.condition.verdict().is_none() => {
                wait.condition.started += taken;
                wait.condition.deadline += taken;
            }
            _ => {}
        }
    }
}
