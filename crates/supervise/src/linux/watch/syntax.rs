//! Why a script is not started: its shell would run only a part of it, or nothing, and could still exit 0.

use std::process::{Command, Stdio};

use ros_shell::programs::program_among;
use ros_signal::text;

use super::outline::{Kind, Outline, Site};
use super::shell::{Shell, Source, Surroundings, words_of};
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
    // An archive follows the code.
    if code.contains(&0) {
        return None;
    }
    if let Some(line) = outline.open_here_document {
        return Some(format!(
            "line {line}: its here-document is never closed, and takes the rest of the script"
        ));
    }
    // An alias can stand for any syntax, and data can be any text. The shell finds out in time.
    if outline.sites.iter().any(|site| site.program == "alias") || may_end_in_data(code, outline) {
        return None;
    }
    complaint(shell, code, prepare)
}

/// The same for the script of `timeout 9 bash FILE`, which is not watched.
pub(super) fn fault_behind_a_wrapper(
    command: &Command,
    prepare: &dyn Fn(&mut Command),
) -> Option<String> {
    let words = words_of(command);
    let inner = program_among(&Vec::from_iter(words.iter().map(|word| word.as_encoded_bytes())));
    let (program, arguments) = words[inner.filter(|&at| at > 0)?..].split_first()?;
    let mut around = Surroundings(Command::new(""));
    prepare(&mut around.0);
    let shell = Shell::of(Command::new(program).args(arguments), &mut around)?;
    let script = shell.source.read().filter(|_| matches!(shell.source, Source::File(_)))?;
    fault(&shell, &script, &Outline::of(&script), prepare)
}

/// Whether the script reads its own text and has an `exit`, as a self-extracting one does.
fn may_end_in_data(code: &[u8], outline: &Outline) -> bool {
    let reads_itself = |site: &Site| {
        let text = String::from_utf8_lossy(&code[site.span.clone()]);
        ["awk", "cat", "dd", "grep", "sed", "tail"].contains(&site.program.as_str())
            && ["$0", "${0}", "BASH_SOURCE"].iter().any(|name| text.contains(name))
    };
    outline.sites.iter().any(reads_itself) && outline.sites.iter().any(|it| it.kind == Kind::Leave)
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
