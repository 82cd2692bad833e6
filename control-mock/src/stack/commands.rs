//! RunCommand and Invocation resources.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{Command, InvocationStatus, Work};
use ros_template::spec::{self, Repeat, Spec};
use serde_json::{Map, Value, json};

use super::hosts::OnReboot;
use super::resource::Invocation;
use super::schedule::{Progress, Setback};
use super::{Resource, Script, ScriptKind, Stack, State, is_fault};
use crate::ids;
use crate::time::{Millis, api_format};

impl Stack {
    /// The id of the invocation at `path`. The names of its jobs on the hosts start with it.
    pub(crate) fn invoke_id(&self, path: &str) -> String {
        ids::derived("t", &[&self.identity.id, path])
    }

    /// Runs `own`, or the Command that `run` names. `before` holds the properties until this update.
    pub(super) fn invoke(
        &mut self,
        path: &str,
        own: Option<spec::Command>,
        run: &spec::Invocation,
        before: &Map<String, Value>,
        now: Millis,
    ) -> Result<State, Setback> {
        let command_id =
            run.command_id.clone().unwrap_or_else(|| ids::derived("c", &[&self.identity.id, path]));
        let defined = own.or_else(|| match self.definition(&command_id)? {
            (_, Spec::Command(command)) => Some(command),
            _ => None,
        });
        let (hosts, sync) = (run.instance_ids.clone(), run.sync);
        let mut invocation =
            Invocation { command_id, hosts, scripts: Vec::new(), sync, not_run: None };
        let Some(defined) = defined else {
            // A public command, or one made outside the stack: we do not have its text.
            self.warn(format!("{path} was not run: the template does not hold its command"), now);
            invocation.hosts.clear();
            invocation.not_run = Some("runs a command that the template does not hold".into());
            return Ok(State::Invocation(invocation));
        };

        if run.instance_ids.is_empty() {
            self.warn(format!("{path} ran nowhere: its InstanceIds is empty"), now);
        }

        // When only the list of hosts has changed, those that have run the command keep their results.
        let resource = &self.resources[path];
        let same = |(key, value): (&String, &Value)| {
            key == "InstanceIds" || before.get(key) == Some(value)
        };
        if let State::Invocation(earlier) = &resource.state
            && resource.properties.iter().all(same)
        {
            let kept = |index: &&usize| invocation.hosts.contains(&self.scripts[**index].host);
            invocation.scripts = earlier.scripts.iter().filter(kept).copied().collect();
        }

        for id in &run.instance_ids {
            if invocation.scripts.iter().any(|&index| self.scripts[index].host == *id) {
                continue;
            }
            self.existing_host(path, id)?;
            let command = Command {
                r#type: defined.r#type.clone(),
                command_content: defined.content.clone(),
                timeout: run.timeout.unwrap_or(defined.timeout).into(),
                working_dir: defined.working_dir.clone(),
                username: run.username.clone(),
                enable_parameter: defined.enable_parameter,
                parameters: self.command_parameters(path, id, &invocation, run),
            };
            if let Repeat::NextRebootOnly | Repeat::EveryReboot = run.repeat {
                let every = run.repeat == Repeat::EveryReboot;
                self.edit().hosts[id].on_reboot.push(OnReboot {
                    resource: path.into(),
                    command,
                    every,
                });
                continue;
            }
            let kind = if run.repeat == Repeat::Period {
                ScriptKind::Periodic
            } else {
                ScriptKind::Command
            };
            let index = self.queue(path, id, kind, Work::Command(command), now);
            invocation.not_run = invocation.not_run.or_else(|| self.scripts[index].not_run.clone());
            invocation.scripts.push(index);
        }
        Ok(State::Invocation(invocation))
    }

