//! Answers for resources that do not exist: marks for handles and Data, and placeholders.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::OnceLock;

use ros_template::{Plan, Resolver, Spec};
use serde_json::{Value, json};

use crate::marks::{Mark, UNKNOWN};

pub(crate) const HANDLE: &str = "ALIYUN::ROS::WaitConditionHandle";
pub(crate) const CONDITION: &str = "ALIYUN::ROS::WaitCondition";
/// How a CurlCli starts.
pub(crate) const CURL: &str = "curl -i -X POST -H 'Content-Type";
/// Above the number of resources that a stack can have, so that each level's marks are its own.
const MARKS_PER_LEVEL: usize = 1000;

pub(crate) struct StandIn<'a> {
    plan: &'a Plan,
    pub indices: HashMap<&'a str, usize>,
    first_mark: usize,
    /// The size of each instance group, once it is known.
    amounts: Vec<OnceLock<u32>>,
}

impl<'a> StandIn<'a> {
    pub(crate) fn new(plan: &'a Plan, level: usize) -> Self {
        let names = plan.resources().iter().map(|resource| resource.name.as_str());
        let amounts = vec![OnceLock::new(); plan.resources().len()];
        Self {
            plan,
            indices: names.zip(0..).collect(),
            first_mark: level * MARKS_PER_LEVEL,
            amounts,
        }
    }

    /// The number in the marks of the resource at `index`.
    pub(crate) fn mark(&self, index: usize) -> usize {
        self.first_mark + index
    }

    pub(crate) fn note(&self, index: usize, spec: &Spec) {
        if let Spec::Instances(instances) = spec {
            self.amounts[index].get_or_init(|| instances.amount);
        }
    }

    /// The resource that made the instance with this id.
    pub(crate) fn maker(&self, id: &str) -> Option<usize> {
        let mark: usize = id.strip_prefix("i-made")?.split_once('n')?.0.parse().ok()?;
        // An id that a parent stack passed down names no resource of this one.
        mark.checked_sub(self.first_mark).filter(|&index| index < self.amounts.len())
    }

    pub(crate) fn instance_ids(&self, index: usize) -> Vec<String> {
        self.hosts(index).map(|nth| format!("i-made{}n{nth}", self.mark(index))).collect()
    }

    fn hosts(&self, index: usize) -> Range<u32> {
        0..self.amounts[index].get().copied().unwrap_or(1)
    }

    /// An address or a name that no other host has, since a script may make its signal's id of it.
    fn host_attribute(&self, index: usize, nth: u32, attribute: &str) -> String {
        let number = (self.mark(index) as u32) << 10 | nth;
        match attribute.trim_end_matches('s') {
            "PrivateIp" => Ipv4Addr::from_bits(0x0a00_0000 | number).to_string(),
            "PublicIp" => Ipv4Addr::from_bits(0x0a80_0000 | number).to_string(),
            _ => format!("host{number}"),
        }
    }

    /// In the shapes, and at about the lengths, of the real ones.
    fn handle(&self, index: usize, attribute: &str) -> Value {
        let url = format!(
            "http://handle.invalid/waitcondition?stackname=stack&stackid={:036}&resource=Handle\
             &expire=1800000000&signature={}",
            0,
            Mark::Handle.of(self.mark(index))
        );
        let curl = format!(
            "{CURL}: application/json' -H 'Accept: application/json' -H 'x-acs-region-id: cn-hangzhou'"
        );
        match attribute {
            "URL" => url,
            "Headers" => return json!({"Content-Type": "application/json"}),
            "CurlCli" => format!("{curl} {}", url.replace('&', r"\&")),
            "PowerShellCurlCli" => format!("curl -Uri \"{url}\" -Method Post"),
            _ => format!("{} \"{url}\"", curl.replace('\'', "\"")),
        }
        .into()
    }

    fn find(&self, resource: &str) -> (usize, &str) {
        let index = self.indices[resource];
        (index, &self.plan.resources()[index].r#type)
    }
}

fn makes_instances(kind: &str) -> bool {
    let rest = kind.strip_prefix("ALIYUN::ECS::Instance");
    matches!(rest, Some("" | "Group" | "Clone" | "GroupClone"))
}

impl Resolver for StandIn<'_> {
    fn reference(&self, resource: &str) -> Value {
        match self.find(resource) {
            (_, HANDLE) => resource.into(),
            (index, kind) if makes_instances(kind) => self.instance_ids(index).join(",").into(),
            _ => self.plan.placeholder(resource, None),
        }
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        let (index, kind) = self.find(resource);
        Ok(match (kind, attribute) {
            (HANDLE, _) => self.handle(index, attribute),
            (CONDITION, "Data") => {
                format!("{{\"{}\": \"{UNKNOWN}\"}}", Mark::Data.of(self.mark(index))).into()
            }
            (CONDITION, _) => "{}".into(),
            (_, "InstanceId") if makes_instances(kind) => self.reference(resource),
            (_, "InstanceIds") if makes_instances(kind) => self.instance_ids(index).into(),
            (_, "PrivateIps" | "PublicIps" | "HostNames") if makes_instances(kind) => {
                self.hosts(index).map(|nth| self.host_attribute(index, nth, attribute)).collect()
            }
            (_, "PrivateIp" | "PublicIp") if makes_instances(kind) => {
                self.host_attribute(index, 0, attribute).into()
            }
            (_, "CommandId" | "ScalingGroupId" | "ScalingConfigurationId") => {
                self.reference(resource)
            }
            _ => self.plan.placeholder(resource, Some(attribute)),
        })
    }
}
