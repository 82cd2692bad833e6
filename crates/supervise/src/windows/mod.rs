//! Windows. A supervisor keeps all that a script starts in a job object.

mod channel;
mod job;
mod launch;
mod output;
mod print;
mod supervisor;
mod watch;

pub(crate) use self::channel::{Listener, Stragglers, possible_supervisors, send};
pub(crate) use self::launch::shell;
pub use self::launch::{Launch, command, fill_environment, script_of};
pub use self::output::{Output, start_up};
pub(crate) use self::print::log_writer;
pub use self::print::print_line;
pub use self::supervisor::Supervisor;
pub use self::watch::Watch;

/// The line of a template's script that gives the handle to our programs.
pub const SET_THE_HANDLE: &str = r#"$env:ROS_HANDLE = "${Handle.CurlCli}""#;

pub(crate) fn stderr_is_the_journal() -> bool {
    false
}
