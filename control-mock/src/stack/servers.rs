//! Resources that make servers: instances, instance groups and scaling groups.

use std::net::Ipv4Addr;

use ros_protocol::Work;
use ros_template::spec::{Instances, ScalingGroupEnable, Spec};
use serde_json::{Map, Value, json};

use super::resource::Servers;
use super::schedule::Setback;
use super::{Host, Resource, ScriptKind, Stack, State};
use crate::ids;
use crate::time::{Millis, SECOND};

/// How many hosts a stack may have had. It is also the largest MaxAmount that ROS takes.
const MAX_HOSTS: usize = 1000;

/// A real instance is complete once it runs, and its user data races whatever follows. Giving user
/// data this start makes quick scripts come out the same way each time, and leaves slow ones racing.
const HEAD_START: Millis = 5 * SECOND;

const PRIVATE_BASE: Ipv4Addr = Ipv4Addr::new(192, 168, 0, 10);
/// In the block set aside for tests, so that it is nobody's address.
const PUBLIC_BASE: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 10);

/// An attribute's name, and where a host keeps it.
type Field = (&'static str, fn(&Host) -> &str);

impl Stack {
    pub(super) fn enable_scaling(
        &mut self,
        path: &str,
        enable: &ScalingGroupEnable,
        now: Millis,
    ) -> Result<State, Setback> {
        let ids = self.resources.values().map(|resource| &resource.physical_id);
        let mut candidates = enable.configuration_id.iter().chain(ids);
        let configuration = candidates.find_map(|id| match self.definition(id)? {
            (path, Spec::ScalingConfiguration(it)) if it.group_id == enable.group_id => {
                Some((path, it))
            }
            _ => None,
        });
        let from = configuration.as_ref().map_or(path, |(path, _)| path).to_owned();
        let spec = Instances {
            group: true,
            amount: self.scaling_size(enable).try_into().unwrap_or(u32::MAX),
            windows: configuration.as_ref().is_some_and(|(_, it)| it.windows),
            user_data: configuration.and_then(|(_, it)| it.user_data),
            host_name: None,
            instance_name: None,
            private_ip: None,
            zone_id: None,
        };
        self.resize(path, &from, &spec, now)
    }

    /// How many hosts the scaling group launches: its size after the rules, less those added by hand.
    pub(super) fn scaling_size(&self, enable: &ScalingGroupEnable) -> usize {
        let Some((_, Spec::ScalingGroup(group))) = self.definition(&enable.group_id) else {
            return 0;
        };
        let mut size = i64::from(group.size);
        for ari in &enable.rule_aris {
            if let Some((_, Spec::ScalingRule(rule))) = self.definition(ari) {
                let wanted = match rule.adjustment_type.as_str() {
                    "TotalCapacity" => rule.adjustment_value,
                    "PercentChangeInCapacity" => {
                        size + size.saturating_mul(rule.adjustment_value) / 100
                    }
                    _ => size.saturating_add(rule.adjustment_value),
                };
                size = wanted.clamp(0, group.max_size.into());
            }
        }
        usize::try_from(size).unwrap_or(0).saturating_sub(enable.instance_ids.len())
    }

    pub(super) fn servers_ready(&self, servers: &Servers, now: Millis) -> bool {
        now >= servers.ready_by
            || servers.hosts.iter().all(|id| self.all_ended(&self.hosts[id].scripts))
    }

    /// Makes sure that there is a host for `id`, which a template may name without making it.
    pub(super) fn existing_host(&mut self, path: &str, id: &str) -> Result<(), Setback> {
        if id.parse::<Ipv4Addr>().is_ok() {
            return Err(Setback::certain(
                "InstanceNotExists",
                path,
                format!("{id} is an address, not an instance id"),
            ));
        }
        if !self.hosts.contains_key(id) {
            let host = self.new_host(path, id.to_owned())?;
            self.edit().hosts.insert(id.to_owned(), host);
        }
        Ok(())
    }

    pub(super) fn server_attributes(
        &self,
        resource: &Resource,
        servers: &Servers,
    ) -> Map<String, Value> {
        let hosts = || servers.hosts.iter().map(|id| &self.hosts[id]);
        let fields: [Field; 5] = [
            ("InstanceId", |host| &host.id),
            ("PrivateIp", |host| &host.private_ip),
            ("PublicIp", |host| &host.public_ip),
            ("HostName", |host| &host.host_name),
            ("ZoneId", |host| &host.zone),
        ];
        if resource.r#type.ends_with("ScalingGroupEnable") {
            let details =
                hosts().map(|host| json!({"InstanceId": host.id, "LifecycleState": "InService"}));
            Map::from_iter([
                ("ScalingInstances".to_owned(), json!(servers.hosts)),
                ("ScalingInstanceDetails".to_owned(), details.collect()),
                ("ScalingGroupId".to_owned(), json!(resource.properties.get("ScalingGroupId"))),
                ("LifecycleState".to_owned(), json!("Active")),
            ])
        } else if resource.r#type.contains("Group") {
            let list = |(name, field): Field| (format!("{name}s"), hosts().map(field).collect());
            fields.into_iter().map(list).collect()
        } else {
            fields
                .into_iter()
                .map(|(name, field)| (name.to_owned(), json!(hosts().next().map(field))))
                .collect()
        }
    }

    /// Grows or shrinks the hosts of `path`. `from` is the resource that holds their user data.
    pub(super) fn resize(
        &mut self,
        path: &str,
        from: &str,
        spec: &Instances,
        now: Millis,
    ) -> Result<State, Setback> {
        let mut hosts = match &self.resources[path].state {
            State::Servers(servers) => servers.hosts.clone(),
            _ => Vec::new(),
        };
        // The newest go first. They are released when the update succeeds.
        hosts.truncate(spec.amount as usize);
        let text = |key| {
            self.resources[from].properties.get(key).and_then(Value::as_str).map(str::to_owned)
        };
        let (image, instance_type) = (text("ImageId"), text("InstanceType"));

        for index in hosts.len()..spec.amount as usize {
            let id = ids::derived("i", &[&self.identity.id, path, &self.hosts.len().to_string()]);
            let plain = self.new_host(path, id.clone())?;
            let numbered =
                |name: &Option<String>| name.as_deref().map(|name| numbered(name, index));
            let host = Host {
                owner: Some(path.to_owned()),
                index,
                host_name: numbered(&spec.host_name).unwrap_or(plain.host_name),
                instance_name: numbered(&spec.instance_name).unwrap_or(plain.instance_name),
                image: image.clone().unwrap_or(plain.image),
                instance_type: instance_type.clone().unwrap_or(plain.instance_type),
                zone: spec.zone_id.clone().unwrap_or(plain.zone),
                private_ip: spec
                    .private_ip
                    .clone()
                    .filter(|_| index == 0)
                    .unwrap_or(plain.private_ip),
                windows: spec.windows,
                ..plain
            };
            self.edit().hosts.insert(id.clone(), host);
            let user_data = self.options.user_data.as_ref().or(spec.user_data.as_ref());
            if let Some(text) = user_data.filter(|text| !text.is_empty()).cloned() {
                self.queue(from, &id, ScriptKind::UserData, Work::UserData(text), now);
            }
            hosts.push(id);
        }
        Ok(State::Servers(Servers { hosts, ready_by: now + HEAD_START }))
    }

    fn new_host(&self, path: &str, id: String) -> Result<Host, Setback> {
        if self.hosts.len() >= MAX_HOSTS {
            let text = format!("a simulated stack has at most {MAX_HOSTS} hosts");
            return Err(Setback {
                doubts: vec![text.clone()],
                ..Setback::certain("QuotaExceeded", path, text)
            });
        }
        let address = |base: Ipv4Addr| {
            Ipv4Addr::from_bits(base.to_bits() + self.hosts.len() as u32).to_string()
        };
        let letters: String = id
            .trim_start_matches("i-")
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(40)
            .collect();
        Ok(Host {
            host_name: format!("iZ{letters}Z"),
            instance_name: format!("iZ{letters}Z"),
            image: "centos_7".into(),
            instance_type: "ecs.g6.large".into(),
            zone: format!("{}-h", self.identity.region),
            private_ip: address(PRIVATE_BASE),
            public_ip: address(PUBLIC_BASE),
            id,
            ..Host::default()
        })
    }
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