    pub(super) fn poll_invocation(&self, path: &str, invocation: &Invocation) -> Progress {
        if !invocation.sync {
            return Ok(true);
        }
        if !self.all_ended(&invocation.scripts) {
            return Ok(false);
        }
        // Its exit code would decide. Where others can signal, they have the last word instead.
        let mut waited_for = invocation
            .scripts
            .iter()
            .map(|&index| &self.scripts[index])
            .filter(|it| it.kind == ScriptKind::Command);
        if let Some(why) =
            waited_for.find_map(|it| it.not_run.as_ref()).filter(|_| self.options.closed)
        {
            return Err(Setback::undecided(format!("it {why}")));
        }
        let scripts = invocation.scripts.iter().map(|&index| &self.scripts[index]);
        let mut endings = scripts.filter_map(|script| Some((script, script.ending.as_ref()?)));
        let failed = endings.find(|(_, ending)| {
            ending.status != InvocationStatus::Success && ending.exit_code.is_none_or(is_fault)
        });
        let Some((script, ending)) = failed else { return Ok(true) };
        let text = format!("on {}, the command {}", script.host, script.outcome());
        Err(Setback {
            doubts: self.doubts_about(path),
            ..Setback::certain(&ending.error_code, path, text)
        })
    }

    pub(super) fn invocation_attributes(
        &self,
        resource: &Resource,
        invocation: &Invocation,
    ) -> Map<String, Value> {
        let records = |extra: fn(&Script, &str) -> Value| {
            let record = |&index: &usize| {
                let mut record = result(&self.scripts[index]);
                if let Value::Object(extra) = extra(&self.scripts[index], &resource.physical_id) {
                    record.extend(extra);
                }
                Value::Object(record)
            };
            invocation.scripts.iter().map(record).collect::<Value>()
        };
        Map::from_iter([
            ("CommandId".to_owned(), json!(invocation.command_id)),
            ("InvokeId".to_owned(), json!(resource.physical_id)),
            (
                "InvokeResults".to_owned(),
                records(|it, id| json!({"InvokeId": id, "FinishedTime": finished(it)})),
            ),
            (
                "InvokeInstances".to_owned(),
                records(|it, _| {
                    let status = if it.ending.is_some() { "Finished" } else { "Running" };
                    json!({"InstanceInvokeStatus": status, "FinishTime": finished(it)})
                }),
            ),
        ])
    }

    fn command_parameters(
        &self,
        path: &str,
        host: &str,
        invocation: &Invocation,
        run: &spec::Invocation,
    ) -> BTreeMap<String, String> {
        let built_in = [
            ("RegionId", self.identity.region.as_str()),
            ("AccountId", &self.account_id()),
            ("InstanceId", host),
            ("InstanceName", &self.hosts[host].instance_name),
            ("InvokeId", &self.invoke_id(path)),
            ("CommandId", &invocation.command_id),
        ]
        .map(|(name, value)| (format!("ACS::{name}"), value.to_owned()));
        run.parameters.clone().into_iter().chain(built_in).collect()
    }
}

fn finished(script: &Script) -> String {
    script.ending.as_ref().map(|ending| api_format(ending.at) + "Z").unwrap_or_default()
}

/// The fields that ECS's records of results and of instances share.
fn result(script: &Script) -> Map<String, Value> {
    let ending = script.ending.as_ref();
    let fields = [
        ("InstanceId", json!(script.host)),
        ("InvocationStatus", ending.map_or(json!("Running"), |ending| json!(ending.status))),
        ("ExitCode", json!(ending.and_then(|ending| ending.exit_code))),
        ("Output", json!(BASE64_STANDARD.encode(&script.output))),
        ("Dropped", json!(ending.map_or(0, |ending| ending.dropped))),
        ("ErrorCode", json!(ending.map_or("", |ending| &ending.error_code))),
        ("ErrorInfo", json!(ending.map_or("", |ending| &ending.error_info))),
        ("StartTime", json!(api_format(script.started.unwrap_or(script.queued)) + "Z")),
        ("StopTime", json!("")),
        ("Repeats", json!(1)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
