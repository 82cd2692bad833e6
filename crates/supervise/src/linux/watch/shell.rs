//! Whether a command starts a shell, which one, and where its script is.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Script;
use crate::linux::launch::{in_memory, memory_file, start_of};
use crate::linux::script::is_shell;

/// How much of a program the kernel reads for its `#!` line.
const FIRST_LINE: u64 = 256;

/// The variables and the folder that a command starts with.
pub(super) struct Surroundings(pub(super) Command);

impl Surroundings {
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        match self.0.get_envs().find(|(key, _)| *key == name) {
            Some((_, value)) => value.map(Into::into),
            None => std::env::var_os(name),
        }
    }

    pub(super) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.get_current_dir().unwrap_or(Path::new("")).join(path)
    }

    /// The file that starting `program` would run.
    fn program(&self, program: &OsStr) -> Option<PathBuf> {
        if program.as_bytes().contains(&b'/') {
            return Some(self.path(program));
        }
        let folders = self.variable("PATH")?;
        let mut files = std::env::split_paths(&folders).map(|it| self.path(it).join(program));
        files.find(|file| is_executable(file))
    }
}

fn is_executable(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    File(PathBuf),
    /// The text after `-c`, and the `$0` that follows it.
    Text(OsString, Option<OsString>),
    Input,
}

/// A command line that starts a shell, with any `#!` line spelt out.
pub(super) struct Shell {
    pub(super) program: OsString,
    pub(super) arguments: Vec<OsString>,
    /// What an `env` before it sets.
    pub(super) variables: Vec<(String, String)>,
    pub(super) source: Source,
    /// `$0`
    pub(super) name: String,
    /// Each letter and each name among the shell's own options.
    pub(super) options: Vec<String>,
    pub(super) is_bash: bool,
}

impl Shell {
    pub(super) fn of(command: &Command, around: &mut Surroundings) -> Option<Self> {
        let mut words = words_of(command);
        if !is_shell(&words[0]) && base_name(&words[0]) != "env" {
            let file = around.program(&words[0]).filter(|file| is_executable(file))?;
            let script = Script::as_it_is(start_of(&file, FIRST_LINE)?);
            let is_path = words[0].as_bytes().contains(&b'/');
            let path = if is_path { Path::new(&words[0]) } else { &file };
            let interpreter = script.text.starts_with(b"#!").then(|| script.command(path))?;
            words.splice(..1, words_of(&interpreter));
        }
        let variables =
            if base_name(&words[0]) == "env" { without_env(&mut words) } else { Vec::new() };
        around.0.envs(variables.iter().cloned());
        let (program, arguments) = words.split_first().filter(|(program, _)| is_shell(program))?;
        let (options, mut source) = read_arguments(arguments)?;
        let name = match &source {
            Source::File(path) => path.as_os_str(),
            Source::Text(_, Some(name)) => name,
            _ => program,
        };
        let name = name.to_string_lossy().into_owned();
        if let Source::File(path) = &mut source {
            *path = around.path(&path);
        }
        let real = fs::canonicalize(around.program(program)?).ok()?;
        let is_bash = base_name(program) == "bash" || base_name(real.as_os_str()) == "bash";
        Some(Self {
            program: program.clone(),
            arguments: arguments.into(),
            variables,
            source,
            name,
            options,
            is_bash,
        })
    }

    /// Makes the shell read `text` in place of its script, and returns any stdin that it then needs.
    pub(super) fn replace_the_script(&mut self, text: &[u8]) -> io::Result<Option<File>> {
        let (old, new) = match &mut self.source {
            Source::Text(script, _) => {
                let new = OsStr::from_bytes(text).to_owned();
                (std::mem::replace(script, new.clone()), new)
            }
            Source::File(path) if !path.starts_with("/dev/stdin") => {
                *path = in_memory(text)?;
                (self.name.clone().into(), path.clone().into())
            }
            _ => return memory_file(text).map(Some),
        };
        self.arguments
            .iter_mut()
            .filter(|word| **word == old)
            .take(1)
            .for_each(|word| word.clone_from(&new));
        Ok(None)
    }

