//! As whom, where and with which variables a job's commands run.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ros_protocol::InvocationStatus::Error;
use ros_supervise::{Account, Ending, Launch, Script, inherit};
use ros_userdata::FileToWrite;
use rustix::fs::{Access, AtFlags, CWD};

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
        let may_enter = |folder: &Path| {
            let access = || rustix::fs::accessat(CWD, folder, Access::EXEC_OK, AtFlags::empty());
            account.act(|| folder.is_dir() && access().is_ok()).unwrap_or(false)
        };
        let submitted_in = spec.submitted_in.as_ref().filter(|_| spec.working_dir.is_none());
        let folder = submitted_in.filter(|it| may_enter(it)).cloned().unwrap_or(folder);
        if !folder.is_dir() {
            return Err(refusal("DirectoryNotExists", format!("there is no folder {folder:?}")));
        }
        if spec.working_dir.is_some() && Policy::of(spec) == Policy::Agent && !may_enter(&folder) {
            let why = format!("the user {} may not enter {folder:?}", account.name);
            return Err(refusal("DirectoryNotExists", why));
        }
        let mark = (Policy::of(spec) == Policy::Agent).then(ros_signal::random_hex);
        Ok(Self { store, job, spec, account, folder, run, mark })
    }

    /// The command that runs `text`, the script of one step. It still needs [`Self::apply`].
    pub(super) fn command(&self, step: usize, text: &[u8]) -> io::Result<Launch> {
        // Another user cannot see into the state folder, and a full disk takes no file.
        let on_disk = self.account.is_current().then(|| self.job.write_script(step, text).ok());
        let path = on_disk.flatten().map_or_else(|| ros_supervise::in_memory(text), Ok)?;
        if Policy::of(self.spec) == Policy::Agent {
            let known_as = self.spec.script_path.clone().filter(|path| path.is_file());
            return Ok(Launch { command: Script::repair(text).command(&path), known_as });
        }
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(&*shlex::try_quote(&path.to_string_lossy()).map_err(io::Error::other)?);
        Ok(Launch { command: shell, known_as: None })
    }

    /// Whether the job has the daemon's own rights, and so may reboot the host or power it off.
    pub(super) fn has_our_rights(&self) -> bool {
        self.account.is_current()
    }

    pub(super) fn write(&self, file: &FileToWrite) -> Ending {
        let FileToWrite { path, content, mode, owner, append, .. } = file;
        let path = self.folder.join(path);
        let write = || ros_supervise::write_file(&path, content, *mode, owner.as_deref(), *append);
        let written = self.account.act(write);
        written
            .unwrap_or_else(|error| Ending::NotStarted { cause: error.to_string(), missing: false })
    }

    pub(super) fn read_data(&self) -> Result<Option<String>, String> {
        self.account.act(|| self.spec.options.read_data()).map_err(|error| error.to_string())?
    }

    pub(super) fn apply(&self, command: &mut Command) {
        let Self { spec, account, .. } = self;
        command.stdin(Stdio::null()).current_dir(&self.folder);
        for name in SYSTEMD_VARIABLES {
            command.env_remove(name);
        }
        if Policy::of(spec) == Policy::Agent {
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
