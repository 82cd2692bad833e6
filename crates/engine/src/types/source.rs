//! What a stack is made from.

use std::collections::BTreeMap;

use ros_model::Inputs;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a stack is given when it is created.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub id: String,
    pub name: String,
    pub region: String,
    pub client_token: Option<String>,
    #[serde(flatten)]
    pub settings: Settings,
    /// It only carries a wait that was made without a template, and the ROS API does not show it.
    pub is_bare_wait: bool,
}

/// What the API keeps about a stack. It can change at any time, and no resource rests on it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub tags: Vec<(String, String)>,
    pub deletion_protection: bool,
    /// As it was last given. Only a create obeys it.
    pub disable_rollback: Option<bool>,
    pub ram_role_name: Option<String>,
    pub resource_group_id: Option<String>,
    pub stack_policy: Option<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Source {
    pub template: String,
    pub parameters: BTreeMap<String, Value>,
    /// Make up values for parameters that have none.
    pub invent: bool,
    pub seed: u64,
}

/// How one create or update is to be run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    /// Undo a failed operation, as ROS does. Without it the stack stays as it failed.
    pub roll_back: bool,
    /// The whole operation's limit.
    pub timeout_minutes: Option<u32>,
    /// Replace a resource whose change cannot be made in place.
    pub replace: bool,
    /// Nobody outside can signal, so stop with no verdict where one rests on what is not simulated.
    pub closed: bool,
    /// What goes wrong follows from a fault that was put in, so no gap in the simulation excuses it.
    #[serde(skip)]
    pub is_rehearsal: bool,
    /// An update runs every command again, as it would if each had changed.
    #[serde(skip)]
    pub repeats_commands: bool,
    /// User data for every host, with `ROS_HANDLE` set, in place of the template's.
    pub user_data: Option<String>,
    /// An update's ClientToken.
    pub client_token: Option<String>,
    /// The driver sends [`crate::Input::AllIdle`], so what is a race between hosts can wait for that.
    #[serde(skip)]
    pub is_told_of_idleness: bool,
    /// Values for the marks that another service would replace, by name. Only a closed stack replaces any.
    #[serde(skip)]
    pub stand_ins: Vec<(String, String)>,
    /// Why it fails on any server, if its text proves that. The stack may stop for want of a package
    /// before it gets that far, and must not be excused by it.
    #[serde(skip)]
    pub proof_of_failure: Option<String>,
}

impl Identity {
    /// The name of the stack inside it at `path`.
    pub(crate) fn nested_name(&self, path: &str) -> String {
        format!("{}-{}", self.name, path.replace('/', "-"))
    }

    /// A region's id goes into CurlCli, and so into shells.
    pub fn is_region(text: &str) -> bool {
        (1..=64).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    }
}

impl Source {
    /// About how much memory it takes, once it is parsed.
    pub fn bytes(&self) -> usize {
        const PER_BYTE: usize = 32;
        let parameters = self.parameters.values().filter_map(Value::as_str).map(str::len);
        (self.template.len() + parameters.sum::<usize>()) * PER_BYTE
    }

    pub fn inputs(&self, identity: &Identity) -> Inputs {
        Inputs {
            parameters: self.parameters.clone(),
            invent: self.invent,
            seed: self.seed,
            stack_name: identity.name.clone(),
            stack_id: identity.id.clone(),
            region: identity.region.clone(),
        }
    }
}

impl Options {
    pub(crate) fn takes_excuses(&self) -> bool {
        self.closed && !self.is_rehearsal
    }
}
