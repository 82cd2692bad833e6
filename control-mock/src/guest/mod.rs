//! What runs inside a simulated host. ros-mock's own program serves there as init and as each stub.

mod activity;
mod clock;
mod forward;
mod furnish;
mod idle;
mod init;
pub(crate) mod link;
pub(crate) mod stubs;

use std::ffi::OsString;
use std::process::ExitCode;

/// Everything of ours inside a host lies here, read-only, out of reach of a script's `rm -rf /usr`.
pub(crate) const HOME: &str = "/.ros-mock";
/// The three programs.
pub(crate) const BIN: &str = "/.ros-mock/bin";
/// The programs that stubs hide but may still need.
pub(crate) const REAL: &str = "/.ros-mock/real";
/// Writable, and empty at each boot.
pub(crate) const RUN: &str = "/.ros-mock/run";
/// The control plane, as this host alone sees it.
pub(crate) const PLANE_SOCKET: &str = "/.ros-mock/plane/socket";
/// A FIFO of lines `KIND<tab>JOB<tab>TEXT`, on which stubs and shells tell init what happened.
const CALLS: &str = "/.ros-mock/run/calls";

pub(crate) const INIT_FLAG: &str = "--host-init";
/// Each stub is a file whose `#!` line names this program, this flag and the command.
pub(crate) const STUB_FLAG: &str = "--host-stub=";
const ALARM_FLAG: &str = "--host-alarm";

/// The shell sources, by their names in [`HOME`].
pub(crate) const SHELL_FILES: [(&str, &str); 2] = [
    ("prelude.bash", include_str!("prelude.bash")),
    ("pretend.bash", include_str!("stubs/pretend.bash")),
];

/// Plays the part that the arguments name, if they name one. It comes before any other start-up
/// work, because a script may call stubs thousands of times.
pub(crate) fn play() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let flag = arguments.next()?.into_string().ok().filter(|flag| flag.starts_with("--host-"))?;
    // These parts write to system folders, which they must never do on the real machine.
    if !std::path::Path::new(RUN).is_dir() {
        return None;
    }
    let arguments: Vec<OsString> = arguments.collect();
    let outcome = match flag.as_str() {
        INIT_FLAG => init::run(),
        ALARM_FLAG => stubs::alarm(&arguments),
        // The kernel puts the stub's own path first.
        _ => stubs::run(flag.strip_prefix(STUB_FLAG)?, arguments.get(1..).unwrap_or_default()),
    };
    Some(outcome.unwrap_or_else(|error| {
        eprintln!("{}: {error:#}", flag.strip_prefix(STUB_FLAG).unwrap_or("init"));
        ExitCode::FAILURE
    }))
}
