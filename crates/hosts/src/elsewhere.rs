//! Windows and macOS, which have neither bubblewrap nor a Linux program to put in a virtual machine.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;
use ros_link::link::ToGuest;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::interface::{Hosts, Owner};
use crate::rehearsal::Rehearsal;
use crate::settings::Settings;

const WHY: &str = match cfg!(windows) {
    true => "simulated hosts need Linux. On Windows, run ros-mock in WSL 2",
    false => "simulated hosts need Linux. Run ros-mock in a Linux virtual machine, such as Lima's",
};

pub const UNAVAILABLE: Option<&str> = Some(WHY);

struct NoHosts(Settings);

impl Hosts for NoHosts {
    fn run(&self, _: Arc<dyn Owner>, _: UnboundedReceiver<ToGuest>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { bail!(WHY) })
    }

    fn settings(&self) -> &Settings {
        &self.0
    }

    fn with_rehearsal(&self, _: Rehearsal) -> Arc<dyn Hosts> {
        of(self.0.clone())
    }

    fn clean_up(&self) {}
}

pub fn of(settings: Settings) -> Arc<dyn Hosts> {
    Arc::new(NoHosts(settings))
}

pub fn check_room(_: &Settings, _hosts: usize) -> Result<()> {
    bail!(WHY)
}

pub fn play() -> Option<ExitCode> {
    None
}
