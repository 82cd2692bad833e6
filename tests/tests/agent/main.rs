//! ros-agent, against servers on loopback. Its reboot and power-off commands only write to a file.

mod causes;
mod cloud_init;
mod control;
mod defaults;
mod disk;
mod durability;
mod host;
mod install;
mod jobs;
#[path = "../loopback/mod.rs"]
mod loopback;
mod service;
mod user_data;
