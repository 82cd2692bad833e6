//! Why a strict run does not start a script.

use std::process::Stdio;

use ros_signal::text;

use super::outline::Outline;
use super::shell::{Shell, Surroundings};
use crate::linux::launch;

pub(super) fn open_here_document(outline: &Outline) -> Option<String> {
    let line = outline.open_here_document?;
    Some(format!(
        "line {line}: its here-document is never closed, and takes the rest of the script"
    ))
}

/// What the script's own shell has against `script`. If that shell cannot be asked, nothing.
pub(super) fn error(shell: &Shell, script: &[u8], around: &Surroundings) -> Option<String> {
    let mut check = std::process::Command::new(&shell.program);
    check.env_clear().envs(around.variable("PATH").map(|path| ("PATH", path)));
    // The script may turn extglob on before it uses it, and -n runs nothing.
    check.args(shell.is_bash.then_some(["-O", "extglob"]).into_iter().flatten()).arg("-n");
    check.stdin(launch::memory_file(script).ok()?).stdout(Stdio::null());
    let output = check.output().ok().filter(|output| !output.status.success())?;
    let said = text::clean(&output.stderr);
    // The first line starts with the shell's name. The next would repeat the script's line.
    let first = said.lines().find(|line| !line.contains(": warning: "))?;
    let message = first.split_once(": ").map_or(first, |(_, message)| message);
    let word = if message.starts_with(|c: char| c.is_ascii_digit()) { "line " } else { "" };
    Some(text::one_line(&format!("{word}{message}"), 200))
}
