//! Windows. A supervisor keeps all that a script starts in a job object.

mod channel;
mod job;
mod launch;
mod output;
mod supervisor;
mod watch;

pub(crate) use self::channel::{Listener, Sender, Stragglers, possible_supervisors};
pub(crate) use self::launch::shell;
pub use self::launch::{command, fill_environment, script_of};
pub use self::output::{Output, print_line, start_up};
pub use self::supervisor::Supervisor;
pub use self::watch::Watch;

pub(crate) fn stderr_is_the_journal() -> bool {
    false
}
