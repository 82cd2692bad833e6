//! A folder that stands for a server: settings, state, a boot id, a daemon and a handle.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command};

use ros_e2e::{Finished, eventually};
use serde_json::Value;

use crate::loopback::{Server, for_the_bash_under_test, shell};

pub(crate) struct Host {
    pub(crate) handle: Server,
    pub(crate) daemon: Option<Child>,
    folder: tempfile::TempDir,
}

impl Host {
    /// With `settings` added to the file, and no daemon yet.
    pub(crate) fn stopped(handle: Server, settings: &str) -> Self {
        let host = Self { handle, daemon: None, folder: tempfile::tempdir().unwrap() };
        let ours = "reboot_command = ['sh', '-c', 'echo reboot >> power']\n\
                    poweroff_command = ['sh', '-c', 'echo off >> power']\n\
                    boot_id_file = 'boot-id'\n";
        host.write("config.toml", format!("{ours}{settings}"));
        host.write("boot-id", "0");
        host
    }

    pub(crate) fn with(settings: &str) -> Self {
        let mut host = Self::stopped(Server::accepting(), settings);
        host.start();
        host
    }

    pub(crate) fn new() -> Self {
        Self::with("")
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Makes `command` run in the host's folder, which it also finds as $HERE.
    pub(crate) fn inside(&self, mut command: Command) -> Command {
        command.current_dir(&self.folder).env("HERE", self.folder.path());
        command.env("ROS_AGENT_STATE_DIR", self.path("state"));
        command
    }

    /// Runs a shell line with ROS_HANDLE set.
    pub(crate) fn sh(&self, line: &str) -> Finished {
        Finished::run(self.inside(shell(line)).env("ROS_HANDLE", self.handle.curl_cli()))
    }

    pub(crate) fn start(&mut self) {
        self.start_with("");
    }

    pub(crate) fn start_with(&mut self, variables: &str) {
        let line = format!(
            "exec env {variables} ros-agent daemon --config config.toml >> daemon.log 2>&1"
        );
        self.daemon = Some(self.inside(shell(&line)).spawn().unwrap());
    }

    /// SIGKILL, to the daemon alone.
    pub(crate) fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.kill().unwrap();
            daemon.wait().unwrap();
        }
    }

    /// Restarts the daemon under a new boot id, after killing `processes`.
    pub(crate) fn reboot(&mut self, processes: &[u32]) {
        self.kill();
        processes.iter().for_each(|&pid| crate::loopback::kill("KILL", pid));
        self.write("boot-id", self.read("boot-id") + "0");
        self.start();
    }

    /// Submits `script` as the job `name`, to run in the host's folder.
    pub(crate) fn submit(&self, name: &str, options: &str, script: impl AsRef<[u8]>) -> Finished {
        self.write("input", for_the_bash_under_test(script.as_ref()));
        self.sh(&format!(
            "timeout 90 ros-agent submit --name {name} --working-dir . {options} input"
        ))
    }

    pub(crate) fn status(&self) -> Vec<Value> {
        self.sh("ros-agent status --json").exits(0).json().as_array().unwrap().clone()
    }

    pub(crate) fn job(&self, name: &str) -> Value {
        self.status().into_iter().find(|job| job["Name"] == name).unwrap_or_default()
    }

    /// The job's row, once it has ended and nothing more will be sent.
    #[track_caller]
    pub(crate) fn settled(&self, name: &str) -> Value {
        let is_settled = |job: Value| job["Delivery"].as_str().is_some_and(|how| how != "Pending");
        eventually("the job is settled", || is_settled(self.job(name)));
        self.job(name)
    }

    pub(crate) fn logs(&self, name: &str) -> String {
        self.sh(&format!("ros-agent logs {name}")).exits(0).stdout
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{}", self.read("daemon.log"));
        }
    }
}

/// A line of shell that waits, for at most 90 s, until the test makes the file `go`.
pub(crate) const AWAIT_GO: &str =
    "for n in $(seq 1800); do [ -e $HERE/go ] && break; sleep 0.05; done";
