//! Linux. A supervisor adopts orphans, reaps every child, and watches the steps of bash.

mod abandoned;
mod account;
mod channel;
mod curl_stand_in;
mod launch;
mod memory;
mod output;
mod procfs;
mod repair;
mod script;
mod stop;
mod stragglers;
mod supervisor;
mod tree;
mod watch;
mod write_file;

use std::io::Write;
pub(crate) use std::io::stderr as log_writer;

pub use self::abandoned::end_abandoned;
pub use self::account::{Account, group_id};
pub(crate) use self::channel::{Listener, send};
pub(crate) use self::launch::shell;
pub use self::launch::{Launch, fill_environment, in_memory, start_of};
pub use self::output::{Output, Sink};
pub use self::repair::command;
pub use self::script::{Script, check_line_ends, first_line};
pub(crate) use self::stragglers::Stragglers;
pub use self::supervisor::Supervisor;
pub use self::tree::has_children;
pub(crate) use self::tree::possible_supervisors;
pub use self::watch::{Watch, script_of};
pub use self::write_file::write_file;

/// The line of a template's script that gives the handle to our programs.
pub const SET_THE_HANDLE: &str = r#"export ROS_HANDLE="${Handle.CurlCli}""#;

/// What a program that supervises must do first.
pub fn start_up() {
    curl_stand_in::act_if_called();
}

/// Writes to stdout, for whoever reads a script's output.
pub fn print_line(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// systemd names the journal's stream in a variable, which also reaches redirected children.
pub(crate) fn stderr_is_the_journal() -> bool {
    std::env::var("JOURNAL_STREAM").is_ok_and(|stream| {
        let stderr = rustix::fs::fstat(std::io::stderr());
        stderr.is_ok_and(|stat| stream == format!("{}:{}", stat.st_dev, stat.st_ino))
    })
}
