//! One module for each subcommand, and the parts that they share.

mod annotations;
pub(crate) mod boot;
pub(crate) mod check;
mod disk;
pub(crate) mod explain;
mod files;
pub(crate) mod fix;
mod flags;
mod inputs;
mod interrupts;
mod page;
mod presenter;
mod project;
mod rehearsal;
pub(crate) mod rehearse;
pub(crate) mod render;
mod second_run;
pub(crate) mod serve;
mod system;
mod template_file;
pub(crate) mod test;
mod trial;
pub(crate) mod up;
pub(crate) mod wait;
mod workers;

use std::io::{ErrorKind, Write};

pub(crate) const NO_VERDICT: u8 = 3;

/// GitHub's runner takes `##[` anywhere in a line of a log for a command.
fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(value)?.replace("##[", r"##\u005b") + "\n")
}

/// Writes a result to stdout. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> std::io::Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
