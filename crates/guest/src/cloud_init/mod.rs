//! The imitation of cloud-init: a process that runs the host's user data.
//!
//! It repairs nothing that cloud-init would not, and it goes on after a step that fails.

mod jinja;
mod steps;

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ros_model::{HostEvent, JobId};
use ros_protocol::{InvocationStatus, TaskOutput, TaskResult};
use ros_shell::refusals::{self, Host, Refusal};
use ros_signal::Mask;
use ros_supervise::{Capture, Ending, Output, RunOptions, Sink, Supervisor};
use ros_userdata::FileToWrite;
use rustix::process::Pid;

use self::steps::{Action, Plan, PlanItem};
use crate::layout::{BIN, CLOUD_INIT_FLAG, METADATA, USER_DATA_LOCK, USER_DATA_RESULT};
use crate::stubs::machine::Machine;
use crate::stubs::note;

const SCRIPTS: &str = "/var/lib/cloud/instance/scripts";
/// Holds a file for each stage that has begun and is not to run again.
const BEGUN: &str = "/var/lib/cloud/instance/sem";
const LOG: &str = "/.ros-mock/run/user-data.log";
/// Where scripts look for what user data has printed.
const PUBLIC_LOG: &str = "/var/log/cloud-init-output.log";
/// The log is cut back to its head and tail at this size.
const MAX_LOG: u64 = 1 << 20;
/// Holds the number of bytes that the log has lost in that way.
const DROPPED: &str = "/.ros-mock/run/user-data.dropped";

/// Starts the process. The stubs put what they see down to the job in its environment.
pub(crate) fn start(job: &JobId, environment: &[(String, String)]) -> Result<Pid> {
    let mut command = Command::new(format!("{BIN}/ros-mock"));
    command.arg(CLOUD_INIT_FLAG).env("ROS_AGENT_JOB", &**job).envs(environment.iter().cloned());
    // As its input, the lock lasts as long as the process does. Its scripts get another input.
    let lock = File::create(USER_DATA_LOCK)?;
    lock.lock()?;
    let child = command.stdin(lock).stdout(Stdio::null()).spawn();
    Ok(Pid::from_child(&child.context("cannot start the user data")?))
}

/// Call it once the process has ended.
pub(crate) fn result(job: &JobId) -> TaskResult {
    let stored =
        fs::read(USER_DATA_RESULT).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let killed = || {
        task_result(InvocationStatus::Aborted, None, "lost cloud-init, which was killed", &output())
    };
    TaskResult { invoke_id: job.to_string(), ..stored.unwrap_or_else(killed) }
}

/// What the user data has printed so far.
pub(crate) fn output() -> Capture {
    let (log, mut said) = (fs::read(LOG).unwrap_or_default(), Capture::default());
    let (head, rest) = log.split_at(log.len().min(ros_protocol::OUTPUT_HEAD));
    said.push(head);
    said.skip(fs::read_to_string(DROPPED).ok().and_then(|it| it.parse().ok()).unwrap_or(0));
    said.push(rest);
    said
}

/// When it last printed.
pub(crate) fn last_output() -> Option<SystemTime> {
    fs::metadata(LOG).and_then(|it| it.modified()).ok()
}

/// The report of what a job without a result has printed.
pub(crate) fn printed(job: &JobId, said: &Capture) -> HostEvent {
    let output = BASE64_STANDARD.encode(said.bytes());
    HostEvent::Output(TaskOutput { invoke_id: job.to_string(), output, dropped: said.dropped() })
}

/// What cloud-init and systemd have to run at a boot after the first, if anything.
pub(crate) fn boot_script(is_a_later_boot: bool) -> Option<String> {
    let has_work = |step: &PlanItem| match &step.action {
        Action::RunFolder(folder) => !programs_in(folder).is_empty(),
        _ => true,
    };
    let is_due = || {
        is_a_program(Path::new("/etc/rc.local"))
            || due().is_ok_and(|plan| plan.steps.iter().any(has_work))
    };
    let script = format!(
        "#!/bin/sh\n{BIN}/ros-mock {CLOUD_INIT_FLAG} again\nif [ -x /etc/rc.local ]; then exec /etc/rc.local; fi\n"
    );
    (is_a_later_boot && is_due()).then_some(script)
}

/// The steps of this boot.
fn due() -> Result<Plan> {
    let mut plan =
        steps::plan(&fs::read(Path::new(METADATA).join("user-data")).unwrap_or_default())?;
    plan.steps.retain(|step| !mark_of(step).exists());
    Ok(plan)
}

fn mark_of(step: &PlanItem) -> PathBuf {
    Path::new(BEGUN).join(format!("{:?}", step.stage))
}

fn is_a_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o100 != 0)
}

fn programs_in(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut programs = Vec::from_iter(files.filter(|file| is_a_program(file)));
    programs.sort();
    programs
}

