//! Windows.

use std::io;

use tokio::process::{Child, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

/// Calls `then` when we are asked to stop, with the number of the signal that does so elsewhere.
pub(crate) fn on_interrupt(then: impl Fn(u8) + Send + 'static) -> io::Result<()> {
    let (mut interrupt, mut quit, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    tokio::spawn(async move {
        let number = tokio::select! {
            _ = close.recv() => 1,
            _ = interrupt.recv() => 2,
            _ = quit.recv() => 3,
        };
        then(number);
    });
    Ok(())
}

/// A line for PowerShell.
pub(crate) fn set_variable(name: &str, handle: &str) -> String {
    format!("$env:{name} = '{}'\n", handle.replace('\'', "''"))
}

pub(crate) fn start(command: &mut Command) -> io::Result<Child> {
    command.stdout(io::stderr()).kill_on_drop(true).spawn()
}

/// What it has started goes on.
pub(crate) async fn stop(child: &mut Child) {
    let _ = child.kill().await;
}
