//! What runs inside a simulated host. ros-mock's own program serves there as each stub, as a
//! sandbox's init, and as a virtual machine's reporter.

mod activity;
mod calls;
mod children;
mod clock;
mod cloud_init;
mod first_boot;
mod forward;
mod idle;
mod init;
mod limits;
mod stubs;
mod timers;
mod trace;
mod vm;

use std::ffi::OsString;
use std::process::ExitCode;

use layout::{
    ALARM_FLAG, CLOUD_INIT_FLAG, INIT_FLAG, RUN, STUB_FLAG, VM_REPORTER_FLAG, VM_SETUP_FLAG,
};
use ros_link::{layout, link};
pub use stubs::catalog;

/// The shell sources, by their names in [`layout::HOME`].
pub const SHELL_FILES: [(&str, &str); 3] = [
    ("prelude.bash", include_str!("prelude.bash")),
    ("traps.bash", include_str!("traps.bash")),
    ("pretend.bash", include_str!("stubs/pretend.bash")),
];

/// Plays the part that the arguments name, if they name one. It comes before any other start-up
/// work, because a script may call stubs thousands of times.
pub fn play() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let flag = arguments.next()?.into_string().ok().filter(|flag| flag.starts_with("--host-"))?;
    // These parts write to system folders, which they must never do on the real machine.
    if !std::path::Path::new(RUN).is_dir() {
        return None;
    }
    let arguments: Vec<OsString> = arguments.collect();
    let outcome = match flag.as_str() {
        INIT_FLAG => init::run(),
        CLOUD_INIT_FLAG => cloud_init::run(!arguments.is_empty()),
        VM_SETUP_FLAG => vm::set_up(),
        VM_REPORTER_FLAG => vm::report(),
        ALARM_FLAG => stubs::alarm(&arguments),
        // The kernel puts the stub's own path first.
        _ => stubs::run(flag.strip_prefix(STUB_FLAG)?, arguments.get(1..).unwrap_or_default()),
    };
    Some(outcome.unwrap_or_else(|error| {
        eprintln!("{}: {error:#}", flag.strip_prefix(STUB_FLAG).unwrap_or("init"));
        ExitCode::FAILURE
    }))
}
