//! What ros-mock and the inside of a simulated host agree on. Unlike the guest, it builds on any system.

pub mod layout;
pub mod link;
