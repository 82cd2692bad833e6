//! What the stack itself does not know about how it was run.

use ros_engine::{Masked, View};
use ros_hosts::Hosts;
use ros_model::{HostId, ResourcePath, Server};

pub fn warnings(stack: &View, hosts: &dyn Hosts) -> Vec<String> {
    let overrides = &hosts.settings().overrides;
    let server = |(id, owner, index): (Masked, Option<&ResourcePath>, _)| Server {
        id: HostId::new(id.to_string()),
        owner: owner.cloned(),
        index,
        ..Server::default()
    };
    let missed = overrides.iter().filter_map(|it| {
        it.missed(stack.hosts().map(server), stack.scripts().map(|it| it.resource))
    });
    hosts.limitation().into_iter().chain(missed).collect()
}

/// With those that can be had only once nothing more will run. A misspelt flag would otherwise try out nothing, and pass.
pub(crate) fn final_warnings(stack: &View, hosts: &dyn Hosts) -> Vec<String> {
    let (mut all, settings) = (warnings(stack, hosts), hosts.settings());
    let stubs = settings.overrides.iter().map(|it| (&it.name, "--stub", "called"));
    for (name, flag, verb) in
        stubs.chain(settings.downloads.iter().map(|it| (&it.url, "--download", "fetched")))
    {
        if !stack.scripts().any(|script| script.has_used(name)) {
            all.push(format!("{flag} had no effect: {name} was never {verb}"));
        }
    }
    let unwatched = stack.scripts().filter(|it| {
        settings.vm.watches_shells && it.is_on_a_vm && it.ended.is_some() && it.ran_count == 0
    });
    all.extend(unwatched.map(|it| {
        format!(
            "--strict saw no command of {}'s {}: on a virtual machine it watches only bash",
            it.resource, it.label
        )
    }));
    all
}
