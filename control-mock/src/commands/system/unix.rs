//! Linux and macOS.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// The shell has expanded any `*` already.
pub(crate) fn expand(path: &Path) -> Vec<PathBuf> {
    vec![path.into()]
}

/// Calls `then` with the number of each signal that asks us to stop.
pub(crate) fn on_interrupt(then: impl Fn(u8) + Clone + Send + 'static) -> io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut stream, then) = (signal(kind)?, then.clone());
        tokio::spawn(async move {
            stream.recv().await;
            then(kind.as_raw_value() as u8);
        });
    }
    Ok(())
}

/// A line for the shell. A handle holds nothing that a shell reads inside double quotes.
pub(crate) fn set_variable(name: &str, handle: &str) -> String {
    format!("export {name}=\"{handle}\"\n")
}

pub(crate) fn start(command: &mut Command) -> io::Result<Child> {
    // A group of its own lets us stop all that it starts, but would cut it off from a terminal.
    if !io::stdin().is_terminal() {
        command.process_group(0);
    }
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    // SAFETY: this is one bare system call.
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?));
    }
    command.stdout(io::stderr()).kill_on_drop(true).spawn()
}

pub(crate) async fn stop(child: &mut Child) {
    let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) else { return };
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = rustix::process::kill_process_group(pid, signal)
            .or_else(|_| rustix::process::kill_process(pid, signal));
        if tokio::time::timeout(Duration::from_secs(1), child.wait()).await.is_ok() {
            return;
        }
    }
}

pub(crate) fn give_to_the_owner_of(
    other: &std::fs::Metadata,
    file: &std::fs::File,
) -> std::io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    std::os::unix::fs::fchown(file, Some(other.uid()), Some(other.gid()))
}
