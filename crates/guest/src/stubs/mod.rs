//! The commands that stand in for what an offline sandbox cannot do.

pub mod catalog;
mod cloud_init;
mod download;
pub(super) mod handover;
mod packages;
mod request;
mod time;

use std::env;
use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use self::catalog::Kind;
pub(super) use self::time::alarm;
use crate::layout::{
    BIN, CALLS, FAULT, FAULT_STUB, HOME, OVERRIDES, REAL, RUN, VM_BOOT, stub_file,
};

/// Names the command whose override is running, so that it can call the command itself.
const IN_OVERRIDE: &str = "ROS_MOCK_OVERRIDING";

/// The devices that have been given a file system, for `blkid`.
const FORMATTED: &str = "/var/lib/simulated-file-systems";

pub(super) fn run(name: &str, arguments: &[OsString]) -> Result<ExitCode> {
    if let Some(script) = find_override(name) {
        note("replaced", &line(name, &words(arguments)));
        note("used", name);
        note_handovers(name, &words(arguments).join(" "));
        let mut shell = real("bash");
        // Without the prelude, since what fails in here is not the template's doing.
        shell.env(IN_OVERRIDE, name).env_remove("BASH_ENV");
        return Ok(become_(
            shell.arg("-c").arg(std::fs::read_to_string(script)?).arg(name).args(arguments),
        ));
    }
    Ok(match (catalog::kind(name), name) {
        (_, FAULT_STUB) => go_wrong()?,
        (_, "curl" | "wget") => download::run(name, arguments)?,
        _ if is_on_a_vm() => become_(real(name).args(arguments)),
        (_, "sh") => shell(arguments),
        (_, "sleep") => time::sleep(arguments)?,
        (_, "date") => time::date(arguments),
        (_, "tail") => time::tail(arguments)?,
        (_, "timeout") => time::timeout(arguments)?,
        (_, "cloud-init") if arguments.first().is_some_and(|it| it == "status") => {
            note("asked-cloud-init", "");
            cloud_init::status(arguments)?
        }
        (_, "ros-notify" | "ros-agent") => {
            note("unfetched", name);
            // A package or an image starts the service. A program that was merely fetched does not.
            let is_fetched =
                ["/usr/bin", "/usr/sbin"].iter().any(|it| !is_a_stub(&Path::new(it).join(name)));
            if name == "ros-agent" && (!is_fetched || Path::new(RUN).join("preinstalled").exists())
            {
                note("start-agent", "");
            }
            become_(Command::new(Path::new(BIN).join(name)).args(arguments))
        }
        (Some(Kind::Pretend), _) => pretend(name, arguments),
        (Some(Kind::Packages), _) => {
            quiet(name, arguments);
            packages::run(name, &words(arguments))
        }
        (Some(_), _) => quiet(name, arguments),
        // It is overridden for some other script only.
        (None, _) => become_(real(name).args(arguments)),
    })
}

/// Its message names no step, so that a script gets no credit for passing it on.
fn go_wrong() -> Result<ExitCode> {
    note("used", FAULT_STUB);
    if std::fs::read_to_string(FAULT)? == "hang" {
        ros_clock::sleep_blocking(std::time::Duration::MAX);
    }
    eprintln!("error: a rehearsed fault");
    Ok(ExitCode::FAILURE)
}

fn find_override(name: &str) -> Option<PathBuf> {
    if env::var_os(IN_OVERRIDE).is_some_and(|running| running == name) {
        return None;
    }
    let job = job();
    let scopes = [job.rsplit_once('-').map_or("all", |(prefix, _)| prefix), "all"];
    let file = |scope| Path::new(OVERRIDES).join(scope).join(name.replace('/', "%"));
    scopes.into_iter().map(file).find(|file| file.exists())
}

