//! One resource, as it may be shown.

use ros_model::time::Millis;
use ros_model::{Doubt, Gathered, Kind, ResourcePath};
use serde_json::{Map, Value};

use super::{SignalView, View};
use crate::evaluate;
use crate::types::{Resource, ScriptId, Stage, State, Status, Wait};
use crate::wait::Verdict;

pub struct ResourceView<'a> {
    view: &'a View<'a>,
    resource: &'a Resource,
    pub path: &'a ResourcePath,
    /// The nested stack that holds it.
    pub scope: &'a ResourcePath,
    pub r#type: &'a str,
    pub kind: Kind,
    /// `None` until it starts.
    pub status: Option<Status>,
    pub physical_id: &'a str,
    pub created: Millis,
    pub updated: Option<Millis>,
    pub is_under_way: bool,
    /// Why it is undecided. They are not masked.
    pub doubts: &'a [Doubt],
    /// When a pause ends, or a nested stack or an invocation stops waiting.
    pub due: Option<Millis>,
}

/// A condition that has started.
pub struct WaitView<'a> {
    view: &'a View<'a>,
    pub path: &'a ResourcePath,
    pub handle: &'a ResourcePath,
    pub count: u32,
    /// Once it has failed, later signals are left out.
    pub received: usize,
    /// How many signals have taken the place of one with the same id.
    pub replaced: usize,
    pub timeout_seconds: u64,
    pub deadline: Millis,
    pub is_waiting: bool,
    pub has_timed_out: bool,
    pub is_met: bool,
    /// It would fail, but only for want of something that is not simulated.
    pub is_undecided: bool,
}

impl<'a> ResourceView<'a> {
    pub(super) fn new(view: &'a View<'a>, path: &'a ResourcePath, resource: &'a Resource) -> Self {
        let Resource { kind, status, created, updated, due, .. } = *resource;
        let (r#type, physical_id) = (&resource.r#type, &resource.physical_id);
        let (scope, is_under_way) = (&resource.scope, resource.step == Stage::Working);
        Self {
            view,
            resource,
            path,
            scope,
            r#type,
            kind,
            status,
            physical_id,
            created,
            updated,
            is_under_way,
            doubts: &resource.doubts,
            due,
        }
    }

    /// Its status, or what ROS calls a resource that has not started.
    pub fn status_text(&self) -> String {
        self.status.map_or("INIT_COMPLETE".into(), |status| status.to_string())
    }

    pub fn reason(&self) -> String {
        self.view.mask().sentence(&self.resource.reason)
    }

    /// Whether it has failed or is undecided, and not only because another resource has failed.
    pub fn has_failed_by_itself(&self) -> bool {
        let aborted = self.resource.operation().aborted();
        let is_aborted = self.resource.reason.parts().any(|(part, _)| part == aborted);
        self.resource.step == Stage::Undecided || self.resource.has_failed() && !is_aborted
    }

    /// Whether it is an invocation that has failed because its command outlasted its patience.
    pub fn has_stopped_waiting(&self) -> bool {
        let Resource { state: State::Invocation(invocation), due: Some(due), .. } = self.resource
        else {
            return false;
        };
        let mut endings =
            invocation.scripts.iter().map(|&id| &self.view.cx.record.fleet[id].ending);
        self.resource.has_failed()
            && self.view.status_since() >= *due
            && endings.any(|ending| ending.as_ref().is_none_or(|it| it.at >= *due))
    }

    /// Whether it is complete with nothing of it simulated.
    pub fn is_placeholder(&self) -> bool {
        self.resource.is_complete() && matches!(self.resource.state, State::Placeholder)
    }

    /// Those that are really simulated.
    pub fn attributes(&self) -> Map<String, Value> {
        let all = evaluate::attributes(self.view.cx, self.resource).into_iter();
        all.map(|(name, value)| (name, self.view.mask().value(value))).collect()
    }

    pub fn wait(&self) -> Option<WaitView<'a>> {
        let State::Wait(Wait { handle, condition, .. }) = &self.resource.state else { return None };
        Some(WaitView {
            view: self.view,
            path: self.path,
            handle,
            count: condition.count,
            received: condition
                .received_at_failure()
                .unwrap_or_else(|| self.view.cx.inbox.of(handle).counted()),
            is_met: condition.verdict() == Some(&Verdict::Complete),
            replaced: self.view.cx.inbox.of(handle).replaced,
            timeout_seconds: condition.timeout_seconds(),
            deadline: condition.deadline,
            is_waiting: self.resource.step == Stage::Working,
            has_timed_out: matches!(condition.verdict(), Some(Verdict::Timeout { .. })),
            is_undecided: self.resource.step == Stage::Undecided,
        })
    }

    /// A condition's handle. One that has not started knows it only as a dependency.
    pub(super) fn handle(&self) -> Option<ResourcePath> {
        let resources = self.view.resources;
        let planned =
            self.resource.depends_on.iter().find(|it| resources[*it].kind == Kind::Handle);
        self.wait().map(|wait| wait.handle).or(planned).filter(|_| self.kind == Kind::Wait).cloned()
    }
}

impl<'a> WaitView<'a> {
    pub fn gathered(&self) -> Gathered {
        let (all, mask) = (self.view.cx.inbox.of(self.handle).gather(), self.view.mask());
        Gathered {
            data: mask.result(all.data),
            error_data: mask.result(all.error_data),
            joined_error_data: mask.result(all.joined_error_data),
        }
    }

    /// Those that its handle holds, in the order of its Data.
    pub fn signals(&self) -> impl ExactSizeIterator<Item = SignalView<'a>> {
        self.view.cx.inbox.of(self.handle).all().map(|signal| SignalView::new(self.view, signal))
    }

    /// The scripts that were given its handle.
    pub fn senders(&self) -> Vec<ScriptId> {
        let handle = self.view.resources.handle(self.handle);
        self.view.cx.record.holders(handle).map(|(id, _)| id).collect()
    }

    /// The resources that read its handle and never started, each with those that it waits for.
    pub fn unstarted_senders(&self) -> Vec<(&'a ResourcePath, Vec<&'a ResourcePath>)> {
        let graph = self.view.resources;
        graph.unstarted_senders(self.handle).map(|(path, it)| (path, graph.blockers(it))).collect()
    }
}
