//! One server of a stack.

use ros_model::{ResourcePath, Server};
use ros_protocol::Command;
use serde::{Deserialize, Serialize};

use super::ScriptId;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Host {
    #[serde(flatten)]
    pub server: Server,
    pub power: Power,
    pub boots: u32,
    /// A task's `Seq` is its place here, from 1.
    pub scripts: Vec<ScriptId>,
    pub on_reboot: Vec<OnReboot>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Power {
    /// It has had nothing to run, so it need not be started.
    #[default]
    Cold,
    On,
    Off,
    Released,
}

/// A command whose RepeatMode is NextRebootOnly or EveryReboot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct OnReboot {
    pub resource: ResourcePath,
    pub command: Command,
    pub every: bool,
}
