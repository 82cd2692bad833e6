//! The properties of the resource types that are simulated, typed and validated.

mod fields;
mod read;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use crate::Template;
use crate::node::Node;
use crate::template::type_of;

/// The limit on UserData that ROS documents. ECS itself takes up to [`MAX_USER_DATA_BYTES`].
pub const DOCUMENTED_USER_DATA_BYTES: usize = 16 << 10;
pub const MAX_USER_DATA_BYTES: usize = 32 << 10;
/// The limit on CommandContent, in Base64, that ROS documents. ECS takes [`MAX_COMMAND_BYTES`].
pub const DOCUMENTED_COMMAND_BYTES: usize = 16 << 10;
pub const MAX_COMMAND_BYTES: usize = 24 << 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Spec {
    Handle(Handle),
    WaitCondition(WaitCondition),
    Instances(Instances),
    RunCommand(Command, Invocation),
    Command(Command),
    Invocation(Invocation),
    ScalingGroup(ScalingGroup),
    ScalingConfiguration(ScalingConfiguration),
    ScalingRule(ScalingRule),
    ScalingGroupEnable(ScalingGroupEnable),
    Stack(NestedStack),
    /// Any other type, and a stack given by URL or id, with its evaluated properties.
    Other(Map<String, Value>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handle {
    /// Whether Mode is `Increment` rather than `Full`.
    pub increment: bool,
    /// `None` for -1, the default.
    pub count: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaitCondition {
    /// The Ref of a handle.
    pub handle: String,
    pub count: u32,
    /// In seconds, as every timeout here is.
    pub timeout: u32,
    pub progress: Progress,
}

/// ShowProgressEvent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Disabled,
    Enabled,
    OnCreate,
}

/// An Instance, an InstanceGroup, or a clone of either.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instances {
    pub group: bool,
    pub amount: u32,
    pub user_data: Option<String>,
    pub host_name: Option<String>,
    pub instance_name: Option<String>,
    pub private_ip: Option<String>,
    pub zone_id: Option<String>,
    /// Judged by the ImageId.
    pub windows: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    pub r#type: String,
    /// Decoded, if it was Base64.
    pub content: String,
    pub timeout: u32,
    pub working_dir: Option<String>,
    pub enable_parameter: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub command_id: Option<String>,
    pub command_name: Option<String>,
    pub instance_ids: Vec<String>,
    pub sync: bool,
    /// `None` means the command's.
    pub timeout: Option<u32>,
    pub username: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub repeat: Repeat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Once,
    Period,
    NextRebootOnly,
    EveryReboot,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScalingGroup {
    /// DesiredCapacity, or else MinSize.
    pub size: u32,
    pub max_size: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScalingConfiguration {
    pub group_id: String,
    pub user_data: Option<String>,
    pub windows: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScalingRule {
    pub group_id: String,
    /// Empty for a rule that has none, such as one that tracks a target.
    pub adjustment_type: String,
    pub adjustment_value: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScalingGroupEnable {
    pub group_id: String,
    pub configuration_id: Option<String>,
    pub instance_ids: Vec<String>,
    pub rule_aris: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NestedStack {
    /// Its positions are those of the file, unless TemplateBody was text.
    pub template: Template,
    pub parameters: BTreeMap<String, Value>,
}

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
