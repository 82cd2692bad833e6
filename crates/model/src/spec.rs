//! What each kind of resource that is simulated is to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It is generic only so that this module need not know documents. Others use [`crate::Spec`].
pub enum Spec<Template> {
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
    Stack(NestedStack<Template>),
    Sleep(Sleep),
    Assertion(Assertion),
    /// Any other type, and a stack given by URL or id.
    Other,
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

/// A pause between other resources, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sleep {
    pub on_create: u32,
    pub on_update: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assertion {
    /// Why it does not hold.
    pub failure: Option<String>,
    /// Whether that fails the stack.
    pub aborts: bool,
    /// A value that it compares was made up.
    pub is_guessed: bool,
}

/// ShowProgressEvent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Disabled,
    Enabled,
    OnCreate,
}

/// An Instance, an InstanceGroup, or a clone of either.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Instances {
    pub group: bool,
    pub amount: u32,
    pub user_data: Option<String>,
    pub host_name: Option<String>,
    pub instance_name: Option<String>,
    pub private_ip: Option<String>,
    pub zone_id: Option<String>,
    pub windows: bool,
}

/// Judged by the image's name or id.
pub fn is_windows_image(image: &str) -> bool {
    let image = image.to_lowercase();
    image.starts_with("win") || image.contains("windows")
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    pub r#type: String,
    /// Decoded, if it was Base64.
    pub content: String,
    pub timeout: u32,
    pub working_dir: Option<String>,
    pub enable_parameter: bool,
    /// The command line that runs it, in place of the shell.
    pub launcher: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Invocation {
    pub command_id: Option<String>,
    pub command_name: Option<String>,
    pub instance_ids: Vec<String>,
    pub sync: bool,
    /// `None` means the command's.
    pub timeout: Option<u32>,
    pub username: Option<String>,
    /// `None` means the command's.
    pub launcher: Option<String>,
    pub parameters: BTreeMap<String, String>,
    /// Variables for the script.
    pub environment: Vec<(String, String)>,
    pub repeat: Repeat,
    /// `None` if it waits for as long as its command runs.
    pub patience: Option<Patience>,
}

impl Invocation {
    /// Whether it runs its command at once, and the stack waits for the exit code.
    pub fn is_awaited(&self) -> bool {
        self.sync && self.repeat == Repeat::Once
    }
}

/// How long an invocation waits for its command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patience {
    pub seconds: u32,
    /// If not, it then counts as a success.
    pub then_fails: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Repeat {
    #[default]
    Once,
    Period,
    NextRebootOnly,
    EveryReboot,
}

impl Repeat {
    /// By the names that ECS has for them, the default first.
    pub const MODES: [(&str, Self); 4] = [
        ("Once", Self::Once),
        ("Period", Self::Period),
        ("NextRebootOnly", Self::NextRebootOnly),
        ("EveryReboot", Self::EveryReboot),
    ];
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

pub struct NestedStack<Template> {
    pub template: Template,
    pub parameters: BTreeMap<String, Value>,
    pub timeout_minutes: u32,
}

impl<Template> Spec<Template> {
    /// How it runs a command, its own or another's.
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Self::RunCommand(_, it) | Self::Invocation(it) => Some(it),
            _ => None,
        }
    }
}

/// The parameters that Cloud Assistant gives every command.
#[derive(Default)]
pub struct BuiltIns<'a> {
    pub region: &'a str,
    pub account: &'a str,
    pub instance_id: &'a str,
    pub instance_name: &'a str,
    pub invoke_id: &'a str,
    pub command_id: &'a str,
}

impl Command {
    /// The default comes first.
    pub const TYPES: [&str; 3] = ["RunShellScript", "RunBatScript", "RunPowerShellScript"];

    /// As one host gets it from `invocation`.
    pub fn for_host(&self, invocation: &Invocation, given: &BuiltIns) -> ros_protocol::Command {
        let built_in = [
            ("RegionId", given.region),
            ("AccountId", given.account),
            ("InstanceId", given.instance_id),
            ("InstanceName", given.instance_name),
            ("InvokeId", given.invoke_id),
            ("CommandId", given.command_id),
        ];
        let built_in = built_in.map(|(name, value)| (format!("ACS::{name}"), value.to_owned()));
        ros_protocol::Command {
            r#type: self.r#type.clone(),
            command_content: self.content.clone(),
            timeout: invocation.timeout.unwrap_or(self.timeout).into(),
            working_dir: self.working_dir.clone(),
            username: invocation.username.clone(),
            launcher: invocation.launcher.clone().or(self.launcher.clone()),
            enable_parameter: self.enable_parameter,
            parameters: invocation.parameters.clone().into_iter().chain(built_in).collect(),
            environment: invocation.environment.clone(),
        }
    }
}
