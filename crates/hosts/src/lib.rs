//! Simulated hosts, seen from outside. They know nothing of stacks: each has an [`Owner`], which
//! says what it is to be and hears what happens on it.

mod descriptors;
mod download;
mod interface;
mod overrides;
mod rehearsal;
mod sandbox;
mod settings;

pub use descriptors::raise_descriptor_limit;
pub use download::Download;
pub use interface::{Hosts, Owner, Uplink};
pub use overrides::Override;
pub use rehearsal::Rehearsal;
pub use ros_guest::link::{IdleReport, ToGuest};
pub use sandbox::Sandboxes;
pub use settings::Settings;
