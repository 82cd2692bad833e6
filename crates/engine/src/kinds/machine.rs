//! Hosts that are real: machines which an operator has enrolled.

use ros_model::HostId;
use ros_protocol::{Task, Work};

use crate::context::Context;
use crate::types::Power;

/// The machine's open tasks, with each handle in them at an address that it can reach.
pub(crate) fn tasks(cx: &Context, id: &HostId) -> Vec<Task> {
    let mut tasks = if is_real(cx, id) { cx.record.fleet.tasks(id, 0) } else { Vec::new() };
    let resources = &cx.record.resources;
    for task in &mut tasks {
        let Work::Command(command) = &mut task.work else { continue };
        let variables = command.environment.iter_mut().map(|(_, value)| value);
        let texts = command.parameters.values_mut().chain(variables);
        for text in texts.chain([&mut command.command_content]) {
            let handles = resources.keys().filter_map(|path| resources.handle(path));
            for (place, _) in handles.filter_map(|it| it.url.url.split_once('?')) {
                *text = text.replace(place, &cx.environment.signer.place_for(id));
            }
        }
    }
    tasks
}

pub(crate) fn revoked(cx: &mut Context, id: &HostId) {
    if is_real(cx, id) && cx.record.fleet.hosts[id].power == Power::On {
        cx.record.edit().fleet.switch_off(id, Power::Cold, "was revoked", &mut cx.history);
    }
}

/// No result could reach us while we were down, so each gets its time of grace from now.
pub(crate) fn await_results(cx: &mut Context) {
    let fleet = &mut cx.record.edit_quietly().fleet;
    for script in fleet.scripts.iter_mut().filter(|it| fleet.hosts[&it.host].is_real) {
        script.seen.host_up = cx.history.now;
    }
}

pub(crate) fn is_real(cx: &Context, id: &HostId) -> bool {
    cx.record.fleet.hosts.get(id).is_some_and(|host| host.is_real)
}
