//! What a user can ask of a supervised run.

use std::path::PathBuf;
use std::time::Duration;

use ros_clock::duration;
use ros_signal::{Destination, Mask};
use serde::{Deserialize, Serialize};

const GRACE: Duration = Duration::from_secs(5);

/// The options that `ros-notify run` and `ros-agent submit` share.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct RunOptions {
    /// Stop the whole process tree and fail after this long, the ready check included
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub timeout: Option<Duration>,
    /// Fail at the first command that fails, inside a pipeline too
    #[arg(long)]
    pub strict: bool,
    /// How long processes get between TERM and KILL [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
    /// After a success, repeat this shell command until it passes (without --timeout, for 10m)
    #[arg(long, value_name = "CMD")]
    pub ready: Option<String>,
    /// The pause between ready checks [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub(crate) ready_interval: Option<Duration>,
    /// Send no SUCCESS: something else does, such as a service that the script starts
    #[arg(long)]
    pub only_failure: bool,
    /// After a success, send this file's text as the data; fail if it cannot be sent whole
    #[arg(long, value_name = "FILE")]
    pub data_file: Option<PathBuf>,
    /// Put the head and tail of all output in a FAILURE, and not only the failing step's errors
    #[arg(long, conflicts_with = "no_output")]
    pub(crate) send_output: bool,
    /// Leave even the failing step's errors out of a FAILURE
    #[arg(long)]
    pub(crate) no_output: bool,
    /// Mask this text, like the handle's own secrets
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub mask: Vec<String>,
    /// Mask the value of this environment variable
    #[arg(long, value_name = "NAME")]
    pub mask_env: Vec<String>,
}

impl RunOptions {
    /// How long a program that is asked to stop may take.
    pub fn grace(&self) -> Duration {
        self.grace.unwrap_or(GRACE)
    }

    /// The secrets of the handle, those that the user named, and those in our environment.
    pub fn secrets(&self, destination: Option<&Destination>) -> Mask {
        crate::secrets::mask(destination.map(|to| &to.handle), &self.mask, &self.mask_env)
    }

    /// The text of `--data-file`, if one was named.
    pub fn read_data(&self) -> Result<Option<String>, String> {
        let Some(path) = &self.data_file else { return Ok(None) };
        // Opening a FIFO would block for ever, now that its writer has ended.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(format!("{} is not a regular file", path.display()));
        }
        ros_signal::read_data(path).map(Some).map_err(|error| error.to_string())
    }
}
