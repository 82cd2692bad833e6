//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use ros_clock::duration;
use ros_signal::DestinationArgs;
use ros_supervise::RunOptions;

use crate::runner::RunnerArgs;
use crate::store::check_name;

/// Runs a server's set-up scripts, and loses no result to a crash, a reboot or an outage.
#[derive(Parser)]
#[command(name = "ros-agent", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Where jobs are kept [default: state_dir in the settings, or /var/lib/ros-agent]
    #[arg(long, global = true, value_name = "DIR", env = "ROS_AGENT_STATE_DIR")]
    pub(crate) state_dir: Option<PathBuf>,
    /// The settings [default: /etc/ros-agent/config.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    pub(crate) quiet: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run jobs and deliver their results
    Daemon {
        /// Check the settings, and exit
        #[arg(long)]
        check: bool,
    },
    /// Copy this program to /usr/bin, and enable and start its service; safe to repeat
    Install,
    /// Store a script or user data as a job, and print the job's name
    Submit(Box<Submit>),
    /// Submit a job that signals how cloud-init's run ends
    WatchCloudInit(Box<WatchCloudInit>),
    /// List the jobs, oldest first
    Status {
        /// Only this job
        job: Option<String>,
        /// Print a JSON list
        #[arg(long)]
        json: bool,
    },
    /// Print a job's output
    Logs {
        job: String,
        /// Go on until the job has ended
        #[arg(short, long)]
        follow: bool,
    },
    /// Stop a job and all that it started; its handle gets a FAILURE
    Cancel { job: String },
    #[command(hide = true)]
    Runner(RunnerArgs),
}

#[derive(Args)]
pub(crate) struct Submit {
    /// A script, #cloud-config or MIME multipart, also in gzip or base64; - for standard input
    pub(crate) file: PathBuf,
    /// A name that is submitted again does not run again [default: a fresh one]
    #[arg(long, value_parser = check_name)]
    pub(crate) name: Option<String>,
    /// Wait until the job has ended and its signal is settled, and exit with its code
    #[arg(long)]
    pub(crate) wait: bool,
    /// Run as this local user
    #[arg(long)]
    pub(crate) user: Option<String>,
    /// Start in this folder [default: /]
    #[arg(long, value_name = "DIR", visible_alias = "workdir", alias = "cwd")]
    pub(crate) working_dir: Option<PathBuf>,
    /// Set a variable; NAME alone passes on our own
    #[arg(short, long, value_name = "NAME[=VALUE]", value_parser = variable)]
    pub(crate) env: Vec<(String, String)>,
    /// Run again, and do not fail, if an unplanned reboot cuts the job off
    #[arg(long)]
    pub(crate) rerun_on_reboot: bool,
    #[command(flatten)]
    pub(crate) options: RunOptions,
    #[command(flatten)]
    pub(crate) destination: DestinationArgs,
}

#[derive(Args)]
pub(crate) struct WatchCloudInit {
    /// Send a FAILURE if cloud-init has not finished by then
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration::parse_positive)]
    pub(crate) timeout: Duration,
    #[command(flatten)]
    pub(crate) destination: DestinationArgs,
}

fn variable(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some(("", _)) => Err("the variable has no name".into()),
        Some((name, value)) => Ok((name.into(), value.into())),
        None => Ok((text.into(), std::env::var(text).map_err(|error| error.to_string())?)),
    }
}

#[test]
fn writes_its_manual() {
    let pages = ros_manual::write(<Cli as clap::CommandFactory>::command()).unwrap();
    assert!(pages.contains(&"ros-agent-submit.1".to_owned()), "{pages:?}");
}
