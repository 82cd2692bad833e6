//! Hosts, and what they report.

use ros_protocol::TaskResult;
use serde::{Deserialize, Serialize};

use crate::ids::JobId;

/// What has happened on a host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum HostEvent {
    /// `boot_script` runs what a script has left for each later boot, such as /etc/rc.local.
    Booted {
        boot_script: Option<String>,
    },
    /// Its agent has taken its tasks up to this `Seq`.
    TasksTaken(u64),
    /// A command of this job, or of the latest if the stack has no such job.
    Command(JobId, CommandEvent),
    Ended(TaskResult),
    /// What a job that has given no result had printed.
    Output(JobId, String),
    /// The clock is about to jump although its scripts may be at work.
    ClockForced,
    Halted {
        reboot: bool,
    },
    /// It did not start, or ended unasked.
    Lost(String),
    Warning(String),
}

/// Something that a script did, as its host saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CommandEvent {
    /// A stub answered this command line.
    Stubbed(String),
    /// This command line failed where `set -e` would have ended the script.
    Failed(String),
    /// It called this program of ours, which no stock image holds.
    Unfetched(String),
    /// The handle with this signature went to a stub, whose real program would have run something.
    HandedOver { stub: String, signature: String },
}
