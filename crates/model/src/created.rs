//! What exists of a resource, and so what a reference to it yields.

use ros_protocol::InvocationStatus;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::host::Server;
use crate::ids::HostId;
use crate::time::Millis;

pub enum Created<'a> {
    Handle {
        url: &'a str,
        region: &'a str,
    },
    /// With its attributes as they were before the latest update.
    Wait {
        now: Gathered,
        last: Gathered,
    },
    /// With the properties of the resource that made them, where those are known.
    Servers {
        servers: Vec<&'a Server>,
        properties: Option<&'a Map<String, Value>>,
    },
    Invocation {
        command_id: &'a str,
        invoke_id: &'a str,
        results: Vec<CommandResult<'a>>,
    },
    /// With why it does not hold.
    Assertion(Option<&'a str>),
    /// It only describes something for another resource to use: a command, a scaling rule.
    Definition {
        id: &'a str,
    },
}

impl Created<'_> {
    /// What a bare reference yields, where that follows from what exists. For several servers it is
    /// the id of the first.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Handle { .. } | Self::Wait { .. } | Self::Assertion(_) => None,
            Self::Servers { servers, .. } => servers.first().map(|server| &*server.id),
            Self::Invocation { invoke_id: id, .. } | Self::Definition { id } => Some(id),
        }
    }
}

/// What a wait has gathered from its handle's signals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Gathered {
    pub data: String,
    pub error_data: String,
    pub joined_error_data: String,
}

impl Default for Gathered {
    fn default() -> Self {
        Self { data: "{}".into(), error_data: "{}".into(), joined_error_data: String::new() }
    }
}

/// How far a command has come on one host.
pub struct CommandResult<'a> {
    pub host: &'a HostId,
    pub started: Millis,
    /// `None` while it runs.
    pub ended: Option<(Millis, InvocationStatus)>,
    pub exit_code: Option<i32>,
    pub output: &'a str,
    pub dropped: u64,
    pub error_code: &'a str,
    pub error_info: &'a str,
}
