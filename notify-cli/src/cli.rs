//! Reads the command line, in which a curl command may stand.

use std::ffi::{OsStr, OsString};

use clap::Parser;
use clap::error::ErrorKind;
use ros_signal::curl_options::Arguments;
use ros_signal::{DestinationArgs, Handle, InputError, curl};
use ros_supervise::announcements;
use ros_usage::notify::{Cli, Command, Fields, RunArgs, Verbatim};

use crate::Error;

/// What the user asked for.
pub(crate) struct Invocation {
    pub(crate) task: Task,
    pub(crate) quiet: bool,
}

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Task {
    Signal(Action, Handle, DestinationArgs),
    /// `run --no-handle`
    Supervise(RunArgs),
}

pub(crate) enum Action {
    Verbatim(Verbatim),
    Send(Fields),
    Run(RunArgs),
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
            announcements::reject(&arguments, handle.as_ref(), &error.to_string());
        }
        ros_supervise::log::exit_with_usage(&error, &arguments)
    });
    let action = match cli.command {
        None => Action::Verbatim(cli.body),
        Some(_) if cli.body != Verbatim::default() => {
            return Err(Error::Usage(
                "curl's options, such as -d and -o, cannot stand before a command",
            ));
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
