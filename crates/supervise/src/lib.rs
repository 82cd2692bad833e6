//! Runs one script: its timeout, its process tree, its output and its verdict.
//!
//! A [`Supervisor`] takes over its process: it adopts orphans, reaps every child and handles the
//! signals that ask a program to stop. So ros-notify has one, and the agent starts a process for
//! each job.

mod abandoned;
mod account;
mod capture;
pub mod claim;
mod ending;
pub mod inherit;
mod launch;
pub mod log;
mod memory;
mod options;
mod output;
mod procfs;
mod script;
mod secrets;
mod stop;
mod supervisor;
mod tree;
mod watch;
mod write_file;

pub use abandoned::end_abandoned;
pub use account::{Account, group_id};
pub use capture::Capture;
pub use ending::Ending;
pub use launch::{command, fill_environment, in_memory};
pub use options::{Report, RunOptions};
pub use output::{Output, Sink};
pub use script::{Script, check_line_ends, first_line};
pub use supervisor::{Limit, Supervisor};
pub use watch::{Watch, script_of};
pub use write_file::write_file;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
