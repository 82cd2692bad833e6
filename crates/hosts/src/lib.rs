//! Simulated hosts, seen from outside. They know nothing of stacks: each has an [`Owner`], which
//! says what it is to be and hears what happens on it.

mod descriptors;
mod download;
mod interface;
mod metadata;
mod overrides;
mod pipes;
mod programs;
mod rehearsal;
mod sandbox;
mod settings;
mod vm;
mod vm_settings;
mod workspace;

pub use descriptors::raise_descriptor_limit;
pub use download::Download;
pub use interface::{Hosts, Owner, Uplink};
pub use overrides::Override;
pub use rehearsal::Rehearsal;
pub use ros_guest::link::{IdleReport, ToGuest};
pub use sandbox::Sandboxes;
pub use settings::Settings;
pub use vm::{check_room, relay};
pub use vm_settings::VmSettings;

/// The kind of host that `settings` ask for.
pub fn of(settings: Settings) -> std::sync::Arc<dyn Hosts> {
    match settings.uses_vms() {
        true => std::sync::Arc::new(vm::Machines::new(settings)),
        false => std::sync::Arc::new(Sandboxes::new(settings)),
    }
}
