//! `/bin/sh`, which is the image's.
//!
//! The host can follow only bash. So bash stands in for dash, unless the script holds something on
//! which the two differ. prelude.bash says why it is started as bash even then.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::IntoRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use ros_shell::dialects::{self, Feature, Shell};
use ros_shell::refusals::Host;

use super::machine::Machine;
use super::note;
use super::programs::{become_, real};
use crate::layout::HOME;

/// Above those that ros-notify and the traps use.
const SPARE_DESCRIPTOR: i32 = 248;

pub(super) fn run(arguments: &[OsString]) -> ExitCode {
    let arguments = match arguments {
        // Bash runs a file with no `#!` in a copy of itself that skips the prelude.
        [flag, file] if flag == "-c" && lacks_interpreter(Path::new(file)) => &arguments[1..],
        _ => arguments,
    };
    let mut bash = real("bash");
    bash.args(arguments)
        .env("BASH_ENV", format!("{HOME}/prelude.bash"))
        .env("ROS_MOCK_AS_SH", "bash");
    let Some(image) = Machine::load().image() else { return become_(&mut bash) };
    let (text, has_errexit) = script(arguments).unwrap_or_default();
    let line_of = |at: usize| text[..at].matches('\n').count() + 1;
    let told = |it: &Feature| {
        let why = format!(
            "the sh of {image} does not know {}; start the script with #!/bin/bash",
            it.what
        );
        let line = text.lines().nth(line_of(it.at) - 1).unwrap_or_default();
        format!("{}\x1f{}\x1f{why}", line_of(it.at), line.trim())
    };
    if image.is_debians() {
        let lacking = dialects::lacking(&text, Shell::Dash, has_errexit);
        if !lacking.is_empty() {
            note(
                "dash",
                &lacking.iter().find(|it| it.stops_the_script).map(told).unwrap_or_default(),
            );
            return become_(real("dash").arg0("sh").args(arguments));
        }
        bash.env("ROS_MOCK_AS_SH", "dash");
    } else if let Some(version) = image.bash() {
        let lacking = dialects::lacking(&text, Shell::Bash { version, is_sh: true }, has_errexit);
        if let Some(feature) = lacking.iter().find(|it| it.effect == dialects::Effect::SyntaxError)
        {
            stop_at(&mut bash, line_of(feature.block), &told(feature));
        }
    }
    become_(&mut bash)
}

/// Has the prelude end the script at `line`, as an older bash would with a syntax error.
fn stop_at(bash: &mut Command, line: usize, told: &str) {
    // The prelude's own stderr is /dev/null.
    let errors = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), SPARE_DESCRIPTOR);
    let errors =
        errors.ok().filter(|it| rustix::io::fcntl_setfd(it, rustix::io::FdFlags::empty()).is_ok());
    let errors = errors.map_or(1, IntoRawFd::into_raw_fd);
    bash.env("ROS_MOCK_SH_STOPS", format!("{line} {errors} {told}"));
}

/// Its text, and whether it is started with `-e`. `None` if it comes on stdin.
fn script(arguments: &[OsString]) -> Option<(String, bool)> {
    let flags = arguments.iter().map_while(|it| it.to_str()?.strip_prefix('-'));
    let flags = Vec::from_iter(flags);
    let (operand, letters) = (arguments.get(flags.len())?, flags.concat());
    let text = match letters.contains('c') {
        true => operand.to_string_lossy().into_owned(),
        false if Path::new(operand).is_file() && !letters.contains('s') => {
            String::from_utf8_lossy(&fs::read(operand).ok()?).into_owned()
        }
        false => return None,
    };
    Some((text, letters.contains('e')))
}

fn lacks_interpreter(file: &Path) -> bool {
    let mut start = [0; 2];
    file.is_absolute()
        && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && !matches!(&start, b"#!" | b"\x7fE")
}
