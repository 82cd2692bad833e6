//! The commands that stand in for what an offline sandbox cannot do.

pub mod catalog;
mod cloud_init;
mod download;
pub(super) mod handover;
pub(super) mod machine;
mod packages;
mod programs;
mod request;
mod sh;
mod time;

use std::env;
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use ros_shell::programs::SHELLS;
use ros_shell::refusals::{Refusal, never_returns};

use self::catalog::Kind;
use self::machine::Machine;
use self::programs::{become_, is_a_stub, is_on_a_vm, real};
pub(super) use self::time::alarm;
use crate::layout::{ASSISTANT_STATE, BIN, CALLS, FAULT, FAULT_STUB, HOME, OVERRIDES, RUN};

/// Names the command whose override is running, so that it can call the command itself.
const IN_OVERRIDE: &str = "ROS_MOCK_OVERRIDING";

/// The devices that have been given a file system, for `blkid`.
const FORMATTED: &str = "/var/lib/simulated-file-systems";

pub(super) fn run(name: &str, arguments: &[OsString]) -> Result<ExitCode> {
    if let Some(script) = find_override(name).filter(|_| !starts_a_job(name, arguments)) {
        note("replaced", &line(name, &words(arguments)));
        note("used", name);
        note_handovers(name, &words(arguments).join(" "));
        let mut shell = real("bash");
        // Without the prelude, since what fails in here is not the template's doing.
        shell.env(IN_OVERRIDE, name).env_remove("BASH_ENV");
        shell.arg("-c").arg(std::fs::read_to_string(script)?).arg(name).args(arguments);
        if is_on_a_vm() {
            return Ok(become_(&mut shell));
        }
        // The user's script may stand for an installer.
        Machine::load().take_in_anything();
        if catalog::kind(name) != Some(Kind::Packages) {
            return Ok(become_(&mut shell));
        }
        let status = shell.status()?;
        if status.success() {
            Machine::load().take_in(&whole(name, &words(arguments)));
        }
        return Ok((status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8).into());
    }
    let is_judged = catalog::kind(name).is_some_and(|it| it != Kind::Native) && !is_on_a_vm();
    if let Some(code) = is_judged.then(|| act_as_a_server(name, &words(arguments))).flatten() {
        return Ok(code);
    }
    Ok(match (catalog::kind(name), name) {
        (_, FAULT_STUB) => go_wrong()?,
        (_, "curl" | "wget") => download::run(name, arguments)?,
        _ if is_on_a_vm() => become_(real(name).args(arguments)),
        (_, "sh") => sh::run(arguments),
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
            packages::answer(name, &words(arguments))
        }
        (Some(_), _) => quiet(name, arguments),
        // A script has installed it, this machine lacks it, or it is overridden for some other script only.
        (None, _) => become_(real(name).args(arguments)),
    })
}

/// Refuses the command or hangs, where the real program would. `None` if it is to succeed.
fn act_as_a_server(name: &str, arguments: &[String]) -> Option<ExitCode> {
    let (words, mut machine) = (whole(name, arguments), Machine::load());
    if let Some(refusal) = machine.refusal(&words) {
        // The script has gone on, so its latest step may be another command.
        if !is_in_the_background() {
            note("refused", &format!("{name} {}", serde_json::json!(refusal)));
        }
        let Refusal { code, error, .. } = refusal;
        if code != 0 {
            note("served", &line(name, arguments));
            if words.contains(&"is-active") {
                println!("{error}")
            } else {
                eprintln!("{name}: {error}")
            }
            return Some(code.into());
        }
    }
    machine.take_in(&words);
    if never_returns(&words).is_some_and(|it| it.is_certain) {
        quiet(name, &Vec::from_iter(arguments.iter().map(OsString::from)));
        ros_clock::sleep_blocking(std::time::Duration::MAX);
    }
    None
}

/// A shell starts what has `&` after it with SIGINT ignored.
fn is_in_the_background() -> bool {
    let status = procfs::process::Process::myself().and_then(|it| it.status());
    status.is_ok_and(|it| it.sigign & 1 << (libc::SIGINT - 1) != 0)
}

fn whole<'a>(name: &'a str, arguments: &'a [String]) -> Vec<&'a str> {
    [name].into_iter().chain(arguments.iter().map(String::as_str)).collect()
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

/// A stub for a shell is meant for the script's own calls of it, and not for the shell that runs the script.
fn starts_a_job(name: &str, arguments: &[OsString]) -> bool {
    let folders = ["/var/lib/cloud", ASSISTANT_STATE, "/var/lib/ros-agent", "/proc/self/fd"];
    let is_a_job = |word: &OsString| folders.iter().any(|it| Path::new(word).starts_with(it));
    SHELLS.has(name) && arguments.iter().any(is_a_job)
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
    note("stubbed", &line(name, &words));
    if catalog::SENDERS.contains(&name) {
        note("reached-out", "");
    }
    if name.starts_with("mkfs") || name == "mke2fs" {
        // A script may have removed the folder; then the disk stays blank.
        let _ = append(FORMATTED, &words.join("\n"));
    }
    note_handovers(name, &format!("{} {}", words.join(" "), String::from_utf8_lossy(&input)));
    ExitCode::SUCCESS
}

pub(crate) fn append(path: &str, line: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(format!("{line}\n").as_bytes())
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
