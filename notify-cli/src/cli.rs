//! The command line.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, Parser, Subcommand};
use ros_signal::curl_options::Arguments;
use ros_signal::{DestinationArgs, Handle, InputError, Status, curl};
use ros_supervise::{RunOptions, claim};

use crate::Error;

const AFTER_HELP: &str = "\
Examples:
  export ROS_HANDLE=\"${Handle.CurlCli}\"
  ros-notify run --strict --timeout 20m -- ./install.sh
  ros-notify send --exit-code $? --reason 'install ended'
  ros-notify ${Handle.CurlCli} -d '{\"data\": \"ok\"}'

Exit codes: 0 delivered (a FAILURE too), 2 bad usage or input, 3 refused by the server,
4 not delivered. `run` exits with the command's code where that is not 0.";

/// Signals an Alibaba Cloud ROS wait condition. With no command, it sends the body as given, and
/// no body means success. It then takes curl's usual options too, such as -s, -m and --retry.
#[derive(Parser)]
#[command(name = "ros-notify", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    body: Verbatim,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(flatten)]
    destination: DestinationArgs,
}

// Deferred, so that a signal does not pay for building the commands that are not called.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a command, and signal how it ended
    Run(Run),
    /// Send a signal made of the given fields
    Send(Fields),
    /// Send what this curl command would, for: ros-notify ${Handle.CurlCli} -d '...'
    #[command(alias = "curl.exe", alias = "/usr/bin/curl")]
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
pub(crate) struct Verbatim {
    /// The JSON body, or @FILE to read it without its line ends, as curl does
    #[arg(short, long, value_name = "BODY", conflicts_with = "data_binary")]
    pub(crate) data: Option<String>,
    /// The JSON body, or @FILE, or @- for standard input
    #[arg(long, value_name = "BODY")]
    pub(crate) data_binary: Option<String>,
    /// Write the server's answer to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Fields {
    /// SUCCESS (the default), FAILURE or WARNING
    #[arg(long, conflicts_with = "exit_code")]
    pub(crate) status: Option<Status>,
    /// SUCCESS for 0, and FAILURE for any other number
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = exit_code)]
    pub(crate) exit_code: Option<i64>,
    /// Why, for the stack's events
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<OsString>,
    /// Text for the condition's Data or ErrorData
    #[arg(long, group = "payload", value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) data: Option<OsString>,
    /// The same, as any JSON value
    #[arg(long, group = "payload", value_name = "JSON", allow_negative_numbers = true, value_parser = json)]
    pub(crate) data_json: Option<serde_json::Value>,
    /// The same, as the text of a file, or of standard input for -
    #[arg(long, group = "payload", value_name = "FILE")]
    pub(crate) data_file: Option<PathBuf>,
    /// Mask this text, like the handle's own secrets
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) mask: Vec<String>,
    /// Mask the value of this environment variable
    #[arg(long, value_name = "NAME")]
    pub(crate) mask_env: Vec<String>,
}

/// Run a command, and signal how it ended
#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub(crate) options: RunOptions,
    /// Signal nothing, and print the reason as the last line: for a RunCommand with Sync
    #[arg(long, conflicts_with = "only_failure")]
    no_handle: bool,
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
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
    let is_rounded = |word: &str| {
        let is_integer = !word.is_empty() && word.bytes().all(|b| b.is_ascii_digit() || b == b'-');
        is_integer && word.parse::<i64>().is_err() && word.parse::<u64>().is_err()
    };
    if words.any(is_rounded) {
        return Err("an integer beyond 64 bits would be rounded; put it in double quotes".into());
    }
    Ok(value)
}

/// What the user asked for.
pub(crate) struct Invocation {
    pub(crate) task: Task,
    pub(crate) quiet: bool,
}

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Task {
    Signal(Action, Handle, DestinationArgs),
    /// `run --no-handle`
    Supervise(Run),
}

pub(crate) enum Action {
    Verbatim(Verbatim),
    Send(Fields),
    Run(Run),
}

