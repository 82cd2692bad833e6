//! The guards of `ros-mock fix`, under real shells and the real curl, with no simulator.

mod harm;
mod host;
#[path = "../loopback/mod.rs"]
mod loopback;
mod reports;
mod signals;
