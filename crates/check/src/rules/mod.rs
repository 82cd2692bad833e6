//! The rules, one to a file. docs/check.md has an example of each.

mod always_success;
mod bad_option;
mod bashism;
mod count_too_high;
mod count_too_low;
mod counted_twice;
mod deadlock;
mod depends_on_handle;
mod fixed_count;
mod handle_leak;
mod id_conflict;
mod invalid_body;
mod invalid_property;
mod missing_data_key;
mod never_signalled;
mod not_a_script;
mod not_installed;
mod placeholder;
mod silent_path;
mod timeout_order;
mod undefined_name;
mod unescaped_json;
mod unknown_key;

use ros_template::Template;

use crate::finding::{Finding, Findings, Severity};
use crate::stack::Stack;

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The gravest that its findings can be.
    pub severity: Severity,
    pub summary: &'static str,
    pub(crate) test: Test,
}

impl Rule {
    pub(crate) fn findings<'a>(
        &self,
        template: &'a Template,
        found: &'a mut Vec<Finding>,
    ) -> Findings<'a> {
        Findings { rule: self.name, severity: self.severity, template, found }
    }
}

/// Every rule: the errors, then the warnings, then the notes.
pub const RULES: &[Rule] = &[
    undefined_name::RULE,
    invalid_property::RULE,
    never_signalled::RULE,
    placeholder::RULE,
    bad_option::RULE,
    count_too_high::RULE,
    deadlock::RULE,
    invalid_body::RULE,
    missing_data_key::RULE,
    id_conflict::RULE,
    not_a_script::RULE,
    silent_path::RULE,
    count_too_low::RULE,
    counted_twice::RULE,
    depends_on_handle::RULE,
    timeout_order::RULE,
    not_installed::RULE,
    handle_leak::RULE,
    unescaped_json::RULE,
    unknown_key::RULE,
    always_success::RULE,
    bashism::RULE,
    fixed_count::RULE,
];

const REFUSED: &str = "ROS refuses the template, and no stack is created";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Test {
    /// Looks at the template as written.
    Text(fn(&Template, &mut Findings)),
    /// Looks at what one set of parameters makes of it.
    Stack(fn(&Stack, &mut Findings)),
}

/// All the properties of a wait or command resource.
fn properties_of(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "ALIYUN::ROS::WaitConditionHandle" => "Mode Count",
        "ALIYUN::ROS::WaitCondition" => "Handle Timeout Count ShowProgressEvent",
        "ALIYUN::ECS::RunCommand" => {
            "Type CommandContent InstanceIds ContentEncoding Timeout WorkingDir Username \
             WindowsPasswordName EnableParameter Parameters RepeatMode Frequency Timed Sync \
             RunAgainOn Name Description KeepCommand Launcher Tags ContainerId ContainerName \
             ResourceGroupId"
        }
        "ALIYUN::ECS::Command" => {
            "Type CommandContent ContentEncoding Timeout WorkingDir EnableParameter Name \
             Description Launcher Tags ResourceGroupId"
        }
        "ALIYUN::ECS::Invocation" => {
            "InstanceIds CommandId CommandName Parameters Sync Timeout RepeatMode Frequency Timed \
             Username WindowsPasswordName Launcher ContainerId ContainerName Tags ResourceGroupId"
        }
        _ => return None,
    })
}
