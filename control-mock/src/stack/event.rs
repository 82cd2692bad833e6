//! A stack's history. It only grows, and the signals that handles hold can be rebuilt from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Status;
use crate::time::Millis;
use crate::wait::{Keep, Received};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub at: Millis,
    /// The resource's path; empty for the stack itself.
    pub resource: String,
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
    Host { host: String, text: String },
    /// Something about the simulation that bears on how far to trust the verdict.
    Warning { text: String },
}

/// The simulated host that sent a signal, and how its scripts had fared until then.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub host: String,
    /// An index into the stack's scripts.
    pub script: Option<usize>,
    pub failed: usize,
    pub stubbed: usize,
}
