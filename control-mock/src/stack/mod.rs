//! The stack engine: a template's resources, taken through create, update and delete.
//!
//! It reads no clock and starts no process. Each method is handed the time. Whoever drives it boots
//! the hosts that [`Stack::hosts`] wants, hands them their [`Stack::tasks`], reports what they do,
//! and calls [`Stack::advance`] at [`Stack::next_deadline`].

mod commands;
mod doubts;
mod event;
mod hosts;
mod lifecycle;
mod resolve;
mod resource;
mod restore;
mod schedule;
mod script;
mod servers;
mod source;
mod status;
mod tasks;
mod waits;

use std::collections::HashMap;

use indexmap::IndexMap;
use ros_template::Plan;
use serde::{Deserialize, Serialize};

pub(crate) use event::{Event, Sender, What};
pub(crate) use hosts::{Host, Power, System};
pub(crate) use resource::{
    CONDITION_TYPE, HANDLE_TYPE, Resource, STACK_TYPE, State, Step, Wait, lies_in,
};
pub(crate) use script::{Script, ScriptKind, is_fault};
pub(crate) use source::{Identity, Source};
pub(crate) use status::{Action, Phase, Status};
pub(crate) use waits::Refusal;

use crate::time::Millis;
use crate::wait::{Signals, Signer};

pub(crate) const DEFAULT_REGION: &str = "cn-hangzhou";

/// How one create or update is to be run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Options {
    /// Undo a failed operation, as ROS does. Without it the stack stays as it failed.
    pub roll_back: bool,
    /// The whole operation's limit.
    pub timeout_minutes: Option<u32>,
    /// Replace a resource whose change cannot be made in place.
    pub replace: bool,
    /// Nobody outside can signal, so stop with no verdict where one rests on what is not simulated.
    pub closed: bool,
    /// User data for every host, with `ROS_HANDLE` set, in place of the template's.
    pub user_data: Option<String>,
    /// An update's ClientToken.
    pub client_token: Option<String>,
}

/// The part of a stack that is stored as one document. Its events are stored one by one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub identity: Identity,
    pub source: Source,
    pub options: Options,
    pub status: Status,
    pub reason: String,
    pub created: Millis,
    /// When the latest update began.
    pub updated: Option<Millis>,
    /// By path.
    pub resources: IndexMap<String, Resource>,
    /// By instance id.
    pub hosts: IndexMap<String, Host>,
    pub scripts: Vec<Script>,
    /// Why there is no verdict. Once there is a reason, nothing moves.
    pub not_simulated: Vec<String>,
    /// Every NoEcho value that the stack has had.
    pub secrets: Vec<String>,
    /// What a failed update goes back to.
    before_update: Option<(Source, IndexMap<String, Resource>)>,
}

pub(crate) struct Stack {
    record: Record,
    events: Vec<Event>,
    /// Changes whenever `record` does in a way worth storing.
    revision: u64,
    /// By scope.
    plans: HashMap<String, Plan>,
    /// By the handle's path.
    signals: HashMap<String, Signals>,
    refusals: usize,
    signer: Signer,
}

/// Everyone may read the record; only the engine writes it.
impl std::ops::Deref for Stack {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

impl Stack {
    pub(crate) fn events(&self) -> &[Event] {
        &self.events
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// The top template with its parameters bound.
    pub(crate) fn plan(&self) -> &Plan {
        &self.plans[""]
    }

    /// The value of ALIYUN::AccountId.
    pub(crate) fn account_id(&self) -> String {
        self.plan().placeholder("", Some("AccountId")).as_str().unwrap_or_default().to_owned()
    }

    /// Whether a create or update is still on its way to a verdict.
    pub(crate) fn in_progress(&self) -> bool {
        self.status.phase == Phase::InProgress && self.not_simulated.is_empty()
    }

    /// When its status last changed.
    pub(crate) fn status_since(&self) -> Millis {
        let own =
            |event: &&Event| event.resource.is_empty() && matches!(event.what, What::Status { .. });
        self.events.iter().rfind(own).map_or(self.created, |event| event.at)
    }

    /// Whether its resources are gone.
    pub(crate) fn deleted(&self) -> bool {
        matches!(self.status.action, Action::Delete | Action::CreateRollback)
    }

    /// Whether it has been deleted by request, after which nothing more can happen to it.
    pub(crate) fn is_gone(&self) -> bool {
        self.status.action == Action::Delete
    }

    pub(crate) fn warn(&mut self, text: String, now: Millis) {
        self.log("", What::Warning { text }, now);
    }

    fn log(&mut self, resource: &str, what: What, now: Millis) {
        self.events.push(Event { at: now, resource: resource.to_owned(), what });
    }

    fn edit(&mut self) -> &mut Record {
        self.revision += 1;
        &mut self.record
    }

    fn resource_mut(&mut self, path: &str) -> &mut Resource {
        &mut self.edit().resources[path]
    }

    fn set_status(&mut self, status: Status, reason: String, now: Millis) {
        let record = self.edit();
        (record.status, record.reason) = (status, reason.clone());
        let (r#type, physical_id) = (STACK_TYPE.to_owned(), self.identity.id.clone());
        self.log("", What::Status { status, reason, r#type, physical_id }, now);
    }

    fn set_resource_status(&mut self, path: &str, status: Status, reason: &str, now: Millis) {
        let resource = self.resource_mut(path);
        (resource.status, resource.reason) = (Some(status), reason.to_owned());
        self.log_resource_status(path, status, reason.to_owned(), now);
    }

    fn log_resource_status(&mut self, path: &str, status: Status, reason: String, now: Millis) {
        let resource = &self.resources[path];
        let (r#type, physical_id) = (resource.r#type.clone(), resource.physical_id.clone());
        self.log(path, What::Status { status, reason, r#type, physical_id }, now);
    }
}
