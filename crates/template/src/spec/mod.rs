//! The properties of the resource types that are simulated, typed and validated.

mod fields;
mod read;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use ros_model::spec::{
    Command, Handle, Instances, Invocation, Progress, Repeat, ScalingConfiguration, ScalingGroup,
    ScalingGroupEnable, ScalingRule, WaitCondition,
};

use crate::Template;
use crate::node::Node;
use crate::template::type_of;

/// The limit on UserData that ROS documents. ECS itself takes up to [`MAX_USER_DATA_BYTES`].
pub const DOCUMENTED_USER_DATA_BYTES: usize = 16 << 10;
pub const MAX_USER_DATA_BYTES: usize = 32 << 10;
/// The limit on CommandContent, in Base64, that ROS documents. ECS takes [`MAX_COMMAND_BYTES`].
pub const DOCUMENTED_COMMAND_BYTES: usize = 16 << 10;
pub const MAX_COMMAND_BYTES: usize = 24 << 10;

pub type Spec = ros_model::spec::Spec<Template>;
/// Its template's positions are those of the file, unless TemplateBody was text.
pub type NestedStack = ros_model::spec::NestedStack<Template>;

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

/// The length by which CommandContent is limited.
pub fn base64_length(content: &str) -> usize {
    content.len().div_ceil(3) * 4
}

pub(crate) fn decode_base64(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
