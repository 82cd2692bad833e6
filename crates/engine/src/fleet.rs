//! A stack's hosts, and the scripts that they are given.

use std::collections::{HashMap, HashSet};
use std::ops::Index;

use indexmap::IndexMap;
use ros_model::time::Millis;
use ros_model::{HostId, JobId, ResourcePath, Server, default_host_name};
use ros_protocol::{InvocationStatus, Task, Work};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::live_output::LiveOutput;
use crate::sentence::Sentence;
use crate::types::{
    Commands, Ending, Host, Output, Power, Script, ScriptId, ScriptKind, Sender, What,
};

/// What the engine asks of whoever drives it.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    StartHost(HostId),
    StopHost(HostId),
    /// Its image has been built, and it is to boot from that.
    RestartHost(HostId),
    /// The host has a new task to take.
    OfferTasks(HostId),
    /// The disks that came late are now there.
    AttachDisks(HostId),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fleet {
    pub hosts: IndexMap<HostId, Host>,
    pub scripts: Vec<Script>,
    /// Those that the driver has yet to take.
    #[serde(skip)]
    pub(crate) actions: Vec<Action>,
    #[serde(skip)]
    pub(crate) live_output: LiveOutput,
    /// From when the stack's clocks have yet to be put off for the building of images.
    #[serde(skip)]
    pub(crate) building_since: Option<Millis>,
    /// By how much they have been, in this create or update.
    #[serde(skip)]
    pub(crate) spent_building: Millis,
}

impl Index<ScriptId> for Fleet {
    type Output = Script;

    fn index(&self, id: ScriptId) -> &Script {
        &self.scripts[id.0]
    }
}