/// Reads the command line. Like clap, it exits after printing help or a fault of syntax.
pub(crate) fn parse(mut arguments: Vec<OsString>) -> Result<Invocation, Error> {
    // `ros-notify "$CURL_CLI" -d ...` holds the whole command in one word.
    if let Some(first) = arguments.get(1).and_then(|first| first.to_str())
        && first.split_once(' ').is_some_and(|(program, _)| curl::is_curl(program))
    {
        let words = curl::split(first)?;
        arguments.splice(1..2, words.into_iter().map(OsString::from));
    }

    // curl's words must not meet clap, which would take some of them for our own.
    let mut handle = None;
    if let Some(at) = curl_position(&arguments) {
        let words: Result<Vec<_>, _> =
            arguments.drain(at..).skip(1).map(OsString::into_string).collect();
        let call =
            curl::parse(&words.map_err(|_| Error::Usage("curl's arguments are not UTF-8"))?)?;
        arguments.extend(call.options.into_iter().map(OsString::from));
        handle = Some(call.handle);
    }

    // The bare form stands where a CurlCli stood, so curl's options may follow it. They are looked
    // for only once clap has failed, so that a plain call does not pay for them.
    let (mut parsed, mut like_curl) = (Cli::try_parse_from(&arguments), Arguments::default());
    if parsed.as_ref().is_err_and(|error| error.kind() == ErrorKind::UnknownArgument)
        && let Some(read) = bare_form(&arguments[1..])?
    {
        let words = read.options.iter().chain(&read.operands).map(OsStr::new);
        parsed = Cli::try_parse_from([&*arguments[0]].into_iter().chain(words));
        like_curl = read;
    }

    let cli = parsed.unwrap_or_else(|error| {
        if error.use_stderr() {
            claim::reject(&arguments, handle.as_ref(), &error.to_string());
        }
        ros_supervise::log::exit_with_usage(&error, &arguments)
    });
    let action = match cli.command {
        None => Action::Verbatim(cli.body),
        Some(_) if cli.body != Verbatim::default() => {
            return Err(Error::Usage("-d, --data-binary and -o cannot stand before a command"));
        }
        Some(Command::Send(fields)) => Action::Send(fields),
        Some(Command::Run(run)) if run.no_handle => {
            // ROS_HANDLE may be set, for the script's own use.
            if cli.destination.handle != std::env::var("ROS_HANDLE").ok() {
                return Err(Error::Usage("give --handle or --no-handle, but not both"));
            }
            return Ok(Invocation { task: Task::Supervise(run), quiet: cli.quiet });
        }
        Some(Command::Run(run)) => Action::Run(run),
        Some(Command::Curl { .. }) => return Err(Error::Usage("put our options after curl's")),
    };
    let handle = match handle {
        Some(handle) => handle,
        None => Handle::load(cli.destination.handle.as_deref().ok_or(Error::NoHandle)?)?,
    };
    let handle = curl::amend(handle, &like_curl)?;
    Ok(Invocation { task: Task::Signal(action, handle, cli.destination), quiet: cli.quiet })
}

/// `words` as curl's arguments, unless they call one of our commands.
fn bare_form(words: &[OsString]) -> Result<Option<Arguments>, InputError> {
    let words: Option<Vec<String>> =
        words.iter().map(|word| word.to_str().map(Into::into)).collect();
    let Some(words) = words else { return Ok(None) };
    let has_command = |words: &[String]| {
        words.iter().any(|word| word == "run" || word == "send" || curl::is_curl(word))
    };
    match Arguments::read(&words) {
        Ok(read) => Ok(Some(read).filter(|read| !has_command(&read.operands))),
        Err(_) if has_command(&words) => Ok(None),
        Err(refusal) => Err(InputError::Curl(refusal.why)),
    }
}

/// Where the command `curl` stands, if all before it are options of ours.
fn curl_position(arguments: &[OsString]) -> Option<usize> {
    let at = arguments.iter().position(|word| word.to_str().is_some_and(curl::is_curl))?;
    let asks_for_help = matches!(&arguments[at + 1..], [only] if only == "--help" || only == "-h");
    let is_command =
        at == 1 || Cli::try_parse_from(&arguments[..at]).is_ok_and(|cli| cli.command.is_none());
    (is_command && !asks_for_help).then_some(at)
}

#[test]
fn writes_its_manual() {
    let pages = ros_manual::write(<Cli as clap::CommandFactory>::command()).unwrap();
    assert!(pages.contains(&"ros-notify-run.1".to_owned()), "{pages:?}");
}
