//! Resources that make servers: instances, instance groups and scaling groups.

use std::net::Ipv4Addr;

use ros_model::spec::{Instances, ScalingGroupEnable};
use ros_model::time::{Millis, SECOND};
use ros_model::{HostId, Kind, Origin, OwnImage, ResourcePath, Server, default_host_name, scaling};
use ros_protocol::Work;

use super::{ResourceFailure, image};
use crate::context::Context;
use crate::context::Enrolment;
use crate::sentence::Sentence;
use crate::types::{Host, Power, ScriptKind, Servers, State};
use crate::{evaluate, ids};

/// How many hosts a stack may have had. It is also the largest MaxAmount that ROS takes.
const MAX_HOSTS: usize = 1000;

/// A real instance is complete once it runs, and its user data races whatever follows. Giving user
/// data this start makes quick scripts come out the same way each time, and leaves slow ones racing.
const HEAD_START: Millis = 5 * SECOND;

const PRIVATE_BASE: Ipv4Addr = Ipv4Addr::new(192, 168, 0, 10);
/// In the block set aside for tests, so that it is nobody's address.
const PUBLIC_BASE: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 10);

/// The servers that a scaling group launches, and the configuration that describes them.
pub(crate) fn launched(
    cx: &Context,
    enable: &ScalingGroupEnable,
) -> (Instances, Option<ResourcePath>) {
    let specs = evaluate::definitions(cx)
        .filter_map(|(path, it)| Some((path, it.physical_id.as_str(), evaluate::spec(cx, it)?)));
    let specs = Vec::from_iter(specs);
    let launch = scaling::launch(
        enable,
        &Vec::from_iter(specs.iter().map(|(path, id, spec)| (*path, *id, spec))),
    );
    let (path, configuration) = launch.configuration.unzip();
    let instances = Instances {
        group: true,
        amount: launch.hosts,
        windows: configuration.is_some_and(|it| it.windows),
        user_data: configuration.and_then(|it| it.user_data.clone()),
        ..Instances::default()
    };
    (instances, path.cloned())
}

