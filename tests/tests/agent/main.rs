//! ros-agent, against servers on loopback. Its reboot and power-off commands only write to a file.

mod control;
mod disk;
mod durability;
mod host;
mod jobs;
#[path = "../loopback/mod.rs"]
mod loopback;
mod service;
mod user_data;
