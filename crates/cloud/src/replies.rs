//! Takes the APIs' replies into a record, whether we have asked for them or the aliyun CLI has.
//!
//! The CLI prints a reply's body and nothing else, so each is known by its shape.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::record::{Event, Host, Invocation, Outcome, Record, Stack};

/// The key of a bundle's format, and the latest format.
const BUNDLE: &str = "RosMockBundle";
const FORMAT: u64 = 1;
/// The attributes of a ScalingGroupEnable that list the hosts which it has launched.
pub(crate) const SCALED_HOSTS: [&str; 2] =
    ["ScalingInstances", "ScalingRuleArisExecuteResultInstancesAdded"];

impl Record {
    pub fn to_bundle(&self) -> Value {
        json!({BUNDLE: FORMAT, "Record": self})
    }

    /// Takes in a bundle, or any number of replies one after another.
    pub fn take_file(&mut self, bytes: &[u8]) -> Result<()> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        ensure!(!text.trim().is_empty(), "it is empty. Did the command that wrote it fail?");
        ensure!(
            !text.trim_start().starts_with("ERROR"),
            "it holds an error of the aliyun CLI, and no reply"
        );
        for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            let mut value = value.context("it is neither a bundle nor JSON from the aliyun CLI")?;
            match value[BUNDLE].as_u64() {
                Some(FORMAT) => self.take_bundle(
                    serde_json::from_value(value["Record"].take())
                        .context("the bundle is damaged")?,
                ),
                Some(other) => {
                    bail!("it is a bundle of format {other}, which needs a newer ros-mock")
                }
                None => ensure!(
                    self.take(&value),
                    "it is no reply that says anything of a stack. Save each without --cli-query, --output or --pager"
                ),
            }
        }
        Ok(())
    }

    fn take_bundle(&mut self, Self { stacks, invocations, hosts, refusals, gaps, .. }: Self) {
        self.is_masked |=
            self.stacks.is_empty() && self.invocations.is_empty() && self.hosts.is_empty();
        self.stacks.extend(stacks);
        self.invocations.extend(invocations);
        self.hosts.extend(hosts);
        self.refusals.extend(refusals);
        self.gaps.extend(gaps);
    }

    /// Says whether it knows the shape.
    pub(crate) fn take(&mut self, reply: &Value) -> bool {
        self.is_masked = false;
        let has = |key| reply.get(key).is_some();
        if has("Events") || reply["Resources"].is_array() {
            let rows = Vec::from_iter(items(&reply["Events"]).chain(items(&reply["Resources"])));
            self.take_events(&rows);
        } else if has("LogicalResourceId") {
            self.take_attributes(reply);
        } else if has("TemplateBody") {
            self.stack(&text(reply, "StackId")).template_body = Some(text(reply, "TemplateBody"));
        } else if has("StackId") && has("Status") {
            let stack = self.stack(&text(reply, "StackId"));
            [stack.stack_name, stack.region_id, stack.status, stack.status_reason] =
                ["StackName", "RegionId", "Status", "StatusReason"].map(|key| text(reply, key));
            let pair = |it| (text(it, "ParameterKey"), text(it, "ParameterValue"));
            stack.parameters = items(&reply["Parameters"]).map(pair).collect();
        } else if has("Invocations") {
            for it in items(&reply["Invocations"]["Invocation"]) {
                let id = text(it, "InvokeId");
                self.invocation(&id).script = Some(decoded(it, "CommandContent"));
                items(&it["InvokeInstances"]["InvokeInstance"])
                    .for_each(|result| self.take_result(&id, result));
            }
        } else if has("Invocation") {
            let results = items(&reply["Invocation"]["InvocationResults"]["InvocationResult"]);
            results.for_each(|it| self.take_result(&text(it, "InvokeId"), it));
        } else if has("ConsoleOutput") {
            self.host(&text(reply, "InstanceId")).console = Some(decoded(reply, "ConsoleOutput"));
        } else if has("UserData") {
            self.host(&text(reply, "InstanceId")).user_data = Some(decoded(reply, "UserData"));
        } else {
            return false;
        }
        true
    }

    /// A resource's present state counts as one more event.
    fn take_events(&mut self, rows: &[&Value]) {
        let Some(first) = rows.first() else { return };
        let event = |row: &&Value| Event {
            create_time: text(
                row,
                if row["UpdateTime"].is_string() { "UpdateTime" } else { "CreateTime" },
            ),
            logical_resource_id: text(row, "LogicalResourceId"),
            physical_resource_id: text(row, "PhysicalResourceId"),
            resource_type: text(row, "ResourceType"),
            status: text(row, "Status"),
            status_reason: text(row, "StatusReason"),
        };
        let events = Vec::from_iter(rows.iter().map(event));
        for it in &events {
            for id in it.physical_resource_id.split(',').filter(|id| id.starts_with("i-")) {
                self.host(id).resource.clone_from(&it.logical_resource_id);
            }
        }
        // New events push the old ones on to the next page, so some come twice.
        let stack = self.stack(&text(first, "StackId"));
        let known = HashSet::<_>::from_iter(stack.events.iter().rev().take(rows.len()).cloned());
        stack.events.extend(events.into_iter().filter(|it| !known.contains(it)));
    }

    fn take_attributes(&mut self, reply: &Value) {
        let attribute = |key: &str| {
            let found =
                items(&reply["ResourceAttributes"]).find(|it| it["ResourceAttributeKey"] == key);
            found.map_or(&Value::Null, |it| &it["ResourceAttributeValue"])
        };
        let list = |key: &str| {
            let (one, many) = (attribute(key), attribute(&format!("{key}s")));
            Vec::from_iter([one].into_iter().chain(items(many)).filter_map(Value::as_str))
        };
        let (resource, names) = (text(reply, "LogicalResourceId"), list("HostName"));
        let scaled = SCALED_HOSTS.into_iter().flat_map(|key| items(attribute(key)));
        let ids = list("InstanceId").into_iter().chain(scaled.filter_map(Value::as_str));
        for (index, id) in ids.enumerate() {
            let host = self.host(id);
            (host.resource, host.name) =
                (resource.clone(), names.get(index).copied().unwrap_or_default().into());
        }
        let data = attribute("Data")
            .as_str()
            .and_then(|it| serde_json::from_str::<Value>(it).ok())
            .unwrap_or_default();
        for host in &mut self.hosts {
            let usual = ros_model::default_host_name(&host.instance_id);
            let ids = [&host.name, &host.instance_id, &usual];
            host.has_signalled |= ids.iter().any(|id| data.get(id).is_some());
        }
        // It is not documented that a command's physical id is its InvokeId.
        if let Some(id) = attribute("InvokeId").as_str().filter(|it| !it.is_empty()) {
            let events = self.stack(&text(reply, "StackId")).events.iter_mut();
            let own = events.filter(|it| {
                it.logical_resource_id == resource && !it.physical_resource_id.starts_with("t-")
            });
            own.for_each(|it| it.physical_resource_id = id.into());
        }
    }

    fn take_result(&mut self, invoke_id: &str, row: &Value) {
        let outcome = Outcome {
            instance_id: text(row, "InstanceId"),
            invocation_status: text(row, "InvocationStatus"),
            exit_code: row["ExitCode"].as_i64(),
            error_info: text(row, "ErrorInfo"),
            output: decoded(row, "Output"),
        };
        let results = &mut self.invocation(invoke_id).results;
        match results.iter_mut().find(|it| it.instance_id == outcome.instance_id) {
            // DescribeInvocations has no output unless it is asked for.
            Some(_) if outcome.output.is_empty() => {}
            Some(known) => *known = outcome,
            None => results.push(outcome),
        }
    }

    /// A reply that names no stack is about the first.
    pub(crate) fn stack(&mut self, id: &str) -> &mut Stack {
        let stack = entry(&mut self.stacks, |it| {
            it.stack_id == id || it.stack_id.is_empty() || id.is_empty()
        });
        if !id.is_empty() {
            stack.stack_id = id.into();
        }
        stack
    }

    fn invocation(&mut self, id: &str) -> &mut Invocation {
        let invocation = entry(&mut self.invocations, |it| it.invoke_id == id);
        invocation.invoke_id = id.into();
        invocation
    }

    fn host(&mut self, id: &str) -> &mut Host {
        let host = entry(&mut self.hosts, |it| it.instance_id == id);
        host.instance_id = id.into();
        host
    }
}

fn entry<T: Default>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool) -> &mut T {
    let index = all.iter().position(is_it).unwrap_or_else(|| {
        all.push(T::default());
        all.len() - 1
    });
    &mut all[index]
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value, key: &str) -> String {
    value[key].as_str().unwrap_or_default().to_owned()
}

/// ECS gives Base64, unless the call has asked for plain text.
fn decoded(value: &Value, key: &str) -> String {
    let given = text(value, key);
    BASE64_STANDARD.decode(&given).map_or(given, |it| String::from_utf8_lossy(&it).into_owned())
}
