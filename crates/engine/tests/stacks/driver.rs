//! Applies inputs to a stack, and reads it back in few words.

use ros_engine::{
    Action, Environment, Happening, Identity, Input, Options, Signer, Source, Stack, Update,
};
use ros_model::time::{Millis, SECOND};
use ros_model::{HostEvent, HostId, ResourcePath};
use ros_protocol::{InvocationStatus, TaskResult};
use ros_signal::Signal;
use serde_json::Value;

pub(crate) struct Driver {
    pub(crate) stack: Stack,
    pub(crate) now: Millis,
    /// How many events have been read.
    seen: usize,
}

pub(crate) fn environment() -> Environment {
    Environment::new(&ros_template::DIALECT, Signer::new("http://127.0.0.1", "key"))
}

pub(crate) fn rolling_back() -> Options {
    Options { roll_back: true, ..Options::default() }
}

/// `sections` is a template without its first line.
fn template(sections: &str) -> String {
    format!("ROSTemplateFormatVersion: '2015-09-01'\n{sections}")
}

impl Driver {
    pub(crate) fn create(sections: &str, options: Options) -> Self {
        let source = Source {
            template: template(sections),
            parameters: Default::default(),
            invent: false,
            seed: 0,
        };
        let identity =
            Identity { name: "test".into(), region: "cn-beijing".into(), ..Identity::default() };
        Self {
            stack: Stack::create(identity, source, options, environment(), 0).unwrap(),
            now: 0,
            seen: 0,
        }
    }

    pub(crate) fn apply(&mut self, input: Input) {
        self.stack.apply(input, self.now).unwrap();
    }

    /// What came before it is forgotten: its events and its actions.
    pub(crate) fn update(&mut self, sections: &str, options: Options) {
        self.changes();
        self.stack.take_actions();
        let (template, parameters) = (Some(template(sections)), Default::default());
        self.apply(Input::Update(Update {
            template,
            parameters,
            keeps_parameters: true,
            needs_a_new_value: false,
            options,
        }));
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        self.now += seconds * SECOND;
        self.apply(Input::Tick);
    }

    /// To the resource called Handle.
    pub(crate) fn signal(&mut self, body: Value) {
        let signal = Signal::parse(body.to_string().as_bytes()).unwrap();
        self.apply(Input::Signal(ros_engine::Arrival::new(
            ResourcePath::new("Handle"),
            signal,
            None,
        )));
    }

    pub(crate) fn host(&self, index: usize) -> HostId {
        HostId::new(self.stack.view().hosts().nth(index).unwrap().0.to_string())
    }

    /// Ends the oldest open script of a host.
    pub(crate) fn exit(&mut self, host: usize, code: i32) {
        let id = self.host(host);
        let (host, job) = self.stack.open_jobs().into_iter().find(|(its, _)| *its == id).unwrap();
        let result = TaskResult {
            invoke_id: job.to_string(),
            invocation_status: if code == 0 {
                InvocationStatus::Success
            } else {
                InvocationStatus::Failed
            },
            exit_code: Some(code),
            output: String::new(),
            dropped: 0,
            error_code: if code == 0 { "" } else { "ExitCodeNonzero" }.into(),
            error_info: String::new(),
            start_time: self.now,
            finished_time: self.now,
        };
        self.apply(Input::Host(host, HostEvent::Ended(result)));
    }

    /// The actions since the last call, each with the index of its host.
    pub(crate) fn actions(&mut self) -> Vec<String> {
        let describe = |action| match action {
            Action::StartHost(id) => ("start", id),
            Action::StopHost(id) => ("stop", id),
            Action::OfferTasks(id) => ("offer", id),
            Action::AttachDisks(id) => ("attach", id),
            Action::RestartHost(id) => ("restart", id),
        };
        let actions = self.stack.take_actions().into_iter().map(describe);
        let index = |id| (0..).find(|&index| self.host(index) == id).unwrap();
        actions.map(|(verb, id)| format!("{verb} {}", index(id))).collect()
    }

    /// The statuses that resources have ended in since the last call.
    pub(crate) fn changes(&mut self) -> Vec<String> {
        let view = self.stack.view();
        let events = view.events_from(std::mem::replace(&mut self.seen, view.events().len()));
        let changes = events.filter_map(|event| match event.what {
            Happening::Status { status, .. } if !event.resource.is_empty() => {
                Some(format!("{} {status}", event.resource))
            }
            _ => None,
        });
        changes.filter(|it| !it.ends_with("IN_PROGRESS")).collect()
    }

    pub(crate) fn status(&self) -> String {
        self.stack.view().status().to_string()
    }

    pub(crate) fn output(&self) -> Value {
        self.stack.view().outputs().remove(0).1.unwrap()
    }
}

/// A group of hosts with user data, a wait for each of them, and then a command on all.
pub(crate) fn cluster(size: u32, command: &str) -> String {
    format!(
        "Resources:
  Install:
    Type: ALIYUN::ECS::RunCommand
    DependsOn: Wait
    Properties: {{Type: RunShellScript, Sync: true, CommandContent: {command}, InstanceIds: !GetAtt Group.InstanceIds}}
  Handle: {{Type: ALIYUN::ROS::WaitConditionHandle}}
  Wait:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {{Handle: !Ref Handle, Count: {size}, Timeout: 60}}
  Group:
    Type: ALIYUN::ECS::InstanceGroup
    Properties: {{MaxAmount: {size}, UserData: !Sub \"#!/bin/sh\\n${{Handle.CurlCli}}\"}}
Outputs:
  Hosts: {{Value: !GetAtt Group.PrivateIps}}"
    )
}

/// A [`cluster`] that has been created.
pub(crate) fn complete_cluster(size: u32) -> Driver {
    let mut driver = Driver::create(&cluster(size, "first"), rolling_back());
    for host in 0..size as usize {
        driver.signal(serde_json::json!({}));
        driver.exit(host, 0);
    }
    (0..size as usize).for_each(|host| driver.exit(host, 0));
    assert_eq!(driver.status(), "CREATE_COMPLETE");
    driver
}
