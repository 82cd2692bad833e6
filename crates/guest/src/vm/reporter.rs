//! The service that tells ros-mock what happens on a virtual machine.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use ros_model::{HostEvent, JobId};
use ros_protocol::TaskResult;
use ros_supervise::Capture;
use tokio::sync::mpsc;

use super::logs::{self, Logs};
use super::{cloud_init, setup};
use crate::calls::Calls;
use crate::layout::{VM_OUTPUT, VM_PORT};
use crate::link::{FromVm, ToVm};
use crate::trace::Tracer;

const LOOK_EVERY: Duration = Duration::from_millis(250);

struct Reporter {
    port: File,
    logs: Logs,
    calls: Calls,
    tracer: Tracer,
    user_data_job: JobId,
    /// What the user data has printed, until its ending is reported.
    user_data: Option<Capture>,
}

pub(crate) fn report() -> Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve())
}

async fn serve() -> Result<ExitCode> {
    let (boot, is_first) = (setup::read_boot()?.boot, Path::new(setup::IS_FIRST_BOOT).exists());
    let path = Path::new("/dev/virtio-ports").join(VM_PORT);
    let port = File::options().read(true).write(true).open(&path);
    let port = port.with_context(|| format!("cannot open {}", path.display()))?;
    let mut logs = Logs::default();
    if !std::fs::read(setup::IS_FIRST_BOOT).is_ok_and(|it| it.is_empty()) {
        logs.skip(Path::new(VM_OUTPUT));
        logs::of_jobs().iter().for_each(|(_, file)| logs.skip(file));
    }
    let mut orders = read_orders(port.try_clone()?);
    let (shell_ended, mut shells) = mpsc::unbounded_channel();
    let mut reporter = Reporter {
        port,
        logs,
        calls: Calls::open()?,
        tracer: Tracer::new(&boot),
        user_data: (is_first && boot.user_data_job.is_some()).then(Capture::default),
        user_data_job: boot.user_data_job.unwrap_or_default(),
    };
    // The last boot may have ended in the middle of a line.
    writeln!(reporter.port)?;
    reporter.tell(HostEvent::Booted { boot_script: None })?;
    let mut looks = tokio::time::interval(LOOK_EVERY);
    looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            _ = looks.tick() => reporter.look()?,
            arrival = reporter.calls.arrival() => {
                arrival?;
                reporter.take_calls()?;
            }
            Some(()) = shells.recv() => reporter.send(&FromVm::ShellEnded)?,
            Some(order) = orders.recv() => match order {
                ToVm::Flush(number) | ToVm::Sync(number) => {
                    reporter.look()?;
                    if matches!(order, ToVm::Sync(_)) {
                        rustix::fs::sync();
                    }
                    reporter.send(&FromVm::Done(number))?;
                }
                ToVm::OpenShell { terminal, rows, columns } => {
                    let ended = shell_ended.clone();
                    std::thread::spawn(move || {
                        run_shell(&terminal, rows, columns);
                        ended.send(())
                    });
                }
            },
        }
    }
}

/// On a thread, since the port is no pipe or socket that tokio could poll.
fn read_orders(port: File) -> mpsc::UnboundedReceiver<ToVm> {
    let (orders, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(port).lines().map_while(Result::ok);
        lines.flat_map(|line| serde_json::from_str(&line)).try_for_each(|it| orders.send(it))
    });
    receiver
}

fn run_shell(terminal: &str, rows: u16, columns: u16) {
    // A session's leader gets the first terminal that it opens as its own.
    let script = format!(
        "exec <>/dev/ttyS1 >&0 2>&0; stty sane clocal rows {rows} cols {columns}; cd; exec bash -l"
    );
    let mut shell = Command::new("setsid");
    let _ =
        shell.args(["bash", "-c", &script]).envs([("TERM", terminal), ("HOME", "/root")]).status();
}

impl Reporter {
    fn look(&mut self) -> Result<()> {
        // Before the output is read, so that it is whole by then.
        let errors = self.user_data.as_ref().and_then(|_| cloud_init::errors());
        self.take_calls()?;
        for (job, event) in self.tracer.news() {
            self.tell(HostEvent::Command(job, event))?;
        }
        let lines = self.logs.new_lines(Path::new(VM_OUTPUT), errors.is_some());
        let lines =
            String::from_iter(lines.split_inclusive('\n').filter(|it| !cloud_init::is_chatter(it)));
        self.printed(self.user_data_job.clone(), lines)?;
        for (job, file) in logs::of_jobs() {
            let lines = self.logs.new_lines(&file, false);
            self.printed(job, lines)?;
        }
        if let Some(errors) = errors
            && let Some(said) = self.user_data.take()
        {
            let invoke_id = self.user_data_job.to_string();
            self.tell(HostEvent::Ended(TaskResult {
                invoke_id,
                ..cloud_init::result(&errors, &said)
            }))?;
        }
        Ok(())
    }

    fn printed(&mut self, job: JobId, lines: String) -> Result<()> {
        if let Some(said) = self.user_data.as_mut().filter(|_| job == self.user_data_job) {
            said.push(lines.as_bytes());
        }
        if lines.is_empty() { Ok(()) } else { self.tell(HostEvent::Printed(job, lines)) }
    }

    fn take_calls(&mut self) -> Result<()> {
        for call in self.calls.take() {
            let events = self.tracer.take_call(&call);
            if call.awaits_an_answer() {
                self.calls.answer();
            }
            events
                .into_iter()
                .try_for_each(|it| self.tell(HostEvent::Command(call.job.clone(), it)))?;
        }
        Ok(())
    }

    fn tell(&mut self, event: HostEvent) -> Result<()> {
        self.send(&FromVm::Event(event))
    }

    fn send(&mut self, message: &FromVm) -> Result<()> {
        Ok(self.port.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
    }
}
