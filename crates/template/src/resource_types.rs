//! What evaluation must know of some resource types.

use crate::node::{Functions, Node, type_of};
use crate::schema::{Names, Schema};

/// The attributes of a handle or a wait, the types for which any other is refused.
pub(crate) fn attributes(kind: &str) -> Option<Names> {
    is_wait(kind).then(|| Schema::of(kind)?.attributes()).flatten()
}

fn is_wait(kind: &str) -> bool {
    matches!(kind, "ALIYUN::ROS::WaitConditionHandle" | "ALIYUN::ROS::WaitCondition")
}

/// Whether a simulation gives this Ref or attribute as ROS would, so that misusing it is an error.
pub(crate) fn has_known_shape(kind: &str, attribute: Option<&str>) -> bool {
    match kind {
        "ALIYUN::ECS::Instance" => {
            matches!(attribute, Some("InstanceId" | "PrivateIp" | "PublicIp"))
        }
        "ALIYUN::ECS::InstanceGroup" => {
            matches!(attribute, Some("InstanceIds" | "PrivateIps" | "PublicIps" | "HostNames"))
        }
        _ => is_wait(kind),
    }
}

/// A nested stack's template, where it is written as a map. Its functions are its own.
pub fn inline_body(declaration: &Node) -> Option<&Node> {
    let body = declaration.get("Properties")?.get("TemplateBody")?;
    let is_stack =
        ["ALIYUN::ROS::Stack", "ALIYUN::ROS::StackGroup"].contains(&type_of(declaration));
    (is_stack && body.as_map().is_some() && body.call().is_none()).then_some(body)
}
