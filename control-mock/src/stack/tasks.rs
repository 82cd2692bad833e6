//! Hands scripts to hosts, and takes what comes back.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{InvocationStatus, Task, TaskResult, Work};

use super::script::{Calls, Ending};
use super::{Power, Script, ScriptKind, Sender, Stack, What};
use crate::time::Millis;
use ros_model::CommandEvent as Call;

impl Stack {
    /// The host's open tasks whose `Seq` is above `after`.
    pub(crate) fn tasks(&self, host: &str, after: u64) -> Vec<Task> {
        let numbered = (1..).zip(self.host_scripts(host));
        let open = numbered.filter(|(seq, script)| {
            *seq > after && script.is_open() && script.kind != ScriptKind::UserData
        });
        open.map(|(seq, script)| Task { seq, id: script.job.clone(), work: script.work.clone() })
            .collect()
    }

    pub(crate) fn has_untaken_task(&self, host: &str) -> bool {
        self.host_scripts(host).any(|script| script.is_open() && script.started.is_none())
    }

    pub(crate) fn host_scripts(&self, host: &str) -> impl DoubleEndedIterator<Item = &Script> {
        self.hosts[host].scripts.iter().map(|&index| &self.scripts[index])
    }

    /// The host's agent has taken its tasks up to `seq`.
    pub(crate) fn tasks_started(&mut self, host: &str, seq: u64, now: Millis) {
        for (_, index) in (1..=seq).zip(self.hosts[host].scripts.clone()) {
            if self.scripts[index].started.is_none() && self.scripts[index].is_open() {
                self.edit().scripts[index].started = Some(now);
            }
        }
    }

    /// Takes a result. Says whether the host has such a task.
    pub(crate) fn task_ended(&mut self, host: &str, result: TaskResult, now: Millis) -> bool {
        let Some(index) = self.job(host, &result.invoke_id) else { return false };
        if self.scripts[index].is_open() {
            let output = BASE64_STANDARD.decode(&result.output).unwrap_or_default();
            let script = &mut self.edit().scripts[index];
            script.output = String::from_utf8_lossy(&output).into_owned();
            script.started.get_or_insert(now);
            let TaskResult {
                invocation_status: status,
                exit_code,
                dropped,
                error_code,
                error_info,
                ..
            } = result;
            self.end(index, Ending { at: now, status, exit_code, dropped, error_code, error_info });
            self.advance(now);
        }
        true
    }

    /// The output so far of a job that has given no result.
    pub(crate) fn task_output(&mut self, host: &str, job: &str, output: String) {
        if let Some(index) =
            self.job(host, job).filter(|&index| self.scripts[index].output.is_empty())
        {
            self.edit().scripts[index].output = output;
        }
    }

    /// Notes a call. One from an unknown job, such as a submitted one, goes to the latest script.
    pub(crate) fn called(&mut self, host: &str, job: &str, call: Call) {
        let Some(index) = self.job(host, job).or(self.hosts[host].scripts.last().copied()) else {
            return;
        };
        // Not through `edit`: these come in floods, and are stored with the script's result.
        match call {
            Call::Stubbed(line) => self.record.scripts[index].stubbed.add(line),
            Call::Failed(line) => self.record.scripts[index].failed.add(line),
            Call::HandedOver { stub, signature } => {
                self.record.scripts[index].handed_over.insert((stub, signature));
            }
            Call::Unfetched(program) => {
                // A download or a package manager that was asked for it would have installed it.
                let mut stubbed = self.host_scripts(host).flat_map(|script| &script.stubbed.listed);
                let fetched = stubbed.any(|line| line.contains(&program));
                drop(stubbed);
                let unfetched = &mut self.record.scripts[index].unfetched;
                if !fetched && !unfetched.contains(&program) {
                    unfetched.push(program);
                }
            }
        }
    }

    /// The clock is about to jump although the host's scripts may be at work.
    pub(crate) fn hurried(&mut self, host: &str) {
        for index in self.hosts[host].scripts.clone() {
            let script = &mut self.record.scripts[index];
            script.hurried |= script.is_open();
        }
    }

