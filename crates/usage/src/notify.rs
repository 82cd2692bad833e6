//! ros-notify's command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use ros_signal::{DestinationArgs, Status};
use ros_supervise::RunOptions;

const AFTER_HELP: &str = "\
Examples:
  export ROS_HANDLE=\"${Handle.CurlCli}\"
  ros-notify run --strict --timeout 20m -- ./install.sh
  ros-notify send --exit-code $? --reason 'install ended'
  ros-notify ${Handle.CurlCli} -d '{\"id\": \"1\", \"data\": \"ok\"}'

Exit codes: 0 delivered (a FAILURE too), 2 bad usage or input, 3 refused by the server,
4 not known to be delivered. `run` exits with the command's code where that is not 0.";

/// Signals an Alibaba Cloud ROS wait condition. With no command, it sends the body as given, and
/// no body means success. It then takes curl's usual options too, such as -i, -s and -m.
#[derive(Parser)]
#[command(name = "ros-notify", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub body: Verbatim,
    /// Log only warnings and errors
    #[arg(short, long, global = true, overrides_with = "quiet")]
    pub quiet: bool,
    #[command(flatten)]
    pub destination: DestinationArgs,
}

// Deferred, so that a signal does not pay for building the commands that are not called.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a command, and signal how it ended
    Run(RunArgs),
    /// Send a signal made of the given fields
    Send(Fields),
    /// Send what this curl command would, for: ros-notify ${Handle.CurlCli} -d '...'
    Curl {
        /// curl's arguments
        #[arg(
            value_name = "ARG",
            required = true,
            allow_hyphen_values = true,
            trailing_var_arg = true
        )]
        words: Vec<String>,
    },
}

#[derive(Args, Default, PartialEq)]
pub struct Verbatim {
    /// The JSON body, or @FILE to read it without its line ends, as curl does
    #[arg(short, long, value_name = "BODY", conflicts_with = "data_binary")]
    pub data: Option<String>,
    /// The JSON body, or @FILE, or @- for standard input
    #[arg(long, value_name = "BODY")]
    pub data_binary: Option<String>,
    /// Write the server's answer to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Then print this, as curl does, with such variables as %{http_code} filled in
    #[arg(short, long, value_name = "FORMAT")]
    pub write_out: Option<String>,
    /// Do not print an answer that is a refusal
    #[arg(short, long)]
    pub fail: bool,
}

#[derive(Args)]
pub struct Fields {
    /// SUCCESS (the default), FAILURE or WARNING
    #[arg(long, conflicts_with = "exit_code")]
    pub status: Option<Status>,
    /// SUCCESS for 0, and FAILURE for any other number
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = exit_code)]
    pub exit_code: Option<i64>,
    /// Why, for the stack's events
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub reason: Option<OsString>,
    /// Text for the condition's Data or ErrorData
    #[arg(long, group = "payload", value_name = "TEXT", allow_hyphen_values = true)]
    pub data: Option<OsString>,
    /// The same, as any JSON value
    #[arg(long, group = "payload", value_name = "JSON", allow_negative_numbers = true, value_parser = json)]
    pub data_json: Option<serde_json::Value>,
    /// The same, as the text of a file, or of standard input for -
    #[arg(long, group = "payload", value_name = "FILE")]
    pub data_file: Option<PathBuf>,
    /// Mask this text, like the handle's own secrets
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub mask: Vec<String>,
    /// Mask the value of this environment variable
    #[arg(long, value_name = "NAME")]
    pub mask_env: Vec<String>,
}

/// Run a command, and signal how it ended
#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub options: RunOptions,
    /// Signal nothing, and print the reason as the last line: for a RunCommand with Sync
    #[arg(long)]
    pub no_handle: bool,
    /// The script sends its own signal, through ros-notify. Fail if it ends without one, or has
    /// sent none after this long
    #[arg(long, value_name = "DURATION", value_parser = ros_clock::duration::parse_positive,
          conflicts_with_all = ["no_handle", "only_failure", "ready", "data_file"])]
    pub signal_within: Option<Duration>,
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn exit_code(text: &str) -> Result<i64, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "it must be a number; did quotes keep the shell from expanding it?")
}

fn json(text: &str) -> Result<serde_json::Value, String> {
    let value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    // With the escapes gone, every other piece between quotes lies outside the strings.
    let plain = text.replace(r"\\", "").replace(r#"\""#, "");
    let mut words = plain
        .split('"')
        .step_by(2)
        .flat_map(|piece| piece.split(|c: char| c.is_whitespace() || "[]{},:".contains(c)));
    if words.any(would_be_rounded) {
        return Err("a number with so many digits would be rounded; put it in double quotes".into());
    }
    Ok(value)
}

/// Whether `word` is a number whose digits do not all survive being read and written.
fn would_be_rounded(word: &str) -> bool {
    let digits = |number: &str| {
        let before_exponent = number.split(['e', 'E']).next().unwrap_or_default();
        before_exponent.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    word.parse::<serde_json::Number>().is_ok_and(|read| digits(&read.to_string()) != digits(word))
}
