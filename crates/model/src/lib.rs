//! What a stack is, in any dialect. There is no I/O here, and no name of a cloud's own.

mod host;
mod ids;
pub mod time;

pub use host::{CommandEvent, HostEvent};
pub use ids::{HostId, JobId, ResourcePath};
