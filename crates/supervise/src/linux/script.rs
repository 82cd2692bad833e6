//! A script as people really save it, made fit to run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use ros_signal::text;

/// A script's text, repaired, and what was repaired.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Script {
    pub text: Vec<u8>,
    /// One warning for each fault that would have kept the kernel from running it.
    pub warnings: Vec<&'static str>,
    pub(crate) was_indented: bool,
}

impl Script {
    pub fn repair(original: &[u8]) -> Self {
        let mut warnings = Vec::new();
        let mut rest = text::without_bom(original);
        if rest.len() < original.len() {
            warnings.push("the script starts with a byte order mark (BOM), which was left out");
        }
        let trimmed = rest.trim_ascii_start();
        let mut indent: &[u8] = b"";
        if !trimmed.starts_with(b"#!") {
            warnings.push("the script has no #! line, so it is read as a shell script");
        } else if trimmed.len() < rest.len() {
            warnings.push("the script has blanks before its #! line, which were left out");
            let blanks = &rest[..rest.len() - trimmed.len()];
            indent = blanks.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            rest = trimmed;
        }

        let lines = || rest.split_inclusive(|&byte| byte == b'\n');
        // Only the first line decides: a CR further on may belong to an archive or a heredoc.
        let crlf = lines().next().is_some_and(|line| line.ends_with(b"\r\n"));
        if crlf {
            warnings.push("the script has Windows line ends (CRLF), which were read as LF");
        }
        // Python, and the end of a heredoc, need the indent gone from every line.
        if !lines().skip(1).all(|line| line.starts_with(indent) || line.trim_ascii().is_empty()) {
            indent = b"";
        }
        let mut text = Vec::with_capacity(rest.len());
        for line in lines().map(|line| line.strip_prefix(indent).unwrap_or(line)) {
            match line.strip_suffix(b"\r\n").filter(|_| crlf) {
                Some(content) => text.extend(content.iter().chain(b"\n")),
                None => text.extend(line),
            }
        }
        Self { text, warnings, was_indented: !indent.is_empty() }
    }

    /// `text`, with nothing repaired.
    pub fn as_it_is(text: Vec<u8>) -> Self {
        Self { text, ..Self::default() }
    }

    pub(crate) fn warn(&self) {
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }

    pub(crate) fn is_for_a_shell(&self) -> bool {
        let command = self.command(Path::new(""));
        let after_env = command.get_args().flat_map(|it| it.as_bytes().split(|&byte| byte == b' '));
        after_env.map(OsStr::from_bytes).chain([command.get_program()]).any(is_shell)
    }

    /// A command that has the script's interpreter read it from `path`. The file is not executed
    /// itself, so it may lie on a noexec mount.
    pub fn command(&self, path: &Path) -> Command {
        let line = self.text.strip_prefix(b"#!").and_then(|r| r.split(|&b| b == b'\n').next());
        let line = line.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let line = line.unwrap_or(b"/bin/sh");
        // As in the kernel, all that follows the interpreter is one argument.
        let end = line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len());
        let argument = Some(line[end..].trim_ascii()).filter(|argument| !argument.is_empty());
        let mut command = Command::new(OsStr::from_bytes(&line[..end]));
        command.args(argument.map(OsStr::from_bytes)).arg(path);
        command
    }
}

pub(crate) fn is_shell(program: &OsStr) -> bool {
    Path::new(program)
        .file_name()
        .and_then(OsStr::to_str)
        .is_some_and(|name| ros_shell::programs::SHELLS.has(name))
}

/// Refuses a script that a shell would read as one line, and so perhaps as one comment.
pub fn check_line_ends(script: &[u8]) -> Result<(), &'static str> {
    if !script.contains(&b'\n') && script.trim_ascii_end().contains(&b'\r') {
        return Err("its lines end in CR alone; save it with LF");
    }
    Ok(())
}

/// The first line of `bytes` that is not blank, with the blanks before it, in quotes and with all
/// that is invisible spelt out.
pub fn first_line(bytes: &[u8]) -> String {
    let start = bytes.len() - bytes.trim_ascii_start().len();
    let length = bytes[start..].iter().take_while(|&&byte| byte != b'\n').count();
    format!("{:?}", String::from_utf8_lossy(&bytes[..(start + length).min(120)]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_interpreter_takes_one_argument() {
        let command = Script::repair(b"#! /usr/bin/env  -S bash -e \nx").command(Path::new("f"));
        assert_eq!(command.get_program(), "/usr/bin/env");
        assert_eq!(command.get_args().collect::<Vec<_>>(), ["-S bash -e", "f"]);
    }

    proptest! {
        #[test]
        fn however_it_was_saved_it_reads_the_same(
            lines in prop::collection::vec("[ a-zé#!]{0,8}", 0..5),
            indent in "[ \t]{0,3}",
            bom: bool,
            crlf: bool,
        ) {
            let lines = || ["#!/bin/sh"].into_iter().chain(lines.iter().map(String::as_str));
            let clean: String = lines().map(|line| format!("{line}\n")).collect();
            let end = if crlf { "\r\n" } else { "\n" };
            let mut saved = String::from(if bom { "\u{feff}" } else { "" });
            saved.extend(lines().map(|line| format!("{indent}{line}{end}")));
            let script = Script::repair(saved.as_bytes());
            prop_assert_eq!(script.warnings.is_empty(), saved == clean);
            prop_assert_eq!(String::from_utf8(script.text).unwrap(), clean);
        }
    }
}
