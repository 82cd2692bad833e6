//! Answers for resources that do not exist: marks for handles and Data, and placeholders.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::OnceLock;

use ros_model::{Blueprint, Created, Gathered, HostId, Kind, Resolver, Server};
use serde_json::Value;

use crate::marks::{Mark, UNKNOWN};

/// Above the number of resources that a stack can have, so that each level's marks are its own.
const MARKS_PER_LEVEL: usize = 1000;

pub(crate) struct StandIn<'a> {
    plan: &'a dyn Blueprint,
    pub indices: HashMap<&'a str, usize>,
    first_mark: usize,
    /// The servers of each resource that makes some, once their number is known.
    servers: Vec<OnceLock<Vec<Server>>>,
}

impl<'a> StandIn<'a> {
    pub(crate) fn new(plan: &'a dyn Blueprint, level: usize) -> Self {
        let names = plan.resources().iter().map(|resource| resource.name.as_str());
        let servers = vec![OnceLock::new(); plan.resources().len()];
        Self {
            plan,
            indices: names.zip(0..).collect(),
            first_mark: level * MARKS_PER_LEVEL,
            servers,
        }
    }

    /// The number in the marks of the resource at `index`.
    pub(crate) fn mark(&self, index: usize) -> usize {
        self.first_mark + index
    }

    /// Says how many servers the resource at `index` makes. Until then, it is taken to make one.
    pub(crate) fn make_servers(&self, index: usize, count: u32) -> &[Server] {
        // Each has an address and a name of its own, since a script may make its signal's id of those.
        let server = |nth: u32| {
            let number = (self.mark(index) as u32) << 10 | nth;
            Server {
                id: HostId::new(format!("i-made{}n{nth}", self.mark(index))),
                host_name: format!("host{number}"),
                private_ip: Ipv4Addr::from_bits(0x0a00_0000 | number).to_string(),
                public_ip: Ipv4Addr::from_bits(0x0a80_0000 | number).to_string(),
                zone: "cn-hangzhou-h".into(),
                ..Server::default()
            }
        };
        self.servers[index].get_or_init(|| (0..count).map(server).collect())
    }

    /// The resource that made the instance with this id.
    pub(crate) fn maker(&self, id: &str) -> Option<usize> {
        let mark: usize = id.strip_prefix("i-made")?.split_once('n')?.0.parse().ok()?;
        // An id that a parent stack passed down names no resource of this one.
        mark.checked_sub(self.first_mark).filter(|&index| index < self.servers.len())
    }

    pub(crate) fn instance_ids(&self, index: usize) -> Vec<String> {
        self.make_servers(index, 1).iter().map(|server| server.id.to_string()).collect()
    }

    /// Shows `look` what would exist of `resource`, unless that is a mere placeholder.
    fn with_created<T>(
        &self,
        resource: &str,
        look: impl FnOnce(Kind, &Created) -> Option<T>,
    ) -> Option<T> {
        let index = self.indices[resource];
        let kind = self.plan.types().kind(&self.plan.resources()[index].r#type);
        match kind {
            Kind::Handle => {
                // At about the length of a real one.
                let url = format!(
                    "http://handle.invalid/waitcondition?stackname=stack&stackid={:036}&resource=Handle\
                     &expire=1800000000&signature={}",
                    0,
                    Mark::Handle.of(self.mark(index))
                );
                look(kind, &Created::Handle { url: &url, region: ros_model::DEFAULT_REGION })
            }
            Kind::Wait => {
                let data = format!("{{\"{}\": \"{UNKNOWN}\"}}", Mark::Data.of(self.mark(index)));
                let now = Gathered { data, ..Gathered::default() };
                look(kind, &Created::Wait { now, last: Gathered::default() })
            }
            Kind::Instance | Kind::InstanceGroup | Kind::ScalingGroupEnable => {
                let servers = self.make_servers(index, 1).iter().collect();
                look(kind, &Created::Servers { servers, properties: None })
            }
            Kind::Command | Kind::ScalingGroup | Kind::ScalingConfiguration | Kind::ScalingRule => {
                look(
                    kind,
                    &Created::Definition { id: self.plan.placeholder(resource, None).as_str()? },
                )
            }
            _ => None,
        }
    }
}

impl Resolver for StandIn<'_> {
    fn reference(&self, resource: &str) -> Value {
        let id = self.with_created(resource, |kind, created| {
            created.id().or((kind == Kind::Handle).then_some(resource)).map(Value::from)
        });
        id.unwrap_or_else(|| self.plan.placeholder(resource, None))
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        let r#type = &self.plan.resources()[self.indices[resource]].r#type;
        let known = self.with_created(resource, |_, it| {
            self.plan.types().attributes(r#type, it).remove(attribute)
        });
        Ok(known
            .filter(|it| !it.is_null())
            .unwrap_or_else(|| self.plan.placeholder(resource, Some(attribute))))
    }
}
