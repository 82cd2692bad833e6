//! The calls that gather all there is to know of a stack. Where one is refused, the rest go on.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::client::{Client, Refusal, Service};
use crate::record::{Event, Record};
use crate::replies::{SCALED_HOSTS, items, text};

/// The API's largest.
const PAGE: usize = 50;
const MAX_PAGES: usize = 100;
const MAX_STACKS: usize = 100;
const MAX_CONSOLES: usize = 50;
/// How many calls are under way at once.
const AT_ONCE: usize = 6;

struct Call {
    service: Service,
    action: &'static str,
    parameters: Vec<(&'static str, String)>,
}

struct Reading<'a> {
    client: &'a Client,
    record: Record,
    /// What each refusal, and each gap, that has been noted is about.
    noted: HashSet<(&'static str, String)>,
}

/// `stack` is an id or a name.
pub async fn read(client: &Client, stack: &str) -> Result<Record> {
    let id = if uuid::Uuid::try_parse(stack).is_ok() {
        stack.to_owned()
    } else {
        find(client, stack).await?
    };
    let mut reading = Reading { client, record: Record::default(), noted: HashSet::new() };
    reading.read_stacks(id).await;
    let Record { stacks, refusals, .. } = &reading.record;
    if stacks[0].status.is_empty() && stacks[0].events.is_empty() {
        bail!(
            refusals
                .first()
                .cloned()
                .unwrap_or(format!("there is no stack {stack} in this region"))
        );
    }
    reading.read_attributes().await;
    reading.read_commands().await;
    reading.read_hosts().await;
    Ok(reading.record)
}

async fn find(client: &Client, name: &str) -> Result<String> {
    let asked =
        [("StackName.1", name), ("ShowNestedStack", "true"), ("PageSize", &PAGE.to_string())];
    let reply = client
        .call(Service::Ros, "ListStacks", &asked)
        .await
        .context("cannot find a stack by its name; give its id")?;
    let named = items(&reply["Stacks"]).filter(|it| it["StackName"] == name);
    let newest = named.max_by_key(|it| text(it, "CreateTime"));
    newest
        .map(|it| text(it, "StackId"))
        .with_context(|| format!("there is no stack {name} in this region"))
}

fn call<const N: usize>(
    service: Service,
    action: &'static str,
    parameters: [(&'static str, &str); N],
) -> Call {
    Call {
        service,
        action,
        parameters: parameters.map(|(name, value)| (name, value.to_owned())).into(),
    }
}

impl Call {
    /// Each page of the answer, up to the first refusal.
    async fn pages(self, client: &Client) -> (Vec<Value>, Option<Refusal>) {
        let (mut pages, mut next) = (Vec::new(), None::<(&str, String)>);
        while pages.len() < MAX_PAGES {
            let parameters =
                self.parameters.iter().chain(&next).map(|(name, value)| (*name, value.as_str()));
            let reply =
                match client.call(self.service, self.action, &Vec::from_iter(parameters)).await {
                    Ok(reply) => reply,
                    Err(refusal) => return (pages, Some(refusal)),
                };
            let token = text(&reply, "NextToken") + &text(&reply["Invocation"], "NextToken");
            let has_more_events = reply["TotalCount"]
                .as_u64()
                .is_some_and(|all| all > (PAGE * (pages.len() + 1)) as u64);
            next = match items(&reply["Events"]).next() {
                Some(_) => has_more_events.then(|| ("PageNumber", (pages.len() + 2).to_string())),
                None => (!token.is_empty()).then_some(("NextToken", token)),
            };
            pages.push(reply);
            if next.is_none() {
                return (pages, None);
            }
        }
        let message = format!("only its first {MAX_PAGES} pages were read");
        (pages, Some(Refusal { action: self.action, code: String::new(), message }))
    }
}

impl Reading<'_> {
    async fn make(&mut self, calls: Vec<Call>) {
        let client = self.client;
        let mut answers = stream::iter(calls).map(|it| it.pages(client)).buffered(AT_ONCE);
        while let Some((pages, refusal)) = answers.next().await {
            pages.iter().for_each(|it| _ = self.record.take(it));
            let Some(refusal) =
                refusal.filter(|it| self.noted.insert((it.action, it.code.clone())))
            else {
                continue;
            };
            let is_gone = ["NotFound", "NotSupported", "IncorrectInstanceStatus"]
                .iter()
                .any(|it| refusal.code.contains(it));
            match refusal.action {
                _ if !is_gone || refusal.code.contains("AccessKey") => self.record.refusals.push(refusal.to_string()),
                "GetInstanceConsoleOutput" => self.record.gaps.push(
                    "A host's console output could not be had. A rollback deletes the host, and its output with it.".into(),
                ),
                _ => {}
            }
        }
    }

    /// The stack, and then those inside it, level by level.
    async fn read_stacks(&mut self, id: String) {
        let mut ids = BTreeSet::from([id]);
        while !ids.is_empty() && self.record.stacks.len() < MAX_STACKS {
            let mut calls = Vec::new();
            for id in &ids {
                let stack = ("StackId", self.record.stack(id).stack_id.as_str());
                calls.extend([
                    call(Service::Ros, "GetStack", [stack, ("OutputOption", "Disabled")]),
                    call(Service::Ros, "ListStackEvents", [stack, ("PageSize", &PAGE.to_string())]),
                    call(Service::Ros, "GetTemplate", [stack, ("TemplateStage", "Original")]),
                ]);
            }
            self.make(calls).await;
            let uneventful = self
                .record
                .stacks
                .iter()
                .filter(|it| ids.contains(&it.stack_id) && it.events.is_empty());
            let calls = uneventful
                .map(|it| call(Service::Ros, "ListStackResources", [("StackId", &it.stack_id)]));
            self.make(calls.collect()).await;
            let nested = self
                .record
                .events()
                .filter(|it| it.is_of_a_stack())
                .map(|it| it.physical_resource_id.clone());
            ids = nested
                .filter(|id| {
                    !id.is_empty() && self.record.stacks.iter().all(|it| it.stack_id != *id)
                })
                .collect();
        }
    }

    /// Hosts come before waits, whose signals are matched with their names.
    async fn read_attributes(&mut self) {
        let attributes = |event: &Event| match event.resource_type.strip_prefix("ALIYUN::")? {
            "ECS::Instance" | "ECS::InstanceClone" => Some(["InstanceId", "HostName"]),
            "ECS::InstanceGroup" | "ECS::InstanceGroupClone" => Some(["InstanceIds", "HostNames"]),
            "ESS::ScalingGroupEnable" => Some(SCALED_HOSTS),
            "ECS::RunCommand" | "ECS::Invocation" => {
                Some(["InvokeId", ""]).filter(|_| !event.physical_resource_id.starts_with("t-"))
            }
            "ROS::WaitCondition" => Some(["Data", ""]),
            _ => None,
        };
        let mut calls = Vec::new();
        for stack in &self.record.stacks {
            let mut seen = HashSet::new();
            let latest = stack
                .latest_events()
                .into_iter()
                .rev()
                .filter(|it| seen.insert(&it.logical_resource_id));
            for (event, [first, second]) in latest.filter_map(|it| Some((it, attributes(it)?))) {
                let parameters = [
                    ("StackId", &*stack.stack_id),
                    ("LogicalResourceId", &event.logical_resource_id),
                    ("ShowResourceAttributes", "true"),
                    ("ResourceAttributes.1", first),
                    ("ResourceAttributes.2", second),
                ];
                calls.push((
                    event.is_of_a_wait(),
                    call(Service::Ros, "GetStackResource", parameters),
                ));
            }
        }
        calls.sort_by_key(|(is_a_wait, _)| *is_a_wait);
        self.make(calls.into_iter().map(|(_, call)| call).collect()).await;
    }

    async fn read_commands(&mut self) {
        let events = || self.record.stacks.iter().flat_map(|it| it.latest_events());
        let limit = ("MaxResults", &*PAGE.to_string());
        let ids = BTreeSet::from_iter(
            events().map(|it| &it.physical_resource_id).filter(|it| it.starts_with("t-")),
        );
        let both = |filter| {
            ["DescribeInvocations", "DescribeInvocationResults"]
                .map(|it| call(Service::Ecs, it, [filter, limit]))
        };
        let mut calls =
            Vec::from_iter(ids.into_iter().flat_map(|id| both(("InvokeId", id.as_str()))));
        // Where ROS does not give a failed command's id, it is among those of the stack's hosts.
        let lacks_its_id = |it: &Event| {
            let is_a_command =
                ["::RunCommand", "::Invocation"].iter().any(|end| it.resource_type.ends_with(end));
            is_a_command && it.has_failed() && !it.physical_resource_id.starts_with("t-")
        };
        if events().any(lacks_its_id) {
            calls.extend(
                self.record
                    .hosts
                    .iter()
                    .take(MAX_CONSOLES)
                    .flat_map(|it| both(("InstanceId", &it.instance_id))),
            );
        }
        self.make(calls).await;
    }

    /// User data shows which passwords its output may hold, so that they can be masked.
    async fn read_hosts(&mut self) {
        let mut waits = self
            .record
            .stacks
            .iter()
            .flat_map(|it| it.latest_events())
            .filter(|it| it.is_of_a_wait());
        let is_waiting = self.record.stacks[0].status.ends_with("_IN_PROGRESS");
        let is_unmet = waits.any(|it| it.has_failed() || is_waiting);
        let silent =
            Vec::from_iter(self.record.hosts.iter().filter(|it| is_unmet && !it.has_signalled));
        let ask = |action, id: &str| call(Service::Ecs, action, [("InstanceId", id)]);
        let mut calls = Vec::from_iter(
            silent
                .iter()
                .take(MAX_CONSOLES)
                .map(|it| ask("GetInstanceConsoleOutput", &it.instance_id)),
        );
        let mut resources = HashSet::new();
        let firsts =
            self.record.hosts.iter().filter(|it| resources.insert(&it.resource)).take(MAX_CONSOLES);
        calls.extend(firsts.map(|it| ask("DescribeUserData", &it.instance_id)));
        if silent.len() > MAX_CONSOLES {
            self.record.gaps.push(format!(
                "Of {} hosts, the console output of only {MAX_CONSOLES} was read.",
                silent.len()
            ));
        }
        self.make(calls).await;
    }
}
