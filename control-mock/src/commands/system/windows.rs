//! Windows.

use std::io;
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use tokio::process::{Child, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

/// The files that a path with `*` or `?` names, since cmd and PowerShell leave that to the program.
pub(crate) fn expand(path: &Path) -> Vec<PathBuf> {
    let pattern = path
        .to_str()
        .filter(|it| it.contains(['*', '?']) && !path.exists())
        .map(|it| it.replace('[', "[[]"));
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    let found = pattern.and_then(|it| glob::glob_with(&it, options).ok());
    let found = Vec::from_iter(found.into_iter().flatten().flatten());
    if found.is_empty() { vec![path.into()] } else { found }
}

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

/// A new file has the rights of its folder.
pub(crate) fn give_to_the_owner_of(
    _: &std::fs::Metadata,
    _: &std::fs::File,
) -> std::io::Result<()> {
    Ok(())
}
