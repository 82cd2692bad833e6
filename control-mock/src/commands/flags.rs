//! The flags that several subcommands share.

use std::path::PathBuf;

use ros_hosts::Settings;
use ros_sim::Fault;

#[derive(Debug, clap::Args)]
pub(crate) struct FaultFlags {
    /// Mistreat signals: drop, lose-reply or error with a share such as 0.3; delay or down with a duration
    #[arg(long = "fault", value_name = "KIND=VALUE")]
    pub faults: Vec<Fault>,

    /// The same seed gives the same faults, ids and invented values
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,

    /// Write the run's timeline as one HTML page
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub faults: FaultFlags,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct HostFlags {
    /// Fail a stack that completes although a command in some script failed
    #[arg(long)]
    pub strict: bool,

    /// Wait out every sleep and Timeout, where the clock would jump
    #[arg(long)]
    pub real_time: bool,

    #[command(flatten)]
    pub hosts: Settings,
}

/// A wait's `--timeout`, in whole seconds.
pub(super) fn timeout(text: &str) -> Result<u64, String> {
    let seconds = ros_clock::duration::parse(text)?.as_secs();
    (1..=43_200)
        .contains(&seconds)
        .then_some(seconds)
        .ok_or_else(|| "ROS takes a Timeout of 1 to 43200 s (12h)".into())
}