/// The process itself. At a later boot it is a part of another script, and prints what it has to say.
pub(crate) fn run(is_a_later_boot: bool) -> Result<ExitCode> {
    let result = match due() {
        Ok(plan) => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(carry_out(&plan))?
        }
        Err(error) => {
            let what = format!("was not run: {error:#}");
            task_result(InvocationStatus::Invalid, None, &what, &Capture::default())
        }
    };
    match is_a_later_boot {
        true => std::io::stdout().write_all(&fs::read(LOG).unwrap_or_default())?,
        false => fs::write(USER_DATA_RESULT, serde_json::to_vec(&result)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn carry_out(plan: &Plan) -> Result<TaskResult> {
    let mut supervisor = Supervisor::new(&RunOptions::default())?;
    supervisor.kill_only_the_direct_child();
    let _ = fs::remove_file(DROPPED);
    // A script may have removed its folder.
    let public = File::options().create(true).append(true).open(PUBLIC_LOG).ok();
    let mut output =
        Output::merged(Log(File::create(LOG)?, Capture::default(), public), &Mask::default())?;
    for warning in &plan.warnings {
        output.note(&format!("cloud-init: warning: {warning}"));
    }
    if !plan.left_out.is_empty() {
        output.note(&format!("cloud-init: warning: not simulated: {}", plan.left_out.join(", ")));
        note("left-out", &format!("cloud-config's {}", plan.left_out.join(", ")));
        let mut machine = Machine::load();
        machine
            .take_in(&Vec::from_iter(["yum", "install"].into_iter().chain(plan.packages.lines())));
        machine.take_in_anything();
    }
    plan.cannot_run.iter().for_each(|what| note("cannot-run", what));
    let (mut first_failure, mut has_stopped_writing) = (None, None);
    for step in &plan.steps {
        if has_stopped_writing == Some(step.stage) {
            continue;
        }
        if !step.stage.is_at_every_boot() {
            // Before it runs, so that a stage which reboots is not run again.
            let _ = fs::create_dir_all(BEGUN).and_then(|()| fs::write(mark_of(step), ""));
        }
        let ending = carry_out_step(step, &mut supervisor, &output).await;
        let is_stopped = matches!(ending, Ending::Interrupted(_));
        if ending != Ending::SUCCESS && matches!(step.action, Action::Write(_)) {
            output.note(&format!("cloud-init: write_files {ending}"));
            has_stopped_writing = Some(step.stage);
        }
        first_failure = first_failure.or((ending != Ending::SUCCESS).then_some((ending, step)));
        if is_stopped {
            break;
        }
    }
    let said = output.finish().await;
    let Some((ending, step)) = first_failure else {
        return Ok(task_result(InvocationStatus::Success, Some(0), "", &said));
    };
    let (status, code) = match ending {
        Ending::NotStarted { .. } => (InvocationStatus::Error, None),
        _ => (InvocationStatus::Failed, Some(ending.exit_code())),
    };
    Ok(task_result(status, code, &format!("{ending}; in {}", step.name), &said))
}

async fn carry_out_step(step: &PlanItem, supervisor: &mut Supervisor, output: &Output) -> Ending {
    let mut run = async |program: PathBuf| {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        supervisor.run(command, output, None).await
    };
    match &step.action {
        // A host has one uid, so an owner matters only if a server would not have it.
        Action::Write(FileToWrite { path, content, mode, owner, append, is_deferred, .. }) => {
            let owner = owner.as_deref().filter(|it| !is_deferred && !has_an_account(it));
            let ending = ros_supervise::write_file(path, content, *mode, None, *append);
            match owner.and_then(|it| refusals::of_an_owner(it, Machine::load().image())) {
                Some(Refusal { why, help, .. }) => {
                    note("cut-off", &format!("0\x1f{}\x1f{why}; {help}", path.display()));
                    Ending::NotStarted { cause: why, missing: false }
                }
                None => ending,
            }
        }
        Action::RunFolder(folder) => {
            let mut first = Ending::SUCCESS;
            for program in programs_in(folder) {
                let ending = run(program).await;
                first = if first == Ending::SUCCESS { ending } else { first };
            }
            first
        }
        Action::Run(text) if !text.starts_with(b"#!") => {
            let line = ros_supervise::first_line(text);
            let cause = format!("Exec format error: #! must come first, but it starts {line}");
            Ending::NotStarted { cause, missing: false }
        }
        Action::Run(text) => {
            let path = Path::new(SCRIPTS).join(step.name.replace('/', "_"));
            // With a proper first line, CRLF is all that gets repaired, as in cloud-init.
            let text = ros_supervise::Script::repair(text).text;
            match ros_supervise::write_file(&path, &text, 0o700, None, false) {
                Ending::SUCCESS => run(path).await,
                unwritten => unwritten,
            }
        }
    }
}

fn has_an_account(owner: &str) -> bool {
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    accounts.lines().any(|line| line.split(':').next() == owner.split(':').next())
}

/// `what` says what the script did, if it did not succeed.
pub(crate) fn task_result(
    status: InvocationStatus,
    code: Option<u8>,
    what: &str,
    said: &Capture,
) -> TaskResult {
    TaskResult {
        invoke_id: String::new(),
        invocation_status: status,
        exit_code: code.map(i32::from),
        output: BASE64_STANDARD.encode(said.bytes()),
        dropped: said.dropped(),
        error_code: String::new(),
        error_info: if what.is_empty() { String::new() } else { format!("the script {what}") },
        start_time: 0,
        finished_time: 0,
    }
}

/// The log, what is kept of it when it grows too long, and its copy for scripts, which ends at that size.
struct Log(File, Capture, Option<File>);

impl Sink for Log {
    fn write(&mut self, bytes: &[u8]) {
        let Self(file, kept, public) = self;
        public.take_if(|it| {
            it.write_all(bytes).and_then(|()| it.stream_position()).unwrap_or(MAX_LOG) >= MAX_LOG
        });
        kept.push(bytes);
        let _ = match file.stream_position() {
            Ok(MAX_LOG..) => file
                .set_len(0)
                .and_then(|()| file.rewind())
                .and_then(|()| file.write_all(&kept.bytes()))
                .and_then(|()| fs::write(DROPPED, kept.dropped().to_string())),
            _ => file.write_all(bytes),
        };
    }
}
