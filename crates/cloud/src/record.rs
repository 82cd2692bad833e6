//! What is known of a real stack. As JSON it is a bundle, which a customer can read before sending it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The type of a stack, in its own events and in those of its parent.
pub(crate) const STACK: &str = "ALIYUN::ROS::Stack";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Record {
    /// The one that was asked for comes first.
    pub stacks: Vec<Stack>,
    pub invocations: Vec<Invocation>,
    pub hosts: Vec<Host>,
    /// A sentence for each kind of call that was refused.
    pub refusals: Vec<String>,
    /// A sentence for each thing that is gone, or was left out.
    pub gaps: Vec<String>,
    /// All of it comes from bundles, which were masked when they were made.
    #[serde(skip)]
    pub is_masked: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Stack {
    pub stack_id: String,
    pub stack_name: String,
    pub region_id: String,
    /// Empty if it is not known.
    pub status: String,
    pub status_reason: String,
    /// ROS shows stars for one with NoEcho.
    #[serde(rename = "ParameterValues")]
    pub parameters: BTreeMap<String, String>,
    /// The newest comes first, as in the API.
    pub events: Vec<Event>,
    pub template_body: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Event {
    pub create_time: String,
    pub logical_resource_id: String,
    pub physical_resource_id: String,
    pub resource_type: String,
    pub status: String,
    pub status_reason: String,
}

/// One command, on all its hosts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Invocation {
    pub invoke_id: String,
    pub script: Option<String>,
    pub results: Vec<Outcome>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Outcome {
    pub instance_id: String,
    pub invocation_status: String,
    pub exit_code: Option<i64>,
    pub error_info: String,
    pub output: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Host {
    pub instance_id: String,
    /// The logical id of the resource that made it. This and the name are empty if they are not known.
    pub resource: String,
    pub name: String,
    /// A wait holds a signal whose id is its name or its instance id.
    pub has_signalled: bool,
    pub user_data: Option<String>,
    pub console: Option<String>,
}

impl Event {
    pub fn is_of_a_stack(&self) -> bool {
        self.resource_type == STACK
    }

    pub fn is_of_a_wait(&self) -> bool {
        self.resource_type == "ALIYUN::ROS::WaitCondition"
    }

    pub fn is_under_way(&self) -> bool {
        ["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"].contains(&&*self.status)
    }

    pub fn has_failed(&self) -> bool {
        ["CREATE_FAILED", "UPDATE_FAILED"].contains(&&*self.status)
    }
}

impl Stack {
    /// Those of its latest create or update, without any rollback. The oldest comes first.
    pub fn latest_events(&self) -> Vec<&Event> {
        let mut events = Vec::from_iter(self.events.iter().rev());
        events.sort_by_key(|it| &it.create_time);
        let is_own = |it: &Event| it.is_of_a_stack() && it.physical_resource_id == self.stack_id;
        events.drain(..events.iter().rposition(|it| is_own(it) && it.is_under_way()).unwrap_or(0));
        let undone = events.iter().position(|it| {
            is_own(it) && (it.status.contains("ROLLBACK") || it.status.contains("DELETE"))
        });
        events.truncate(undone.unwrap_or(events.len()));
        events
    }
}

impl Record {
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.stacks.iter().flat_map(|it| &it.events)
    }
}
