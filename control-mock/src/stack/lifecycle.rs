//! How a create, update or delete begins and ends.

use std::collections::HashMap;

use indexmap::IndexMap;
use ros_template::spec::{NestedStack, Spec};
use ros_template::{Error, Inputs, Plan};
use serde_json::Value;

use super::resource::path;
use super::{Action, Identity, Options, Phase, Record, Resource, Source, Stack, State, Step};
use crate::ids;
use crate::time::Millis;
use crate::wait::Signer;

/// The reason that ROS gives for a resource's every ordinary change of status.
pub(super) const STATE_CHANGED: &str = "state changed";

impl Stack {
    pub(crate) fn create(
        identity: Identity,
        source: Source,
        options: Options,
        signer: Signer,
        now: Millis,
    ) -> Result<Self, Error> {
        let plan = source.validate(&identity)?;
        let record = Record {
            identity,
            source,
            options,
            status: Action::Create.at(Phase::InProgress),
            reason: String::new(),
            created: now,
            updated: None,
            resources: IndexMap::new(),
            hosts: IndexMap::new(),
            scripts: Vec::new(),
            not_simulated: Vec::new(),
            secrets: Vec::new(),
            before_update: None,
        };
        let mut stack = Self::around(record, signer);
        stack.start(Action::Create, plan, now);
        Ok(stack)
    }

    /// Call it only on a stack that is neither in progress nor deleted.
    pub(crate) fn update(
        &mut self,
        source: Source,
        options: Options,
        now: Millis,
    ) -> Result<(), Error> {
        let plan = source.validate(&self.identity)?;
        let record = self.edit();
        let earlier = std::mem::replace(&mut record.source, source);
        record.before_update = Some((earlier, record.resources.clone()));
        (record.options, record.updated) = (options, Some(now));
        record.resources.values_mut().for_each(|resource| resource.step = Step::Dropped);
        self.start(Action::Update, plan, now);
        Ok(())
    }

    pub(crate) fn delete(&mut self, now: Millis) {
        self.abort_working(now);
        self.remove_all(Action::Delete, "Stack DELETE completed successfully".into(), now);
    }

    /// Ends the operation because the simulation cannot go on.
    pub(crate) fn give_up(&mut self, reasons: Vec<String>, now: Millis) {
        if !self.in_progress() {
            return;
        }
        if self.options.closed {
            let record = self.edit();
            record.reason = format!("No verdict: {}", reasons.join("; "));
            record.not_simulated = reasons;
        } else {
            self.fail(reasons.join("; "), now);
        }
    }

    pub(super) fn succeed(&mut self, now: Millis) {
        self.remove(|resource| resource.step == Step::Dropped, now);
        self.edit().before_update = None;
        let action = self.status.action;
        let reason = match action {
            Action::Update => "Stack successfully updated",
            _ => "Stack CREATE completed successfully",
        };
        self.set_status(action.at(Phase::Complete), reason.into(), now);
    }

    pub(super) fn fail(&mut self, reason: String, now: Millis) {
        self.abort_working(now);
        self.set_status(self.status.action.at(Phase::Failed), reason.clone(), now);
        if !self.options.roll_back {
            return;
        }
        // The cause stays the stack's reason, since that is all that a caller who polls will see.
        match self.edit().before_update.take() {
            Some(before) => self.undo_update(before, reason, now),
            None => self.remove_all(Action::CreateRollback, reason, now),
        }
    }

    /// Adds the resources of the nested stack at `scope`.
    pub(super) fn nest(&mut self, scope: &str, nested: NestedStack) -> Result<State, Error> {
        let plan = self.nested_plan(scope, nested)?;
        self.adopt(scope, plan);
        Ok(State::Nested)
    }

    pub(super) fn around(record: Record, signer: Signer) -> Self {
        let (plans, signals) = (HashMap::new(), HashMap::new());
        Self { record, events: Vec::new(), revision: 1, plans, signals, refusals: 0, signer }
    }

    fn start(&mut self, action: Action, plan: Plan, now: Millis) {
        self.adopt("", plan);
        self.set_status(action.at(Phase::InProgress), format!("Stack {action} started"), now);
        self.advance(now);
    }

