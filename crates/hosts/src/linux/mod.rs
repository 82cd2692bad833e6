//! The hosts that Linux can run: sandboxes and virtual machines.

mod inherited;
mod metadata;
mod pipes;
mod programs;
mod sandbox;
mod vm;
mod workspace;

use std::process::ExitCode;
use std::sync::Arc;

pub use self::vm::check_room;
use crate::interface::Hosts;
use crate::settings::Settings;

/// Why this system cannot run hosts, if it cannot.
pub const UNAVAILABLE: Option<&str> = None;

/// The kind of host that `settings` ask for.
pub fn of(settings: Settings) -> Arc<dyn Hosts> {
    match settings.uses_vms() {
        true => Arc::new(vm::Machines::new(settings)),
        false => Arc::new(sandbox::Sandboxes::new(settings)),
    }
}

/// Plays the part inside or beside a host that this program's arguments name, if they name one.
pub fn play() -> Option<ExitCode> {
    ros_guest::play().or_else(vm::relay)
}
