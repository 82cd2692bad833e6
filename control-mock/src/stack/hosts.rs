//! A stack's servers, and what befalls them.

use ros_protocol::{Command, InvocationStatus, Work};
use serde::{Deserialize, Serialize};

use super::{ScriptKind, Stack, State, What};
use crate::time::Millis;

/// A host that boots more often than this is taken to be in a reboot loop.
const MAX_BOOTS: u32 = 20;

/// The longest Timeout that ECS takes for a command, in seconds; rc.local has none of its own.
const RC_LOCAL_TIMEOUT: u64 = 86_400;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Host {
    pub id: String,
    /// The path of the resource that made it; `None` for an instance that existed before.
    pub owner: Option<String>,
    /// Its place in its group, from 0.
    pub index: usize,
    pub host_name: String,
    pub instance_name: String,
    pub image: String,
    pub instance_type: String,
    pub zone: String,
    pub private_ip: String,
    pub public_ip: String,
    pub windows: bool,
    pub power: Power,
    pub boots: u32,
    /// Indexes into the stack's scripts. A task's `Seq` is its place here, from 1.
    pub scripts: Vec<usize>,
    pub on_reboot: Vec<OnReboot>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Power {
    /// It has had nothing to run, so it needs no sandbox yet.
    #[default]
    Cold,
    On,
    Off,
    Released,
}

/// A command whose RepeatMode is NextRebootOnly or EveryReboot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct OnReboot {
    pub resource: String,
    pub command: Command,
    pub every: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum System {
    Alibaba,
    CentOs,
    Debian,
    Ubuntu,
}

impl Host {
    /// What its image's name says. Most templates are written for CentOS.
    pub(crate) fn system(&self) -> System {
        match self.image.to_ascii_lowercase() {
            image if image.contains("ubuntu") => System::Ubuntu,
            image if image.contains("debian") => System::Debian,
            image if image.starts_with("aliyun") => System::Alibaba,
            _ => System::CentOs,
        }
    }
}

impl Stack {
    /// The host's sandbox has started.
    pub(crate) fn host_booted(&mut self, id: &str, boot_script: Option<String>, now: Millis) {
        let host = &mut self.edit().hosts[id];
        host.boots += 1;
        let (is_first, scripts) = (host.boots == 1, host.scripts.clone());
        for index in scripts {
            if self.scripts[index].kind == ScriptKind::UserData && is_first {
                self.edit().scripts[index].started =
                    Some(now).filter(|_| self.scripts[index].is_open());
            } else if self.scripts[index].kind == ScriptKind::UserData {
                let info = "the script was cut off by a reboot".to_owned();
                self.end_unrun(index, InvocationStatus::Aborted, "InstanceRestarted", info, now);
            }
        }
        if is_first {
            return;
        }
        let host = &mut self.edit().hosts[id];
        let due = host.on_reboot.clone();
        host.on_reboot.retain(|command| command.every);
        self.log_host(id, "rebooted".into(), now);
        if let Some(command_content) = boot_script {
            let command = Command {
                r#type: "RunShellScript".into(),
                command_content,
                timeout: RC_LOCAL_TIMEOUT,
                working_dir: Some("/".into()),
                username: None,
                enable_parameter: false,
                parameters: Default::default(),
            };
            self.queue(&self.blamed_for(id), id, ScriptKind::RcLocal, Work::Command(command), now);
        }
        for OnReboot { resource, command, .. } in due {
            self.queue(&resource, id, ScriptKind::Command, Work::Command(command), now);
        }
    }

    /// The host has shut down. It stays `On` if it is to boot again.
    pub(crate) fn host_halted(&mut self, id: &str, reboot: bool, now: Millis) {
        if self.hosts[id].power != Power::On || reboot && self.hosts[id].boots < MAX_BOOTS {
            return;
        }
        let why = match reboot {
            true => format!("was left off after {MAX_BOOTS} boots"),
            false => "powered off".to_owned(),
        };
        self.log_host(id, why.clone(), now);
        self.switch_off(id, Power::Off, &why, now);
        self.advance(now);
    }

    /// The host's sandbox did not start, or ended unasked.
    pub(crate) fn host_broke(&mut self, id: &str, why: String, now: Millis) {
        self.give_up(vec![why], now);
        if self.hosts[id].power == Power::On {
            self.switch_off(id, Power::Off, "lost its sandbox", now);
        }
    }

    /// Forgets the sandboxes of an earlier process, and says whether there were any.
    pub(super) fn lose_hosts(&mut self, now: Millis) -> bool {
        let running = self.host_ids(|host| host.power == Power::On);
        for id in &running {
            self.switch_off(id, Power::Cold, "died when ros-mock stopped", now);
            self.edit().hosts[id].boots = 0;
        }
        !running.is_empty()
    }

    pub(super) fn release_unowned_hosts(&mut self, now: Millis) {
        let used = self.resources.values().flat_map(|resource| match &resource.state {
            State::Servers(servers) => servers.hosts.as_slice(),
            State::Invocation(invocation) => invocation.hosts.as_slice(),
            _ => &[],
        });
        let used: std::collections::HashSet<_> = used.collect();
        for id in self.host_ids(|host| host.power != Power::Released && !used.contains(&host.id)) {
            // An instance that the stack did not make stays, but we have no more use for its sandbox.
            let power = if self.hosts[&id].owner.is_some() { Power::Released } else { Power::Cold };
            self.switch_off(&id, power, "was released", now);
            self.edit().hosts[&id].boots = 0;
        }
    }

    fn host_ids(&self, wanted: impl Fn(&Host) -> bool) -> Vec<String> {
        self.hosts.values().filter(|host| wanted(host)).map(|host| host.id.clone()).collect()
    }

    fn switch_off(&mut self, id: &str, power: Power, why: &str, now: Millis) {
        self.edit().hosts[id].power = power;
        for index in self.hosts[id].scripts.clone() {
            let info = format!("the host {why}");
            self.end_unrun(index, InvocationStatus::Aborted, "InstanceNotRunning", info, now);
        }
    }

    /// The resource under which a host's own doings are shown.
    fn blamed_for(&self, id: &str) -> String {
        let host = &self.hosts[id];
        let first_script = || Some(self.scripts[*host.scripts.first()?].resource.clone());
        host.owner.clone().or_else(first_script).unwrap_or_default()
    }

    fn log_host(&mut self, id: &str, text: String, now: Millis) {
        self.log(&self.blamed_for(id), What::Host { host: id.to_owned(), text }, now);
    }
}