    /// Makes a script that is read from a copy take `name` for its own path, so that it finds the
    /// files beside it. Its text stays off the command line, which any user can read.
    pub(super) fn call_the_script(&mut self, name: &Path) {
        let Source::File(copy) = &self.source else { return };
        let Some(at) = self.arguments.iter().position(|word| word == copy) else { return };
        let copy = ros_shell::quoted(&copy.to_string_lossy());
        let mut reader = format!(". {copy}");
        if self.is_bash {
            // Bash lets BASH_SOURCE be set only if it came from the environment.
            self.variables.push(("BASH_SOURCE".into(), String::new()));
            let (untraced, traced) = match self.options.iter().any(|it| it == "x" || it == "xtrace")
            {
                true => ("{ set +x; } 2>/dev/null; ", "set -x; "),
                false => ("", ""),
            };
            // After `.` the script would take itself for a library. Old versions count the lines of
            // `-c` from 0. The `exit` lets the watch see how the last command has ended.
            let text =
                format!(r#"$( ((LINENO)) || echo; printf '%s\n\nbuiltin exit' "$(<{copy})")"#);
            reader = format!(
                r#"{untraced}unset BASH_SOURCE; BASH_SOURCE=("$0"); eval "{traced}{text}""#
            );
        }
        self.arguments.splice(at..=at, [reader.into(), name.into()]);
        let first_short = self.arguments.iter().take_while(is_long_option).count();
        self.arguments.insert(first_short, "-c".into());
        if self.is_bash {
            // Otherwise `-c` reads ~/.bashrc under sshd.
            self.arguments.insert(0, "--norc".into());
        }
        self.name = name.to_string_lossy().into_owned();
    }

    pub(super) fn is_called_sh(&self) -> bool {
        base_name(&self.program) == "sh"
    }

    /// The same call, with `options` before its own arguments but after any long options.
    pub(super) fn command(&self, options: &[&str]) -> Command {
        let (long, rest) =
            self.arguments.split_at(self.arguments.iter().take_while(is_long_option).count());
        let mut command = Command::new(&self.program);
        command.args(long).args(options).args(rest);
        command
    }
}

fn is_long_option(word: &&OsString) -> bool {
    word.len() > 2 && word.as_bytes().starts_with(b"--")
}

/// The FILE of `bash -e FILE`.
pub fn script_of(program: &OsStr, arguments: &[OsString]) -> Option<PathBuf> {
    match read_arguments(arguments).filter(|_| is_shell(program))? {
        (_, Source::File(path)) if path.is_file() => Some(path),
        _ => None,
    }
}

/// Takes `env`, its `-S` and its variables off the start of `words`, and returns the variables.
fn without_env(words: &mut Vec<OsString>) -> Vec<(String, String)> {
    words.remove(0);
    if let Some(line) = words.first().and_then(|word| word.to_str()?.strip_prefix("-S")) {
        let split: Vec<OsString> = line.split_whitespace().map(Into::into).collect();
        words.splice(..1, split);
    }
    let pairs = words.iter().map_while(|word| word.to_str()?.split_once('='));
    let pairs = pairs.take_while(|(name, _)| !name.starts_with('-'));
    let variables: Vec<_> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    words.drain(..variables.len());
    variables
}

pub(super) fn words_of(command: &Command) -> Vec<OsString> {
    [command.get_program()].into_iter().chain(command.get_args()).map(Into::into).collect()
}

fn base_name(program: &OsStr) -> &OsStr {
    Path::new(program).file_name().unwrap_or_default()
}

fn read_arguments(arguments: &[OsString]) -> Option<(Vec<String>, Source)> {
    let (mut words, mut options) = (arguments.iter().peekable(), Vec::new());
    let is_option = |word: &&OsString| matches!(word.as_bytes(), [b'-' | b'+', ..]);
    while let Some(word) = words.next_if(is_option) {
        match &word.to_str()?[1..] {
            "" | "-" => break,
            long if long.starts_with('-') => options.push(long[1..].to_owned()),
            letters => {
                for letter in letters.chars() {
                    options.push(match letter {
                        'o' | 'O' => words.next()?.to_str()?.to_owned(),
                        _ => letter.into(),
                    });
                }
            }
        }
    }
    let has = |letter| options.iter().any(|option| option == letter);
    let source = match words.next() {
        Some(text) if has("c") => Source::Text(text.clone(), words.next().cloned()),
        Some(file) if !has("s") => Source::File(file.into()),
        _ => Source::Input,
    };
    Some((options, source))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_found_among_the_options() {
        let read = |line: &str| read_arguments(&Vec::from_iter(line.split(' ').map(Into::into)));
        let options = ["norc", "e", "u", "pipefail"].map(String::from).to_vec();
        assert_eq!(read("--norc -euo pipefail f -c"), Some((options, Source::File("f".into()))));
        assert_eq!(read("-ec -- a b").unwrap().1, Source::Text("a".into(), Some("b".into())));
        assert_eq!(read("-s a").unwrap().1, Source::Input);
        assert_eq!(read("-o"), None);
    }
}
