//! What evaluation must know of some resource types.

use crate::node::{Node, type_of};

/// All the attributes of a type, where they are known for certain.
pub(crate) fn attributes(kind: &str) -> Option<&'static [&'static str]> {
    match kind {
        "ALIYUN::ROS::WaitConditionHandle" => {
            Some(&["CurlCli", "WindowsCurlCli", "PowerShellCurlCli", "Headers", "URL"])
        }
        "ALIYUN::ROS::WaitCondition" => Some(&[
            "Data",
            "ErrorData",
            "JoinedErrorData",
            "LastData",
            "LastErrorData",
            "JoinedLastErrorData",
        ]),
        _ => None,
    }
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
        _ => attributes(kind).is_some(),
    }
}

/// A nested stack's template, where it is written as a map. Its functions are its own.
pub(crate) fn inline_body(declaration: &Node) -> Option<&Node> {
    let body = declaration.get("Properties")?.get("TemplateBody")?;
    let is_stack =
        ["ALIYUN::ROS::Stack", "ALIYUN::ROS::StackGroup"].contains(&type_of(declaration));
    (is_stack && body.as_map().is_some() && body.call().is_none()).then_some(body)
}
