//! Lowers ROS to the model.

use std::sync::Arc;

use ros_model::{Change, Created, Dialect, Kind, Machine, Types};
use serde_json::{Map, Value};

use crate::{Template, attributes};

/// The template language of Alibaba Cloud ROS.
pub struct Ros;

impl Types for Ros {
    fn kind(&self, r#type: &str) -> Kind {
        let starts = |prefix| r#type.starts_with(prefix);
        match r#type {
            "ALIYUN::ROS::WaitConditionHandle" => Kind::Handle,
            "ALIYUN::ROS::WaitCondition" => Kind::Wait,
            "ALIYUN::ROS::Stack" => Kind::Stack,
            "ALIYUN::ECS::Instance" | "ALIYUN::ECS::InstanceClone" => Kind::Instance,
            "ALIYUN::ECS::InstanceGroup" | "ALIYUN::ECS::InstanceGroupClone" => Kind::InstanceGroup,
            "ALIYUN::ECS::RunCommand" | "ALIYUN::ECS::Invocation" => Kind::Invocation,
            "ALIYUN::ECS::Disk" => Kind::Disk,
            "ALIYUN::ECS::DiskAttachment" => Kind::DiskAttachment,
            "ALIYUN::ECS::Command" => Kind::Command,
            "ALIYUN::ESS::ScalingGroup" => Kind::ScalingGroup,
            "ALIYUN::ESS::ScalingConfiguration" => Kind::ScalingConfiguration,
            "ALIYUN::ESS::ScalingRule" => Kind::ScalingRule,
            "ALIYUN::ESS::ScalingGroupEnable" => Kind::ScalingGroupEnable,
            "ALIYUN::OOS::Execution" => Kind::Installer,
            "ALIYUN::ROS::CustomResource" => Kind::Opaque,
            _ if starts("MODULE::") => Kind::Installer,
            _ if ["Custom::", "ALIYUN::OOS::", "DATASOURCE::OOS::"].into_iter().any(starts) => {
                Kind::Opaque
            }
            _ => Kind::Other,
        }
    }

    fn machine(&self, r#type: &str, properties: &Map<String, Value>) -> Machine {
        let text = |key| properties.get(key).and_then(Value::as_str).map(str::to_owned);
        let option = properties.get("ImageOptions").and_then(|it| it.get("LoginAsNonRoot"));
        let has_user = option.and_then(crate::convert::boolean).unwrap_or(false);
        let users = Vec::from_iter(has_user.then(|| "ecs-user".to_owned()));
        let disks = properties.get("DiskMappings").and_then(Value::as_array).into_iter().flatten();
        let data_disks =
            disks.filter_map(Value::as_object).map(|it| self.disk_size(r#type, it)).collect();
        Machine { image: text("ImageId"), instance_type: text("InstanceType"), users, data_disks }
    }

    fn disk_size(&self, _: &str, properties: &Map<String, Value>) -> u32 {
        ros_model::disk_size(properties.get("Size"))
    }

    fn change(
        &self,
        r#type: &str,
        before: &Map<String, Value>,
        after: &Map<String, Value>,
    ) -> Change {
        let differs = |key: &str| before.get(key) != after.get(key);
        let fixed = ["Handle", "Timeout", "ShowProgressEvent"].into_iter().find(|key| differs(key));
        match fixed.filter(|_| self.kind(r#type) == Kind::Wait) {
            Some(key) => Change::Replacement(key),
            None if after.keys().all(|key| key == "InstanceIds" || !differs(key)) => {
                Change::OnlyHosts
            }
            None => Change::InPlace,
        }
    }

    fn attributes(&self, r#type: &str, created: &Created) -> Map<String, Value> {
        attributes::of(self.kind(r#type), created)
    }
}

pub const DIALECT: Dialect = Dialect {
    open: |bytes| Ok(Arc::new(Template::parse(bytes)?)),
    types: &Ros,
    handle_type: "ALIYUN::ROS::WaitConditionHandle",
    wait_type: "ALIYUN::ROS::WaitCondition",
    stack_type: "ALIYUN::ROS::Stack",
    result_attributes: &["InvokeResults", "InvokeInstances"],
    stand_ins: crate::compute_nest::stand_ins,
    output_prefix: "Outputs.",
};
