//! Why a change is not made.

use ros_engine::Rejection;
use ros_model::HostId;

use crate::budget::STACKS;
use crate::store::NotStored;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    NotStored(#[from] NotStored),
    #[error("The server's stacks and signals take all of their {} MiB. Delete some stacks or waits.", STACKS.limit >> 20)]
    Full,
    #[error("{0} is enrolled already. To give it a new token, revoke it first.")]
    Enrolled(HostId),
    #[error("No machine is enrolled as {0}.")]
    NotEnrolled(HostId),
    #[error("ros-mock takes at most {0} machines. Revoke some.")]
    TooManyMachines(usize),
}
