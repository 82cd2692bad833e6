//! Simulated hosts, seen from outside. They know nothing of stacks: each has an [`Owner`], which
//! says what it is to be and hears what happens on it.

// The flags are read on every system, so that a command there can say why it cannot run.
#![cfg_attr(not(target_os = "linux"), expect(dead_code))]

mod descriptors;
mod download;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
mod interface;
#[cfg(target_os = "linux")]
mod linux;
mod overrides;
mod rehearsal;
mod settings;
mod supplied;
mod vm_settings;

pub use descriptors::{descriptor_limit, raise_descriptor_limit};
pub use download::Download;
#[cfg(not(target_os = "linux"))]
pub use elsewhere::{UNAVAILABLE, check_room, of, play};
pub use interface::{HostListener, Hosts, Owner, Uplink};
#[cfg(target_os = "linux")]
pub use linux::{UNAVAILABLE, check_room, of, play};
pub use overrides::Override;
pub use rehearsal::Rehearsal;
pub use ros_link::link::{IdleReport, ToGuest};
pub use settings::Settings;
pub use supplied::SuppliedFile;
pub use vm_settings::VmSettings;
