//! Runs one script: its timeout, its process tree, its output and its verdict.
//!
//! A [`Supervisor`] takes over its process: it sees to every child, and handles the requests to stop.
//! So ros-notify has one, and the agent starts a process for each job.
//!
//! `linux` and `windows` each have all that differs, under the same names. Any other system gets only
//! [`RunOptions`], which the checker reads.

#![cfg_attr(not(any(target_os = "linux", windows)), allow(dead_code, unreachable_pub))]

mod capture;
#[cfg_attr(windows, allow(dead_code, reason = "only Linux stands in for curl"))]
mod claims;
mod ending;
mod error_output;
mod limit;
mod options;
mod report;
mod secrets;

pub use capture::Capture;
pub use claims::Claims;
pub use ending::{Ending, ExitCode};
pub use error_output::in_mixed as errors_in_mixed_output;
pub use limit::Limit;
pub use options::RunOptions;
pub use report::{Findings, Report};

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(target_os = "linux")]
pub use linux::{
    Account, Script, Sink, check_line_ends, end_abandoned, first_line, group_id, has_children,
    in_memory, start_of, write_file,
};

#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as system;

#[cfg(any(target_os = "linux", windows))]
pub mod announcements;
#[cfg(any(target_os = "linux", windows))]
pub mod inherit;
#[cfg(any(target_os = "linux", windows))]
pub mod log;
#[cfg(any(target_os = "linux", windows))]
mod ready;
#[cfg(any(target_os = "linux", windows))]
pub use system::{
    Launch, Output, SET_THE_HANDLE, Supervisor, Watch, command, fill_environment, print_line,
    script_of, start_up,
};
