//! The processes that init starts.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ros_model::JobId;
use ros_supervise::Capture;
use rustix::process::{Pid, WaitOptions};

use crate::cloud_init;
use crate::layout::{ASSISTANT_STATE, BIN, RUN};
use crate::link::Boot;

/// An agent that exits by itself this often will never run. One that is killed is simply restarted.
const MAX_AGENT_EXITS: u32 = 5;
/// Exists once a script has started ros-agent's service, which then starts at each boot.
const SERVICE_IS_ENABLED: &str = "/var/lib/simulated-agent-service";

pub(super) struct Children {
    /// The agent that stands in for Cloud Assistant.
    assistant: Option<Pid>,
    /// The one that takes what scripts submit.
    service: Option<Pid>,
    agent_exits: u32,
    cloud_init: Option<(Pid, JobId)>,
}

impl Children {
    pub(super) fn start(boot: &Boot) -> Result<Self> {
        let start = |job: JobId| anyhow::Ok((cloud_init::start(&job, &boot.environment)?, job));
        let cloud_init = boot.user_data_job.clone().map(start).transpose()?;
        let service =
            Path::new(SERVICE_IS_ENABLED).exists().then(|| daemon(boot, false)).transpose()?;
        let assistant = boot.has_commands.then(|| daemon(boot, true)).transpose()?;
        Ok(Self { assistant, service, agent_exits: 0, cloud_init })
    }

    pub(super) fn start_assistant(&mut self, boot: &Boot) -> Result<()> {
        if self.assistant.is_none() {
            self.assistant = Some(daemon(boot, true)?);
        }
        Ok(())
    }

    pub(super) fn running_user_data(&self) -> Option<&JobId> {
        self.cloud_init.as_ref().map(|(_, job)| job)
    }

    pub(super) fn start_service(&mut self, boot: &Boot) -> Result<()> {
        if self.service.is_none() {
            // A script may have removed the folder.
            let _ = std::fs::write(SERVICE_IS_ENABLED, "");
            self.service = Some(daemon(boot, false)?);
        }
        Ok(())
    }

    /// Collects every child that has ended, orphans included, and restarts an agent. Gives the job of
    /// the user data, if that has ended.
    pub(super) fn reap(&mut self, boot: &Boot) -> Result<Option<JobId>> {
        let mut ended = None;
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let has_failed = status.exit_status().is_some_and(|code| code != 0);
            if let Some((_, job)) = self.cloud_init.take_if(|(its, _)| *its == pid) {
                ended = Some(job);
            } else if Some(pid) == self.assistant {
                self.agent_exits += u32::from(has_failed);
                ensure!(self.agent_exits < MAX_AGENT_EXITS, "ros-agent keeps failing");
                self.assistant = Some(daemon(boot, true)?);
            } else if self.service == Some(pid) {
                self.service = (!has_failed).then(|| daemon(boot, false)).transpose()?;
            }
        }
        Ok(ended)
    }
}

/// What a job has printed so far.
pub(super) fn output(boot: &Boot, job: &JobId) -> Result<Capture> {
    if boot.user_data_job.as_ref() == Some(job) {
        return Ok(cloud_init::output());
    }
    let mut said = Capture::default();
    said.push(&agent(true).arg("logs").arg(&**job).output()?.stdout);
    Ok(said)
}

fn agent(is_assistant: bool) -> Command {
    let mut command = Command::new(format!("{BIN}/ros-agent"));
    command
        .args(["--state-dir", ASSISTANT_STATE].into_iter().filter(|_| is_assistant))
        .stdin(Stdio::null());
    command
}

fn daemon(boot: &Boot, is_assistant: bool) -> Result<Pid> {
    let settings = format!("{RUN}/{}.toml", if is_assistant { "assistant" } else { "agent" });
    let mut command = agent(is_assistant);
    command.args(["daemon", "--config", &settings]).envs(boot.environment.iter().cloned());
    Ok(Pid::from_child(&command.stdout(Stdio::null()).spawn().context("cannot start ros-agent")?))
}
