//! One entry of a stack's history.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ScriptId, Status};
use crate::wait::{Keep, Received};
use ros_model::time::Millis;
use ros_model::{HostId, ResourcePath};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub at: Millis,
    pub resource: ResourcePath,
    pub what: What,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum What {
    /// A row of the ROS console's event list.
    Status { status: Status, reason: String, r#type: String, physical_id: String },
    /// A handle stored a signal.
    Signal { signal: Arc<Received>, replaced: bool, sender: Option<Box<Sender>> },
    /// A handle turned a request away.
    Refused { reason: String },
    /// An update deleted some of a handle's signals.
    Forgot { keep: Keep, signals: usize },
    /// What happened on a host, which ROS itself would not show.
    Host { host: HostId, text: String },
    /// Something about the simulation that bears on how far to trust the verdict.
    Warning { text: String },
}

/// The simulated host that sent a signal, and how its scripts had fared until then.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub host: HostId,
    pub script: Option<ScriptId>,
    pub failed: usize,
    pub stubbed: usize,
}