impl Fleet {
    pub(crate) fn script_mut(&mut self, id: ScriptId) -> &mut Script {
        &mut self.scripts[id.0]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (ScriptId, &Script)> {
        (0..).map(ScriptId).zip(&self.scripts)
    }

    pub fn scripts_of(&self, host: &HostId) -> impl Iterator<Item = (ScriptId, &Script)> {
        self.hosts[host].scripts.iter().map(|&id| (id, &self[id]))
    }

    pub(crate) fn job(&self, host: &HostId, job: &str) -> Option<ScriptId> {
        self.scripts_of(host).find(|(_, script)| *script.job == *job).map(|(id, _)| id)
    }

    pub(crate) fn user_data(&self, host: &HostId) -> Option<(ScriptId, &Script)> {
        self.scripts_of(host).find(|(_, script)| script.kind == ScriptKind::UserData)
    }

    pub(crate) fn have_ended(&self, scripts: &[ScriptId]) -> bool {
        scripts.iter().all(|&id| !self[id].is_open())
    }

    /// The host's open commands whose `Seq` is above `after`. User data is not its agent's to run.
    pub(crate) fn tasks(&self, host: &HostId, after: u64) -> Vec<Task> {
        // The agent that has built the image is about to go, and would take the task with it.
        if self.hosts[host].is_built() && self.hosts[host].boots == 0 {
            return Vec::new();
        }
        let numbered = (1..).zip(self.scripts_of(host).map(|(_, script)| script));
        let open = numbered
            .filter(|(seq, it)| *seq > after && it.is_open() && it.kind != ScriptKind::UserData);
        open.map(|(seq, it)| Task { seq, id: it.job.to_string(), work: it.work.clone() }).collect()
    }

    /// The resource under which a host's own doings are shown.
    pub(crate) fn resource_of(&self, host: &HostId) -> ResourcePath {
        let first_script = || Some(self.scripts_of(host).next()?.1.resource.clone());
        self.hosts[host].server.owner.clone().or_else(first_script).unwrap_or_default()
    }

    /// What people know each host by: the host name that the template gives it, if no other has that.
    pub(crate) fn names(&self) -> HashMap<HostId, String> {
        let mut places = HashMap::<_, HashSet<_>>::new();
        for Host { server, .. } in self.hosts.values() {
            places.entry(&server.host_name).or_default().insert(server.label());
        }
        let name = |server: &Server| match server.host_name != default_host_name(&server.id) {
            true if places[&server.host_name].len() == 1 => server.host_name.clone(),
            true => format!("{} ({})", server.host_name, server.label()),
            false => server.label(),
        };
        self.hosts.iter().map(|(id, host)| (id.clone(), name(&host.server))).collect()
    }

    /// Shows what a host itself has done.
    pub(crate) fn log(&self, host: &HostId, words: &str, history: &mut History) {
        let what = What::Host { host: host.clone(), text: Sentence::own(words) };
        history.log(&self.resource_of(host), what);
    }

    /// A host's id, and any name that it was given. The id of an existing instance is the template's text too.
    pub(crate) fn mention(&self, host: &HostId) -> Sentence {
        let Server { owner, host_name, .. } = &self.hosts[host].server;
        match owner {
            None => Sentence::quoting(&**host),
            Some(_) if *host_name == default_host_name(host) => Sentence::own(&**host),
            Some(_) => Sentence::own(&**host).then(Sentence::quoting(format!(" ({host_name})"))),
        }
    }

    /// Puts a signal from `host` down to the script that holds the handle, or else to the latest.
    pub(crate) fn sender(&self, host: &HostId, signature: &str) -> Sender {
        let script = self.scripts_of(host).max_by_key(|(_, script)| {
            let holds = script.text().contains(signature);
            (holds && script.is_open(), script.is_open(), holds)
        });
        Sender {
            host: host.clone(),
            script: script.map(|(id, _)| id),
            failed: script.map_or(0, |(_, it)| it.failed.count),
            stubbed: script.map_or(0, |(_, it)| it.stubbed.count),
        }
    }

    /// `job_prefix` is how the names of the jobs of `resource` start.
    pub(crate) fn queue(
        &mut self,
        host: &HostId,
        resource: &ResourcePath,
        job_prefix: &str,
        kind: ScriptKind,
        work: Work,
        history: &mut History,
    ) -> ScriptId {
        let id = ScriptId(self.scripts.len());
        self.scripts.push(Script {
            job: JobId::new(format!("{job_prefix}-{}", id.0)),
            resource: resource.clone(),
            host: host.clone(),
            kind,
            not_run: Script::why_not_run(kind, &work, self.hosts[host].server.windows),
            work,
            queued: history.now,
            started: None,
            ending: None,
            output: Output::default(),
            stubbed: Commands::default(),
            failed: Commands::default(),
            unfetched: Vec::new(),
            ran: 0,
            seen: Default::default(),
        });
        self.hosts[host].scripts.push(id);
        match self.hosts[host].power {
            _ if !self[id].is_open() => {}
            Power::Cold => {
                self.hosts[host].power = Power::On;
                let action =
                    if self.hosts[host].is_real { Action::OfferTasks } else { Action::StartHost };
                self.actions.push(action(host.clone()));
            }
            Power::On => self.actions.push(Action::OfferTasks(host.clone())),
            Power::Off | Power::Released => {
                let (status, info) = (InvocationStatus::Invalid, "the host is not running");
                let ending =
                    Ending::without_a_result(status, "InstanceNotRunning", info, history.now);
                self.end(id, ending, history);
            }
        }
        id
    }

    /// Ends a script, if it is open.
    pub(crate) fn end(&mut self, id: ScriptId, ending: Ending, history: &mut History) {
        let script = self.script_mut(id);
        if script.is_open() {
            script.ending = Some(ending);
            let text = Sentence::own(format!("{} ", script.label())).then(script.outcome());
            history.log(&script.resource, What::Host { host: script.host.clone(), text });
        }
    }

    /// Ends a script, if it is open, that was cut off for the cause `info`.
    pub(crate) fn abort(&mut self, id: ScriptId, code: &str, info: &str, history: &mut History) {
        let ending = Ending::without_a_result(InvocationStatus::Aborted, code, info, history.now);
        self.end(id, ending, history);
    }

    /// For a host that the stack no longer needs.
    pub(crate) fn release(&mut self, id: &HostId, power: Power, history: &mut History) {
        let (status, why) = (InvocationStatus::Aborted, "was released");
        let ending = Ending::without_a_result(
            status,
            "InstanceNotRunning",
            &format!("the host {why}"),
            history.now,
        );
        for script in self.hosts[id].scripts.clone() {
            self.end(script, Ending { is_cut_short: true, ..ending.clone() }, history);
        }
        self.switch_off(id, power, why, history);
    }

    /// `why` follows the words "the host".
    pub(crate) fn switch_off(
        &mut self,
        id: &HostId,
        power: Power,
        why: &str,
        history: &mut History,
    ) {
        let host = &mut self.hosts[id];
        if std::mem::replace(&mut host.power, power) == Power::On {
            self.actions.push(Action::StopHost(id.clone()));
        }
        // If it is ever started again, that is with a new disk.
        if power != Power::Off {
            host.boots = 0;
        }
        for script in host.scripts.clone() {
            self.abort(script, "InstanceNotRunning", &format!("the host {why}"), history);
        }
    }

    /// When each command's result is due.
    pub(crate) fn deadlines(&self) -> impl Iterator<Item = (ScriptId, Millis)> {
        let all = self.all().filter_map(|(id, it)| Some((id, it.deadline()?)));
        all.filter(|&(id, _)| !self.hosts[&self[id].host].is_booting())
    }
}
