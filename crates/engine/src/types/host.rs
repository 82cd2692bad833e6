//! One server of a stack.

use ros_model::time::Millis;
use ros_model::{ResourcePath, Server};
use ros_protocol::Command;
use serde::{Deserialize, Serialize};

use super::ScriptId;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Host {
    #[serde(flatten)]
    pub server: Server,
    pub power: Power,
    /// It is an enrolled machine, which we neither start nor stop.
    #[serde(default)]
    pub is_real: bool,
    pub boots: u32,
    /// A task's `Seq` is its place here, from 1.
    pub scripts: Vec<ScriptId>,
    pub on_reboot: Vec<OnReboot>,
    /// The sizes of those that it was made with, in GiB.
    #[serde(skip)]
    pub data_disks: Vec<u32>,
    /// `None` for a sandbox.
    #[serde(skip)]
    pub vm: Option<Vm>,
    /// `None` unless a script builds its image. Only a stack that is never stored has one.
    #[serde(skip)]
    pub build: Option<Build>,
}

#[derive(Debug, Clone)]
pub struct Build {
    pub script: ScriptId,
    pub has_the_repository: bool,
    /// It waits for the build, with the resource that holds it.
    pub user_data: Option<(ResourcePath, String)>,
    pub is_done: bool,
}

#[derive(Debug, Clone)]
pub struct Vm {
    /// What it has tried to reach since it came up. `None` if it has a way out.
    pub refused: Option<Vec<String>>,
    pub powered_on: Millis,
}

impl Host {
    pub(crate) fn is_built(&self) -> bool {
        self.build.as_ref().is_some_and(|it| it.is_done)
    }

    /// Whether it is a virtual machine that has yet to come up.
    pub fn is_booting(&self) -> bool {
        self.vm.is_some() && self.boots == 0 && self.power == Power::On
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Power {
    /// It has had nothing to run, so it need not be started.
    #[default]
    Cold,
    On,
    Off,
    Released,
}

/// A command whose RepeatMode is NextRebootOnly or EveryReboot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OnReboot {
    pub resource: ResourcePath,
    pub command: Command,
    pub every: bool,
}
