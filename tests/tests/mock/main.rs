//! ros-mock, end to end, with the real ros-agent, ros-notify and curl.

mod add_wait;
mod agreement;
mod cases;
mod causes;
mod clock;
mod explain;
mod fix;
mod gate;
mod hosts;
mod init;
mod load;
#[path = "../loopback/mod.rs"]
mod loopback;
mod machines;
mod manual;
mod mistakes;
mod output;
mod projects;
mod rehearse;
mod renewal;
mod report;
mod sandbox;
mod serve;
mod state;
mod stubs;
mod support;
mod templates;
mod terraform;
mod traps;
mod updates;
mod user_data;
mod verdicts;
mod vm;
mod wait;
mod worth;
