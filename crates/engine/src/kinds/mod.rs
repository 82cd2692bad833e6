//! What each kind of resource does: how it starts, and when it is complete.

pub(crate) mod command;
pub(crate) mod disks;
mod failure;
pub(crate) mod host;
pub(crate) mod image;
pub(crate) mod machine;
pub(crate) mod servers;
pub(crate) mod wait;

pub(crate) use failure::{Progress, ResourceFailure};
