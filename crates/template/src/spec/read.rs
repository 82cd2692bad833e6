//! The rules for each resource type's properties.

use std::sync::Arc;

use ros_model::spec::{
    Command, Handle, Instances, Invocation, NestedStack, Progress, Repeat, ScalingConfiguration,
    ScalingGroup, ScalingGroupEnable, ScalingRule, Sleep, WaitCondition,
};
use ros_model::{MAX_COMMAND_BYTES, MAX_USER_DATA_BYTES, Spec, base64_length};

use super::fields::Fields;
use crate::convert::{decode_base64, pasted};
use crate::error::Result;
use crate::node::type_of;
use crate::resource_types::inline_body;

const MAX_WAIT_SECONDS: u32 = 43_200;
const DEFAULT_COMMAND_SECONDS: u32 = 60;
const MAX_INVOKED_INSTANCES: usize = 100;
const MAX_COMMAND_PARAMETERS: usize = 10;

impl Fields<'_> {
    pub(crate) fn spec(&self) -> Result<Spec> {
        let group_id = || self.id("ScalingGroupId").unwrap_or_default();
        Ok(match type_of(self.declaration) {
            "ALIYUN::ROS::WaitConditionHandle" => Spec::Handle(Handle {
                increment: self.choice("Mode", &[("Full", false), ("Increment", true)]),
                count: self.integer("Count", -1..=u32::MAX.into()).and_then(|n| n.try_into().ok()),
            }),
            "ALIYUN::ROS::WaitCondition" => Spec::WaitCondition(self.wait_condition()),
            "ALIYUN::ECS::Instance" | "ALIYUN::ECS::InstanceClone" => self.instances(None),
            "ALIYUN::ECS::InstanceGroup" => self.instances(Some(1000)),
            "ALIYUN::ECS::InstanceGroupClone" => self.instances(Some(100)),
            "ALIYUN::ECS::RunCommand" => {
                if self.get("CommandContentOnDeletion").is_none() {
                    self.require(&["CommandContent"]);
                }
                Spec::RunCommand(self.command(false), self.invocation(None))
            }
            "ALIYUN::ECS::Command" => Spec::Command(self.command(true)),
            "ALIYUN::ECS::Invocation" => {
                if self.get("CommandName").is_none() {
                    self.require(&["CommandId"]);
                }
                Spec::Invocation(self.invocation(self.count("Timeout", 10, u32::MAX)))
            }
            "ALIYUN::ESS::ScalingGroup" => {
                let size = |key| self.count(key, 0, 2000);
                let wanted = size("DesiredCapacity").or(size("MinSize")).unwrap_or(0);
                Spec::ScalingGroup(ScalingGroup {
                    size: wanted,
                    max_size: size("MaxSize").unwrap_or(wanted),
                })
            }
            "ALIYUN::ESS::ScalingConfiguration" => {
                Spec::ScalingConfiguration(ScalingConfiguration {
                    group_id: group_id(),
                    user_data: self.user_data(),
                    windows: self.is_windows(),
                })
            }
            "ALIYUN::ESS::ScalingRule" => Spec::ScalingRule(ScalingRule {
                group_id: group_id(),
                adjustment_type: self.text("AdjustmentType").unwrap_or_default(),
                adjustment_value: self.integer("AdjustmentValue", -10_000..=10_000).unwrap_or(0),
            }),
            "ALIYUN::ESS::ScalingGroupEnable" => Spec::ScalingGroupEnable(ScalingGroupEnable {
                group_id: group_id(),
                configuration_id: self.id("ScalingConfigurationId"),
                instance_ids: self.ids("InstanceIds"),
                rule_aris: self.ids("ScalingRuleAris"),
            }),
            "ALIYUN::ROS::Sleep" => Spec::Sleep(Sleep {
                on_create: self.count("CreateDuration", 0, u32::MAX).unwrap_or(0),
                on_update: self.count("UpdateDuration", 0, u32::MAX).unwrap_or(0),
            }),
            "ALIYUN::ROS::Assert" => Spec::Assertion(self.assertion()),
            "ALIYUN::ROS::Stack" => self.stack()?,
            _ => Spec::Other,
        })
    }

    fn wait_condition(&self) -> WaitCondition {
        self.require(&["Handle", "Timeout"]);
        let progress = [
            ("Disabled", Progress::Disabled),
            ("Enabled", Progress::Enabled),
            ("EnabledIfCreateStack", Progress::OnCreate),
        ];
        WaitCondition {
            handle: self.text("Handle").unwrap_or_default(),
            count: self.count("Count", 1, u32::MAX).unwrap_or(1),
            timeout: self.count("Timeout", 1, MAX_WAIT_SECONDS).unwrap_or(MAX_WAIT_SECONDS),
            progress: self.choice("ShowProgressEvent", &progress),
        }
    }

    /// `most` is the largest size of a group, and `None` for a single instance.
    fn instances(&self, most: Option<u32>) -> Spec {
        Spec::Instances(Instances {
            group: most.is_some(),
            // Templates size a group by formulas that can come to 0, which is taken to make none.
            amount: most.and_then(|most| self.count("MaxAmount", 0, most)).unwrap_or(1),
            user_data: self.user_data(),
            host_name: self.name("HostName"),
            instance_name: self.name("InstanceName"),
            private_ip: self.id("PrivateIpAddress"),
            zone_id: self.id("ZoneId"),
            windows: self.is_windows(),
        })
    }

    fn is_windows(&self) -> bool {
        ros_model::spec::is_windows_image(&self.id("ImageId").unwrap_or_default())
    }

    fn user_data(&self) -> Option<String> {
        let text = self.text("UserData")?;
        if text.len() > MAX_USER_DATA_BYTES {
            let why = format!("has {} bytes; the limit is {MAX_USER_DATA_BYTES}", text.len());
            self.refuse("UserData", why);
        }
        Some(text)
    }

    fn command(&self, base64_by_default: bool) -> Command {
        self.require(&["Type"]);
        self.short_text("Name", 128);
        self.short_text("Description", 512);
        let encoding = self.text("ContentEncoding");
        let mut content = self.text("CommandContent").unwrap_or_default();
        if encoding.map_or(base64_by_default, |name| name.eq_ignore_ascii_case("Base64")) {
            match decode_base64(&content) {
                Some(decoded) => content = decoded,
                None if (self.is_made_up)("CommandContent") => {}
                None => self.refuse(
                    "CommandContent",
                    "is not Base64; wrap it in Fn::Base64Encode, or set ContentEncoding: PlainText",
                ),
            }
        }
        let size = base64_length(&content);
        if size > MAX_COMMAND_BYTES {
            let why = format!("has {size} bytes in Base64; the limit is {MAX_COMMAND_BYTES}");
            self.refuse("CommandContent", why);
        }
        Command {
            r#type: self.choice("Type", &Command::TYPES.map(|it| (it, it))).into(),
            content,
            timeout: self.count("Timeout", 1, u32::MAX).unwrap_or(DEFAULT_COMMAND_SECONDS),
            working_dir: self.text("WorkingDir"),
            enable_parameter: self.flag("EnableParameter"),
            launcher: self.text("Launcher"),
        }
    }

    fn invocation(&self, timeout: Option<u32>) -> Invocation {
        let instance_ids = self.ids("InstanceIds");
        if !self.values.contains_key("InstanceIds") {
            self.require(&["InstanceIds"]);
        } else if instance_ids.len() > MAX_INVOKED_INSTANCES {
            let count = instance_ids.len();
            self.refuse(
                "InstanceIds",
                format!("has {count} ids; the limit is {MAX_INVOKED_INSTANCES}"),
            );
        }
        let parameters = self.map("Parameters");
        if parameters.len() > MAX_COMMAND_PARAMETERS {
            self.refuse("Parameters", format!("has over {MAX_COMMAND_PARAMETERS} entries"));
        }
        let repeat = self.choice("RepeatMode", &Repeat::MODES);
        Invocation {
            command_id: self.id("CommandId"),
            command_name: self.text("CommandName"),
            instance_ids,
            sync: self.flag("Sync"),
            timeout,
            username: self.short_text("Username", 255),
            launcher: self.text("Launcher"),
            parameters: parameters
                .iter()
                .map(|(key, value)| (key.clone(), pasted(value)))
                .collect(),
            environment: Vec::new(),
            patience: None,
            repeat: if self.text("Frequency").is_some() { Repeat::Period } else { repeat },
        }
    }

    /// Its template's positions are those of the file, unless TemplateBody was text.
    fn stack(&self) -> Result<Spec> {
        let template = match (inline_body(self.declaration), self.get("TemplateBody")) {
            (Some(body), _) => self.template.nested(body)?,
            (None, None) => return Ok(Spec::Other),
            (None, Some(body)) => match self.template.nested_text(&pasted(body)) {
                Ok(template) => template,
                Err(error) => {
                    let line = error.position.map_or(1, |position| position.line);
                    self.refuse(
                        "TemplateBody",
                        format!("is not a template: at its line {line}, {error}"),
                    );
                    return Ok(Spec::Other);
                }
            },
        };
        let given = self.map("Parameters").into_iter().filter(|(_, value)| !value.is_null());
        let timeout_minutes =
            self.count("TimeoutMins", 1, u32::MAX).unwrap_or(ros_model::DEFAULT_TIMEOUT_MINUTES);
        Ok(Spec::Stack(NestedStack {
            template: Arc::new(template),
            parameters: given.collect(),
            timeout_minutes,
        }))
    }
}
