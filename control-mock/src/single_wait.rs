//! The template behind `wait`, `boot` and the server's waits.

use ros_engine::Source;
use serde_json::json;

pub(crate) const HANDLE: &str = "WaitConditionHandle";
pub(crate) const CONDITION: &str = "WaitCondition";
pub(crate) const HOSTS: &str = "Hosts";

/// One condition, and a group of `hosts` if that is not 0.
pub(crate) fn source(count: u32, timeout_seconds: u64, hosts: u32) -> Source {
    let mut resources = json!({
        HANDLE: {"Type": "ALIYUN::ROS::WaitConditionHandle"},
        CONDITION: {
            "Type": "ALIYUN::ROS::WaitCondition",
            "Properties": {"Handle": {"Ref": HANDLE}, "Count": count, "Timeout": timeout_seconds},
        },
    });
    if hosts > 0 {
        let properties = json!({"MaxAmount": hosts});
        resources[HOSTS] = json!({"Type": "ALIYUN::ECS::InstanceGroup", "DependsOn": HANDLE, "Properties": properties});
    }
    let template = json!({"ROSTemplateFormatVersion": "2015-09-01", "Resources": resources});
    Source { template: template.to_string(), ..Source::default() }
}
