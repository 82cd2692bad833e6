//! The real programs behind the stubs.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, io};

use ros_shell::images::STOCK_PROGRAMS;

use super::{catalog, note};
use crate::layout::{REAL, VM_BOOT, stub_file};

pub(super) fn is_a_stub(file: &Path) -> bool {
    !file.metadata().is_ok_and(|it| it.len() > 1024)
}

pub(super) fn real(name: &str) -> Command {
    // A virtual machine's programs stay where they are, and scripts install more.
    let on_path = || {
        let path = env::var_os("PATH")?;
        let is_ours = |file: &Path| {
            is_a_stub(file) && std::fs::read(file).is_ok_and(|it| it == stub_file(name).as_bytes())
        };
        env::split_paths(&path).map(|it| it.join(name)).find(|it| it.is_file() && !is_ours(it))
    };
    let found = is_on_a_vm().then(on_path).flatten();
    let mut command = Command::new(found.unwrap_or_else(|| Path::new(REAL).join(name)));
    command.arg0(name);
    command
}

/// Replaces this process, or gives a shell's exit code for a command that is not there.
pub(super) fn become_(command: &mut Command) -> ExitCode {
    let error = command.exec();
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy();
    match error.kind() {
        io::ErrorKind::NotFound => {
            let is_owed = STOCK_PROGRAMS.has(&name) || catalog::kind(&name).is_some();
            if is_owed && !is_on_a_vm() {
                note("not-here", &name);
            }
            eprintln!("{name}: command not found");
        }
        _ => eprintln!("{name}: {error}"),
    }
    ExitCode::from(127)
}

pub(super) fn is_on_a_vm() -> bool {
    Path::new(VM_BOOT).exists()
}
