//! Why a script is not started: its shell would run only a part of it, or nothing, and could still exit 0.

use std::process::{Command, Stdio};

use ros_signal::text;

use super::outline::Outline;
use super::shell::Shell;
use crate::linux::launch;

/// `prepare` gives a command the script's own user and environment.
pub(super) fn fault(
    shell: &Shell,
    script: &[u8],
    outline: &Outline,
    prepare: &dyn Fn(&mut Command),
) -> Option<String> {
    // A download that has failed leaves this.
    if script.trim_ascii().is_empty() {
        return Some("it is empty".into());
    }
    let code = &script[..outline.length];
    // An archive may follow the code, and an alias can stand for any syntax. The shell finds out in time.
    if code.contains(&0) || outline.sites.iter().any(|site| site.program == "alias") {
        return None;
    }
    if let Some(line) = outline.open_here_document {
        return Some(format!(
            "line {line}: its here-document is never closed, and takes the rest of the script"
        ));
    }
    complaint(shell, code, prepare)
}

/// What the script's own shell has against `code`. If that shell cannot be asked, nothing.
fn complaint(shell: &Shell, code: &[u8], prepare: &dyn Fn(&mut Command)) -> Option<String> {
    let mut check = Command::new(&shell.program);
    prepare(&mut check);
    // These would make it run other code, or print in another way.
    for name in ["BASH_ENV", "ENV", "BASHOPTS", "SHELLOPTS"] {
        check.env_remove(name);
    }
    // The script may turn extglob on before it uses it, and -n runs nothing.
    check.args(shell.is_bash.then_some(["-O", "extglob"]).into_iter().flatten()).arg("-n");
    check.env("LC_ALL", "C").stdin(launch::memory_file(code).ok()?).stdout(Stdio::null());
    let output = check.output().ok()?;
    let said = text::clean(&output.stderr);
    // Bash exits 0 after an error inside `[[ ]]`, and when it runs the script too.
    let is_a_fault =
        !output.status.success() || said.contains("conditional") || said.contains("syntax error");
    // The first line starts with the shell's name. The next would repeat the script's line.
    let first = said.lines().find(|line| is_a_fault && !line.contains(": warning: "))?;
    let message = first.split_once(": ").map_or(first, |(_, message)| message);
    let word = if message.starts_with(|c: char| c.is_ascii_digit()) { "line " } else { "" };
    Some(text::one_line(&format!("{word}{message}"), 200))
}