    /// Makes a plan's resources pending. One that exists already keeps its state.
    fn adopt(&mut self, scope: &str, plan: Plan) {
        let record = self.edit();
        for planned in plan.resources() {
            let resource = record.resources.entry(path(scope, &planned.name)).or_default();
            if resource.r#type != planned.r#type {
                let (name, r#type) = (planned.name.clone(), planned.r#type.clone());
                *resource = Resource { scope: scope.into(), name, r#type, ..Resource::default() };
            }
            resource.depends_on = planned.depends_on.iter().map(|name| path(scope, name)).collect();
            resource.step = Step::Pending;
        }
        for binding in plan.parameters().iter().filter(|binding| binding.no_echo) {
            collect_texts(&binding.value, &mut record.secrets);
        }
        self.plans.insert(scope.to_owned(), plan);
    }

    fn nested_plan(&self, scope: &str, nested: NestedStack) -> Result<Plan, Error> {
        nested.template.plan(&Inputs {
            parameters: nested.parameters,
            // The parent alone supplies a nested stack's parameters; a gap is the template's fault.
            invent: false,
            stack_name: format!("{}-{}", self.identity.name, scope.replace('/', "-")),
            stack_id: ids::derived_uuid(&[&self.identity.id, scope]),
            ..self.source.inputs(&self.identity)
        })
    }

    /// Rebuilds the plans from the record. A parent always comes before the stacks inside it.
    pub(super) fn replan(&mut self) -> Result<(), Error> {
        self.plans = HashMap::from([(String::new(), self.source.plan(&self.identity)?)]);
        for (path, resource) in &self.record.resources {
            if matches!(resource.state, State::Nested)
                && let Some(Spec::Stack(nested)) = self.spec(resource)
            {
                let plan = self.nested_plan(path, nested)?;
                self.plans.insert(path.clone(), plan);
            }
        }
        Ok(())
    }

    fn abort_working(&mut self, now: Millis) {
        for path in self.paths(|resource| resource.step == Step::Working) {
            let action = self.resources[&path].status.map_or(Action::Create, |it| it.action);
            self.resource_mut(&path).step = Step::Done;
            self.set_resource_status(
                &path,
                action.at(Phase::Failed),
                &format!("{action} aborted"),
                now,
            );
        }
    }

    fn undo_update(
        &mut self,
        before: (Source, IndexMap<String, Resource>),
        cause: String,
        now: Millis,
    ) {
        self.set_status(
            Action::Rollback.at(Phase::InProgress),
            "Stack ROLLBACK started".into(),
            now,
        );
        let (source, resources) = before;
        self.remove(|it| !resources.contains_key(&path(&it.scope, &it.name)), now);
        let record = self.edit();
        (record.source, record.resources) = (source, resources);
        self.release_unowned_hosts(now);
        match self.replan() {
            Ok(()) => self.set_status(Action::Rollback.at(Phase::Complete), cause, now),
            Err(error) => {
                self.set_status(Action::Rollback.at(Phase::Failed), error.to_string(), now)
            }
        }
    }

    fn remove_all(&mut self, action: Action, reason: String, now: Millis) {
        self.set_status(action.at(Phase::InProgress), format!("Stack {action} started"), now);
        self.edit().before_update = None;
        self.remove(|_| true, now);
        self.set_status(action.at(Phase::Complete), reason, now);
    }

    fn remove(&mut self, doomed: impl Fn(&Resource) -> bool, now: Millis) {
        for path in self.paths(doomed).iter().rev() {
            if self.resources[path].status.is_some() {
                for phase in [Phase::InProgress, Phase::Complete] {
                    self.set_resource_status(path, Action::Delete.at(phase), STATE_CHANGED, now);
                }
            }
            self.edit().resources.shift_remove(path);
        }
        self.release_unowned_hosts(now);
    }

    pub(super) fn paths(&self, wanted: impl Fn(&Resource) -> bool) -> Vec<String> {
        self.resources.iter().filter(|(_, it)| wanted(it)).map(|(path, _)| path.clone()).collect()
    }
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    let text = match value {
        Value::Array(items) => return items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(map) => return map.values().for_each(|item| collect_texts(item, texts)),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Null | Value::Bool(_) => return,
    };
    if !text.is_empty() && !texts.contains(&text) {
        texts.push(text);
    }
}
