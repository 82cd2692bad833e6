//! The command lines of the two programs that run on servers. The programs parse them, and
//! `ros-mock check` holds scripts to the same definitions.

pub mod agent;
pub mod notify;
