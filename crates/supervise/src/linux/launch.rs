//! What a command needs in order to start on a bare host.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::MemfdFlags;

use crate::Account;

pub(super) const DEFAULT_PATH: &str =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// How much of a program is read to see whether it is a script that needs help.
pub(super) const SNIFF: u64 = 512;

/// How to start a user's script.
pub struct Launch {
    pub command: Command,
    /// The script's own path, where `command` names a copy. A shell is told that it is `$0`.
    pub known_as: Option<PathBuf>,
}

/// The first `length` bytes of a file.
pub fn start_of(path: &Path, length: u64) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(length).read_to_end(&mut start).ok().map(|_| start)
}

/// The command that has the system's shell run `line`.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// A path at which our children, whoever they run as, can read `bytes`. It needs no disk, and
/// lasts as long as this process.
pub fn in_memory(bytes: &[u8]) -> io::Result<PathBuf> {
    inherited(&memory_file(bytes)?)
}

/// The same for a file that we have opened.
pub(super) fn inherited(file: &File) -> io::Result<PathBuf> {
    // It lies above 9, since scripts use the low numbers as their own.
    let inherited = rustix::io::fcntl_dupfd_cloexec(file, 100)?;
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
    if error.kind() == io::ErrorKind::NotFound
        && let Some(start) = start_of(program, SNIFF)
        && start.starts_with(b"#!")
    {
        return format!("no such interpreter; the first line is {}", crate::first_line(&start));
    }
    format!("{}: {error}", program.display())
}
