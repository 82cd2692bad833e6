//! One entry of a stack's history.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ScriptId, Status};
use crate::sentence::Sentence;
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
    Status(Box<StatusChange>),
    /// Such a row for a condition that has had a signal. There can be millions, so it is kept small.
    Progress { status: Status, received: usize, count: u32 },
    /// A handle stored a signal.
    Signal { signal: Arc<Received>, replaced: bool, sender: Option<Box<Sender>> },
    /// A handle turned a request away. `script` has sent it, if that is known.
    Refused {
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        script: Option<ScriptId>,
    },
    /// An update deleted some of a handle's signals.
    Forgot { keep: Keep, signals: usize },
    /// What happened on a host, which ROS itself would not show.
    Host { host: HostId, text: Sentence },
    /// Something about the simulation that bears on how far to trust the verdict.
    Warning { text: Sentence },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StatusChange {
    pub status: Status,
    pub reason: Sentence,
    pub r#type: String,
    pub physical_id: String,
}

impl Event {
    /// About how much memory it takes, with all that it points to.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + match &self.what {
                What::Status(change) => size_of::<StatusChange>() * 2 + change.reason.bytes(),
                What::Signal { signal, .. } => signal.bytes(),
                What::Refused { reason, .. } => reason.len(),
                What::Host { text, .. } | What::Warning { text } => text.bytes(),
                What::Progress { .. } | What::Forgot { .. } => 0,
            }
    }
}

/// The host that sent a signal, and how its scripts had fared until then.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub host: HostId,
    pub script: Option<ScriptId>,
    pub failed: usize,
    pub stubbed: usize,
}
