//! As whom, where and with which variables a job's commands run.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use ros_protocol::InvocationStatus::Error;
use ros_supervise::{Account, Script, inherit};

use super::{MARK, Refusal};
use crate::policy::Policy;
use crate::store::{Job, JobSpec, Store, Work};

/// What systemd tells the daemon about itself. A script that saw them could speak for the service.
const SYSTEMD_VARIABLES: [&str; 13] = [
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
    "MAINPID",
    "LISTEN_PID",
    "LISTEN_FDS",
    "LISTEN_FDNAMES",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    "STATE_DIRECTORY",
    "MEMORY_PRESSURE_WATCH",
    "MEMORY_PRESSURE_WRITE",
];

pub(super) struct Setting<'a> {
    store: &'a Store,
    job: &'a Job,
    spec: &'a JobSpec,
    account: Account,
    folder: PathBuf,
    /// 1 on the job's first run.
    run: u32,
    /// The value of [`MARK`]. A job whose processes are never to be stopped has none.
    pub(super) mark: Option<String>,
}

impl<'a> Setting<'a> {
    pub(super) fn new(
        store: &'a Store,
        job: &'a Job,
        spec: &'a JobSpec,
        run: u32,
    ) -> Result<Self, Refusal> {
        let refusal = |code, why| Refusal { status: Error, code, why };
        let account = match &spec.user {
            Some(name) => Account::named(name)
                .ok_or_else(|| refusal("AccountNotExists", format!("there is no user {name:?}")))?,
            None => Account::current(),
        };
        let folder = match (&spec.working_dir, &spec.work) {
            (Some(folder), _) => folder.clone(),
            (None, Work::Command(_)) if account.home.is_dir() => account.home.clone(),
            (None, _) => "/".into(),
        };
        if !folder.is_dir() {
            return Err(refusal("DirectoryNotExists", format!("there is no folder {folder:?}")));
        }
        let mark = Policy::of(spec).stops_the_tree.then(ros_signal::random_hex);
        Ok(Self { store, job, spec, account, folder, run, mark })
    }

    /// The command that runs `text`, the script of one step. It still needs [`Self::apply`].
    pub(super) fn command(&self, step: usize, text: &[u8]) -> io::Result<Command> {
        // Another user cannot see into the state folder, and a full disk takes no file.
        let on_disk = self.account.is_current().then(|| self.job.write_script(step, text).ok());
        let path = on_disk.flatten().map_or_else(|| ros_supervise::in_memory(text), Ok)?;
        if Policy::of(self.spec).assists_scripts {
            return Ok(Script::mend(text).command(&path));
        }
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(&*shlex::try_quote(&path.to_string_lossy()).map_err(io::Error::other)?);
        Ok(shell)
    }

    pub(super) fn apply(&self, command: &mut Command) {
        let Self { spec, account, .. } = self;
        command.stdin(Stdio::null()).current_dir(&self.folder);
        for name in SYSTEMD_VARIABLES {
            command.env_remove(name);
        }
        if Policy::of(spec).assists_scripts {
            ros_supervise::fill_environment(command);
        }
        if spec.user.is_some() || matches!(spec.work, Work::Command(_)) {
            command
                .env("HOME", &account.home)
                .env("USER", &account.name)
                .env("LOGNAME", &account.name);
        }
        inherit::pass_down(&spec.options, spec.destination(), command);
        command.env("ROS_AGENT_JOB", &self.job.name).env("ROS_AGENT_RUN", self.run.to_string());
        command.env("ROS_AGENT_STATE_DIR", self.store.root());
        command.envs(spec.env.iter().map(|(name, value)| (name, value)));
        command.envs(self.mark.iter().map(|mark| (MARK, mark)));
        account.impersonate(command);
    }
}