/// Grows or shrinks the hosts of `path`. `from` is the resource that describes them.
pub(crate) fn resize(
    cx: &mut Context,
    path: &ResourcePath,
    from: &ResourcePath,
    spec: &Instances,
) -> Result<State, ResourceFailure> {
    let mut hosts = match &cx.record.resources[path].state {
        State::Servers(servers) => servers.hosts.clone(),
        _ => Vec::new(),
    };
    // The newest go first. They are released when the update succeeds.
    hosts.truncate(spec.amount as usize);
    let described = &cx.record.resources[from];
    let machine = cx.environment.dialect.types.machine(&described.r#type, &described.properties);
    let mut invented =
        cx.blueprint().parameters().iter().filter(|it| it.origin == Origin::Invented);
    // A dialect may spell the id anew.
    let letters = |id: &str| id.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let is_made_up =
        |id: &String| invented.any(|it| it.value.as_str().map(letters) == Some(letters(id)));
    let mut is_image_assumed = machine.image.as_ref().is_none_or(is_made_up);
    // A group may leave its image to a launch template.
    let of_another = described.depends_on.iter().flat_map(|it| cx.record.resources.get(it));
    let of_another = of_another.filter(|it| it.kind == Kind::Other && machine.image.is_none());
    let ids = of_another
        .filter_map(|it| cx.environment.dialect.types.machine(&it.r#type, &it.properties).image);
    let own = machine
        .image
        .clone()
        .into_iter()
        .chain(ids)
        .find_map(|id| OwnImage::named(cx.blueprint().images(), &id));
    let own = own.cloned();
    is_image_assumed = own.as_ref().map_or(is_image_assumed, |it| it.base.is_none());
    let image = own.as_ref().and_then(|it| it.base.clone()).or(machine.image.clone());
    let user_data = cx.record.options.user_data.as_ref().or(spec.user_data.as_ref()).cloned();

    let earlier = |id| cx.record.fleet.user_data(id).map(|(_, it)| it.text());
    let now = user_data.clone().map(|text| cx.with_stand_ins(text)).filter(|text| !text.is_empty());
    if hosts.iter().any(|id| earlier(id) != now) {
        cx.history.warn(format!(
            "{path}'s user data has changed, and its running hosts did not run it again"
        ));
    }

    for index in hosts.len()..spec.amount as usize {
        let number = cx.record.fleet.hosts.len().to_string();
        let id = HostId::new(ids::derived("i", &[&cx.record.identity.id, path, &number]));
        let plain = plain_server(cx, path, &id)?;
        let numbered = |name: &Option<String>| name.as_deref().map(|name| numbered(name, index));
        let server = Server {
            owner: Some(path.clone()),
            index,
            host_name: numbered(&spec.host_name).unwrap_or(plain.host_name),
            instance_name: numbered(&spec.instance_name).unwrap_or(plain.instance_name),
            is_image_assumed,
            is_image_custom: own
                .as_ref()
                .is_some_and(|it| it.base.is_none() || it.has_the_repository()),
            image: image.clone().unwrap_or(plain.image),
            instance_type: machine.instance_type.clone().unwrap_or(plain.instance_type),
            zone: spec.zone_id.clone().unwrap_or(plain.zone),
            private_ip: spec.private_ip.clone().filter(|_| index == 0).unwrap_or(plain.private_ip),
            windows: spec.windows,
            ..plain
        };
        let host = Host { server, data_disks: machine.data_disks.clone(), ..Host::default() };
        cx.record.edit().fleet.hosts.insert(id.clone(), host);
        let user_data = user_data.clone().filter(|text| !text.is_empty());
        if let Some(script) = own.as_ref().and_then(|it| it.script.as_ref()) {
            image::start(cx, &id, script, user_data.map(|text| (from.clone(), text)));
        } else if let Some(text) = user_data {
            cx.queue(from, &id, ScriptKind::UserData, Work::UserData(text));
        }
        hosts.push(id);
    }
    Ok(State::Servers(Servers { hosts, ready_by: cx.history.now + HEAD_START }))
}

pub(crate) fn are_ready(cx: &Context, servers: &Servers) -> bool {
    let fleet = &cx.record.fleet;
    let is_booting = servers.hosts.iter().any(|id| fleet.hosts[id].is_booting());
    cx.history.now >= servers.ready_by && !cx.hosts_may_lag() && !is_booting
        || servers.hosts.iter().all(|id| fleet.have_ended(&fleet.hosts[id].scripts))
}

/// Makes sure that there is a host for `id`, which the resource at `path` names without making it.
pub(crate) fn add_existing(
    cx: &mut Context,
    path: &ResourcePath,
    id: &HostId,
) -> Result<(), ResourceFailure> {
    if id.parse::<Ipv4Addr>().is_ok() {
        let text = Sentence::quoting(format!("{id} is an address, not an instance id"));
        return Err(ResourceFailure::certain("InstanceNotExists", path, text));
    }
    let enrolment = (cx.environment.enrolment)(id);
    if !cx.record.fleet.hosts.contains_key(id) {
        let server = plain_server(cx, path, id)?;
        cx.record.edit().fleet.hosts.insert(id.clone(), Host { server, ..Host::default() });
        // On a server the id may be that of a machine, mistyped.
        if !cx.record.options.closed && enrolment == Enrolment::Never {
            let words =
                Sentence::own(" is no enrolled machine, so its commands run on a simulated host");
            cx.history.warn_of(cx.record.fleet.mention(id).then(words));
        }
    }
    let host = &cx.record.fleet.hosts[id];
    let is_enrolled = host.server.owner.is_none() && enrolment == Enrolment::Current;
    if enrolment == Enrolment::Revoked || host.is_real && !is_enrolled {
        let text = cx.record.fleet.mention(id).then(Sentence::own(" is no longer enrolled"));
        return Err(ResourceFailure::certain("InstanceNotExists", path, text));
    }
    if is_enrolled && !host.is_real {
        let fleet = &mut cx.record.edit().fleet;
        fleet.switch_off(id, Power::Cold, "gave way to an enrolled machine", &mut cx.history);
        fleet.hosts[id].is_real = true;
    }
    Ok(())
}

/// The stack's next server, where the template says nothing of it.
fn plain_server(cx: &Context, path: &ResourcePath, id: &HostId) -> Result<Server, ResourceFailure> {
    let count = cx.record.fleet.hosts.len();
    if count >= MAX_HOSTS {
        let text = format!("a simulated stack has at most {MAX_HOSTS} hosts");
        let failure = ResourceFailure::certain("QuotaExceeded", path, Sentence::own(&text));
        return Err(failure.doubted(vec![ros_model::Doubt::Unsupported(text)]));
    }
    let address = |base: Ipv4Addr| Ipv4Addr::from_bits(base.to_bits() + count as u32).to_string();
    let name = default_host_name(id);
    Ok(Server {
        id: id.clone(),
        host_name: name.clone(),
        instance_name: name,
        image: "centos_7".into(),
        instance_type: "ecs.g6.large".into(),
        zone: format!("{}-h", cx.record.identity.region),
        private_ip: address(PRIVATE_BASE),
        public_ip: address(PUBLIC_BASE),
        ..Server::default()
    })
}

/// ECS numbers the names of a group by a `[first,digits]` inside them.
fn numbered(name: &str, index: usize) -> String {
    let expand = || {
        let (prefix, rest) = name.split_once('[')?;
        let (range, suffix) = rest.split_once(']')?;
        let (first, digits) = range.split_once(',').unwrap_or((range, ""));
        let number = first.trim().parse::<u32>().unwrap_or(0) as usize + index;
        let digits = digits.trim().parse().unwrap_or(6).min(6);
        Some(format!("{prefix}{number:0digits$}{suffix}"))
    };
    expand().unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::numbered;

    #[test]
    fn names_are_numbered_as_ecs_does() {
        assert_eq!(numbered("node-[1,3]-a", 2), "node-003-a");
        assert_eq!(numbered("node-[]", 1), "node-000001");
        assert_eq!(numbered("node", 1), "node");
    }
}
