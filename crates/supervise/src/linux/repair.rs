//! Turns a command line into a command, whichever way its script was saved.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Access;

use super::launch::{Launch, SNIFF, in_memory, start_of};
use super::script::{Script, check_line_ends};
use super::watch::script_of;
use crate::Ending;

/// A larger file is run as it is.
const MAX_MENDED: u64 = 16 * 1024 * 1024;

/// How to start `program`. A script that the kernel or its shell would refuse, for how it was saved
/// or for its mount, is repaired and handed to its interpreter, with a warning.
pub fn command(program: &OsStr, arguments: &[OsString]) -> Result<Launch, Ending> {
    let (mut command, mut arguments, mut known_as) =
        (Command::new(program), arguments.to_vec(), None);
    let path = Path::new(program);
    if let Some(file) = script_of(program, &arguments) {
        // The shell needs no `#!` line, so only a change of the text matters.
        if let Some((script, copy)) = repaired(&file)?.filter(|(_, copy)| *copy != file) {
            script.warn();
            let word = arguments.iter_mut().find(|word| **word == file);
            word.into_iter().for_each(|word| *word = copy.clone().into());
            known_as = Some(file);
        }
    } else if is_meant_to_run(path)
        && let Some((script, copy)) = repaired(path)?
    {
        script.warn();
        // Other interpreters read CRLF and a BOM by themselves, and cannot be told another path.
        let needs_the_copy = copy != path && (script.is_for_a_shell() || script.was_indented);
        command = script.command(if needs_the_copy { &copy } else { path });
        known_as = needs_the_copy.then(|| path.into());
    }
    command.args(arguments);
    Ok(Launch { command, known_as })
}

/// A bare name is looked up in PATH, among programs that were properly installed.
fn is_meant_to_run(path: &Path) -> bool {
    path.components().count() > 1
        && fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
}

/// The script at `path`, unless it runs as it is, and a path at which its repaired text can be read.
fn repaired(path: &Path) -> Result<Option<(Script, PathBuf)>, Ending> {
    let refuse = |cause: String| Ending::NotStarted { cause, missing: false };
    let read = || {
        fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_MENDED)?;
        let start = start_of(path, SNIFF)?;
        let runs_as_it_is = Script::repair(&start).warnings.is_empty()
            && check_line_ends(&start).is_ok()
            && rustix::fs::access(path, Access::EXEC_OK).is_ok();
        (!runs_as_it_is && !start.contains(&0)).then(|| fs::read(path).ok())?
    };
    let Some(original) = read() else { return Ok(None) };
    check_line_ends(&original).map_err(|cause| refuse(cause.into()))?;
    let script = Script::repair(&original);
    let copy = if script.text == original { Ok(path.into()) } else { in_memory(&script.text) };
    Ok(Some((script, copy.map_err(|error| refuse(format!("it cannot be repaired: {error}")))?)))
}