fn pretend(name: &str, arguments: &[OsString]) -> ExitCode {
    let mut bash = real("bash");
    // With -p, bash reads no BASH_ENV but leaves it set for whatever sudo goes on to run.
    bash.arg("-p").arg(format!("{HOME}/pretend.bash")).arg(name).args(arguments);
    if matches!(name, "systemctl" | "service") {
        let words = words(arguments);
        let has = |wanted: fn(&String) -> bool| words.iter().any(wanted);
        if has(|it| it.starts_with("ros-agent")) && has(|it| it.ends_with("start") || it == "--now")
        {
            note("start-agent", "");
        }
        note_handovers(name, &(words.join(" ") + &handover::units_started_by(&words)));
    }
    become_(&mut bash)
}

fn quiet(name: &str, arguments: &[OsString]) -> ExitCode {
    let mut input = Vec::new();
    if catalog::READERS.contains(&name) {
        // Bounded, for `yes | fdisk`.
        let _ = io::stdin().take(1 << 20).read_to_end(&mut input);
    }
    let words = words(arguments);
    note_stubbed(name, &words);
    if catalog::SENDERS.contains(&name) {
        note("reached-out", "");
    }
    if name.starts_with("mkfs") || name == "mke2fs" {
        // A script may have removed the folder; then the disk stays blank.
        let _ = OpenOptions::new()
            .create(true)
            .append(true)
            .open(FORMATTED)
            .and_then(|mut it| writeln!(it, "{}", words.join("\n")));
    }
    note_handovers(name, &format!("{} {}", words.join(" "), String::from_utf8_lossy(&input)));
    ExitCode::SUCCESS
}

/// /bin/sh is bash in POSIX mode, as on CentOS. prelude.bash says why it is started this way.
fn shell(arguments: &[OsString]) -> ExitCode {
    let arguments = match arguments {
        // Bash runs a file with no `#!` in a copy of itself that skips the prelude.
        [flag, file] if flag == "-c" && lacks_interpreter(Path::new(file)) => &arguments[1..],
        _ => arguments,
    };
    let mut bash = real("bash");
    become_(
        bash.args(arguments)
            .env("BASH_ENV", format!("{HOME}/prelude.bash"))
            .env("ROS_MOCK_AS_SH", "1"),
    )
}

fn lacks_interpreter(file: &Path) -> bool {
    let mut start = [0; 2];
    file.is_absolute()
        && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && !matches!(&start, b"#!" | b"\x7fE")
}

fn is_a_stub(file: &Path) -> bool {
    !file.metadata().is_ok_and(|it| it.len() > 1024)
}

fn real(name: &str) -> Command {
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
fn become_(command: &mut Command) -> ExitCode {
    let error = command.exec();
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    match error.kind() {
        io::ErrorKind::NotFound => eprintln!("{name}: command not found"),
        _ => eprintln!("{name}: {error}"),
    }
    ExitCode::from(127)
}

fn is_on_a_vm() -> bool {
    Path::new(VM_BOOT).exists()
}

fn on_real_network() -> bool {
    Path::new(RUN).join("network").exists()
}

fn job() -> String {
    env::var("ROS_AGENT_JOB").unwrap_or_default()
}

fn words(arguments: &[OsString]) -> Vec<String> {
    arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

fn note_stubbed(name: &str, words: &[String]) {
    note("stubbed", &line(name, words));
}

fn line(name: &str, words: &[String]) -> String {
    words.iter().fold(name.to_owned(), |line, word| line + " " + word)
}

/// Notes the handles in `given`, if the real program would have run that.
fn note_handovers(name: &str, given: &str) {
    if catalog::RUNNERS.contains(&name) {
        for signature in handover::signatures(given) {
            note("handed-over", &format!("{name} {signature}"));
        }
    }
}

pub(crate) fn note(kind: &str, text: &str) {
    // Short enough for one atomic write, since many processes share the FIFO.
    let text = text[..text.floor_char_boundary(1000)].replace('\n', " ");
    let line = format!("{kind}\t{}\t{text}\n", job());
    // A script may have removed the FIFO; the stub still has its part to play.
    let _ = OpenOptions::new()
        .write(true)
        .open(CALLS)
        .and_then(|mut fifo| fifo.write_all(line.as_bytes()));
}
