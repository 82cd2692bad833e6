//! Turns a command line into a command that can start on a bare or careless host.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, MemfdFlags};

use crate::{Account, Ending, Script, check_line_ends};

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// How much of a program is read to see whether it is a script that needs help.
const SNIFF: u64 = 512;
/// A larger file is run as it is.
const MAX_MENDED: u64 = 16 * 1024 * 1024;

/// The command for `program`. A script that the kernel would refuse, for its first line or for its
/// mount, is handed to its interpreter, with a warning.
/// An empty one, which a failed download leaves and a shell would call a success, does not start.
pub fn command(program: &OsStr, arguments: &[OsString]) -> Result<Command, Ending> {
    let mut command = mended(Path::new(program)).unwrap_or_else(|| Ok(Command::new(program)))?;
    command.args(arguments);
    Ok(command)
}

/// The command that has the system's shell run `line`.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

fn mended(path: &Path) -> Option<Result<Command, Ending>> {
    // A bare name is looked up in PATH, among programs that were properly installed.
    let is_path = path.components().count() > 1;
    let metadata = fs::metadata(path).ok().filter(|metadata| is_path && metadata.is_file())?;
    if metadata.permissions().mode() & 0o111 == 0 || metadata.len() > MAX_MENDED {
        return None;
    }
    let mut start = Vec::new();
    File::open(path).ok()?.take(SNIFF).read_to_end(&mut start).ok()?;
    let sample = Script::mend(&start);
    let runs_as_it_is = sample.warnings.is_empty()
        && check_line_ends(&start).is_ok()
        && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if runs_as_it_is || start.contains(&0) {
        return None;
    }
    let original = fs::read(path).ok()?;
    if let Err(cause) = check_line_ends(&original) {
        return Some(Err(Ending::NotStarted { cause: cause.into(), missing: false }));
    }
    let script = Script::mend(&original);
    if script.text.trim_ascii().is_empty() {
        return Some(Err(Ending::NotStarted { cause: "it is empty".into(), missing: false }));
    }
    script.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let path = if script.text == original { path.into() } else { in_memory(&script.text).ok()? };
    Some(Ok(script.command(&path)))
}

/// A path at which our children, whoever they run as, can read `bytes`. It needs no disk, and
/// lasts as long as this process.
pub fn in_memory(bytes: &[u8]) -> io::Result<PathBuf> {
    let file = memory_file(bytes)?;
    // The copy is inherited. It lies above 9, since scripts use the low numbers as their own.
    let inherited = rustix::io::fcntl_dupfd_cloexec(&file, 100)?;
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty())?;
    Ok(format!("/proc/self/fd/{}", inherited.into_raw_fd()).into())
}

/// A file with no name that holds `bytes`, to be read from its start.
pub(crate) fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create("script", MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0).map(|()| file)
}

/// Sets whichever of HOME, USER, LOGNAME and PATH we lack, as under cloud-init or systemd.
pub fn fill_environment(command: &mut Command) {
    let lacks = |name| env::var_os(name).is_none_or(|value| value.is_empty());
    if lacks("PATH") {
        command.env("PATH", DEFAULT_PATH);
    }
    if ["HOME", "USER", "LOGNAME"].into_iter().any(lacks) {
        let Account { name, home, .. } = Account::current();
        let values =
            [("HOME", home.as_os_str()), ("USER", name.as_ref()), ("LOGNAME", name.as_ref())];
        command.envs(values.into_iter().filter(|(name, _)| lacks(name)));
    }
}

/// Why `command` did not start. "No such file" is misleading where the interpreter is missing.
pub(crate) fn explain(command: &Command, error: &io::Error) -> String {
    let program = Path::new(command.get_program());
    let mut start = Vec::new();
    if error.kind() == io::ErrorKind::NotFound
        && File::open(program).and_then(|file| file.take(SNIFF).read_to_end(&mut start)).is_ok()
        && start.starts_with(b"#!")
    {
        return format!("no such interpreter; the first line is {}", crate::first_line(&start));
    }
    format!("{}: {error}", program.display())
}