    /// Gives a host a script, and returns its index.
    pub(super) fn queue(
        &mut self,
        resource: &str,
        host: &str,
        kind: ScriptKind,
        work: Work,
        now: Millis,
    ) -> usize {
        let index = self.scripts.len();
        let script = Script {
            job: format!("{}-{index}", self.invoke_id(resource)),
            resource: resource.to_owned(),
            host: host.to_owned(),
            kind,
            not_run: why_not_run(kind, &work, self.hosts[host].windows).map(str::to_owned),
            work,
            queued: now,
            started: None,
            ending: None,
            output: String::new(),
            stubbed: Calls::default(),
            failed: Calls::default(),
            unfetched: Vec::new(),
            hurried: false,
            handed_over: Default::default(),
        };
        let record = self.edit();
        let target = &mut record.hosts[host];
        target.scripts.push(index);
        if target.power == Power::Cold && script.is_open() {
            target.power = Power::On;
        }
        record.scripts.push(script);
        if matches!(self.hosts[host].power, Power::Off | Power::Released) {
            let info = "the host is not running".to_owned();
            self.end_unrun(index, InvocationStatus::Invalid, "InstanceNotRunning", info, now);
        }
        index
    }

    /// Ends a script, if it is open, for which no result will come.
    pub(super) fn end_unrun(
        &mut self,
        index: usize,
        status: InvocationStatus,
        code: &str,
        error_info: String,
        now: Millis,
    ) {
        if self.scripts[index].is_open() {
            let error_code = code.to_owned();
            self.end(
                index,
                Ending { at: now, status, exit_code: None, dropped: 0, error_code, error_info },
            );
        }
    }

    pub(super) fn all_ended(&self, scripts: &[usize]) -> bool {
        scripts.iter().all(|&index| !self.scripts[index].is_open())
    }

    pub(super) fn command_deadlines(&self) -> impl Iterator<Item = Millis> {
        self.scripts.iter().filter_map(Script::deadline)
    }

    pub(super) fn expire_commands(&mut self, now: Millis) {
        for index in 0..self.scripts.len() {
            if self.scripts[index].deadline().is_some_and(|deadline| now >= deadline) {
                let info = "the host's agent gave no result".to_owned();
                self.end_unrun(index, InvocationStatus::Aborted, "ClientNotRunning", info, now);
            }
        }
    }

    /// Puts a signal from `host` down to the script that holds the handle, or else to the latest.
    pub(super) fn sender(&self, host: &str, signature: &str) -> Sender {
        let indexes = self.hosts[host].scripts.iter().copied();
        let script = indexes.max_by_key(|&index| {
            let script = &self.scripts[index];
            let holds = script.text().contains(signature);
            (holds && script.is_open(), script.is_open(), holds)
        });
        let count = |calls: fn(&Script) -> &Calls| {
            script.map_or(0, |index| calls(&self.scripts[index]).count)
        };
        Sender {
            host: host.to_owned(),
            script,
            failed: count(|it| &it.failed),
            stubbed: count(|it| &it.stubbed),
        }
    }

    fn job(&self, host: &str, job: &str) -> Option<usize> {
        self.hosts[host].scripts.iter().copied().find(|&index| self.scripts[index].job == job)
    }

    fn end(&mut self, index: usize, ending: Ending) {
        let now = ending.at;
        self.edit().scripts[index].ending = Some(ending);
        let script = &self.scripts[index];
        let text = format!("{} {}", script.label(), script.outcome());
        let (resource, host) = (script.resource.clone(), script.host.clone());
        self.log(&resource, What::Host { host, text }, now);
    }
}

fn why_not_run(kind: ScriptKind, work: &Work, windows: bool) -> Option<&'static str> {
    const WINDOWS: &str = "needs Windows (PowerShell or cmd), and that is not simulated";
    match work {
        _ if kind == ScriptKind::Periodic => Some("runs on a schedule, and that is not simulated"),
        Work::Command(command) if command.r#type != "RunShellScript" => Some(WINDOWS),
        Work::Command(_) => None,
        Work::UserData(text) => {
            // The image's name may be a made-up parameter, so a mark of cloud-init's outweighs it.
            let form = ros_userdata::Form::of(text.as_bytes());
            let for_windows = form == ros_userdata::Form::Windows
                || windows && form == ros_userdata::Form::Unknown;
            for_windows.then_some(WINDOWS)
        }
    }
}
