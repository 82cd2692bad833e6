//! ros-agent's command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use ros_clock::duration;
use ros_signal::DestinationArgs;
use ros_supervise::RunOptions;

const MAX_NAME: usize = 128;

/// Runs a server's set-up scripts, and loses no result to a crash, a reboot or an outage.
#[derive(Parser)]
#[command(name = "ros-agent", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Where jobs are kept [default: state_dir in the settings, or /var/lib/ros-agent]
    #[arg(long, global = true, value_name = "DIR", env = "ROS_AGENT_STATE_DIR")]
    pub state_dir: Option<PathBuf>,
    /// The settings [default: /etc/ros-agent/config.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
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
pub struct Submit {
    /// A script, #cloud-config or MIME multipart, also in gzip or base64; - for standard input
    pub file: PathBuf,
    /// A name runs once: again with the same job it does nothing, and with another it fails [default: a fresh one]
    #[arg(long, value_parser = check_name)]
    pub name: Option<String>,
    /// Wait until the job has ended and its signal is settled, and exit with its code
    #[arg(long)]
    pub wait: bool,
    /// Run as this local user, and read and write the job's files with that user's rights
    #[arg(long)]
    pub user: Option<String>,
    /// Start in this folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub working_dir: Option<PathBuf>,
    /// Set a variable; NAME alone passes on our own
    #[arg(short, long, value_name = "NAME[=VALUE]", value_parser = variable)]
    pub env: Vec<(String, Option<String>)>,
    /// Run again, and do not fail, if an unplanned reboot cuts the job off
    #[arg(long)]
    pub rerun_on_reboot: bool,
    #[command(flatten)]
    pub options: RunOptions,
    #[command(flatten)]
    pub destination: DestinationArgs,
}

#[derive(Args)]
pub struct WatchCloudInit {
    /// Send a FAILURE if cloud-init has not finished by then
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration::parse_positive)]
    pub timeout: Duration,
    #[command(flatten)]
    pub destination: DestinationArgs,
}

/// A newer program may be started by an older daemon, so these only ever gain optional flags.
#[derive(Args)]
pub struct RunnerArgs {
    pub job: String,
    #[arg(long)]
    pub boot_id: String,
    #[arg(long)]
    pub log_bytes: u64,
    #[arg(long)]
    pub max_reruns: u32,
}

/// A name becomes a folder, and appears in logs and signals.
pub fn check_name(name: &str) -> Result<String, String> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && name.len() <= MAX_NAME && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(name.to_owned());
    }
    Err(format!(
        "a name has up to {MAX_NAME} letters, digits, '-', '_' and '.', and starts with a letter or digit"
    ))
}

fn variable(text: &str) -> Result<(String, Option<String>), &'static str> {
    match text.split_once('=') {
        Some(("", _)) => Err("the variable has no name"),
        Some((name, value)) => Ok((name.into(), Some(value.into()))),
        None => Ok((text.into(), None)),
    }
}
