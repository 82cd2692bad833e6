//! How a create, update or delete begins and ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ros_model::spec::NestedStack;
use ros_model::time::SECOND;
use ros_model::{
    Blueprint, DEFAULT_TIMEOUT_MINUTES, Document, Doubt, Error, Inputs, ResourcePath, Spec,
};
use serde_json::Value;

use crate::context::{Context, state_changed};
use crate::graph::Graph;
use crate::sentence::Sentence;
use crate::types::{Operation, Options, Phase, Power, Resource, Source, Stage, State};
use crate::{evaluate, ids};

pub(crate) fn start(cx: &mut Context, operation: Operation, blueprint: Box<dyn Blueprint>) {
    adopt(cx, &ResourcePath::default(), blueprint);
    announce(cx, operation);
}

pub(crate) fn start_update(
    cx: &mut Context,
    source: Source,
    blueprint: Box<dyn Blueprint>,
    options: Options,
) {
    let record = cx.record.edit();
    (record.undone, record.fleet.spent_building) = (None, 0);
    let earlier = std::mem::replace(&mut record.source, source);
    record.before_update = Some((earlier, record.resources.clone()));
    (record.options, record.updated) = (options, Some(cx.history.now));
    record.resources.values_mut().for_each(|resource| resource.step = Stage::Dropped);
    start(cx, Operation::Update, blueprint);
}

pub(crate) fn delete(cx: &mut Context) {
    abort_working(cx);
    remove_all(cx, Operation::Delete, Sentence::own("Stack DELETE completed successfully"));
}

/// Ends the operation because the simulation cannot go on.
pub(crate) fn give_up(cx: &mut Context, why: String) {
    if cx.record.in_progress() && cx.record.options.closed {
        cx.record.edit().not_simulated = vec![Doubt::Unsupported(why)];
    } else if cx.record.in_progress() {
        fail(cx, Sentence::quoting(why));
    }
}

pub(crate) fn succeed(cx: &mut Context) {
    let minutes = cx.history.now.saturating_sub(cx.record.operation_start()) / (60 * SECOND);
    if cx.record.options.timeout_minutes.is_none()
        && cx.blueprint().has_a_default_timeout()
        && minutes >= DEFAULT_TIMEOUT_MINUTES.into()
    {
        cx.history.warn(format!(
            "the stack took {minutes} minutes, and CreateStack gives up after {DEFAULT_TIMEOUT_MINUTES} by default. Give it a TimeoutInMinutes"
        ));
    }
    note_secrets(cx, &ResourcePath::default());
    remove(cx, |resource| resource.step == Stage::Dropped);
    release_unused_hosts(cx);
    cx.record.edit().before_update = None;
    let operation = cx.record.status.operation;
    let reason = match operation {
        Operation::Update => "Stack successfully updated",
        _ => "Stack CREATE completed successfully",
    };
    cx.set_status(operation.at(Phase::Complete), Sentence::own(reason));
}

pub(crate) fn fail(cx: &mut Context, reason: Sentence) {
    abort_working(cx);
    cx.set_status(cx.record.status.operation.at(Phase::Failed), reason.clone());
    if cx.record.options.roll_back {
        // The cause stays the stack's reason, since that is all that a caller who polls will see.
        match cx.record.edit().before_update.take() {
            Some(before) => undo_update(cx, before, reason),
            None => remove_all(cx, Operation::CreateRollback, reason),
        }
    }
}

/// Adds the resources of the nested stack at `path`.
pub(crate) fn nest(
    cx: &mut Context,
    path: &ResourcePath,
    nested: NestedStack<Arc<dyn Document>>,
) -> Result<(), Error> {
    let blueprint = bind_nested(cx, path, nested)?;
    adopt(cx, path, blueprint);
    Ok(())
}

/// Makes the blueprints again, from the record.
pub(crate) fn rebind(cx: &mut Context) -> Result<(), Error> {
    let document = cx.environment.dialect.parse(&cx.record.source.template)?;
    let top = document.bind(&cx.record.source.inputs(&cx.record.identity))?;
    cx.blueprints = HashMap::from([(ResourcePath::default(), top)]);
    for path in cx.record.resources.paths(|it| matches!(it.state, State::Nested)) {
        if let Some(Spec::Stack(nested)) = evaluate::spec(cx, &cx.record.resources[&path]) {
            let blueprint = bind_nested(cx, &path, nested)?;
            cx.blueprints.insert(path, blueprint);
        }
    }
    Ok(())
}

fn bind_nested(
    cx: &Context,
    path: &ResourcePath,
    nested: NestedStack<Arc<dyn Document>>,
) -> Result<Box<dyn Blueprint>, Error> {
    let identity = &cx.record.identity;
    nested.template.bind(&Inputs {
        parameters: nested.parameters,
        // The parent alone supplies a nested stack's parameters; a gap is the template's fault.
        invent: false,
        stack_name: identity.nested_name(path),
        stack_id: ids::derived_uuid(&[&identity.id, path]),
        ..cx.record.source.inputs(identity)
    })
}

/// Makes a blueprint's resources pending. One that exists already keeps its state.
fn adopt(cx: &mut Context, scope: &ResourcePath, blueprint: Box<dyn Blueprint>) {
    let record = cx.record.edit();
    for planned in blueprint.resources() {
        let resource = record.resources.entry(scope.join(&planned.name)).or_default();
        if resource.r#type != planned.r#type {
            let (name, r#type) = (planned.name.clone(), planned.r#type.clone());
            let kind = cx.environment.dialect.types.kind(&r#type);
            *resource =
                Resource { scope: scope.clone(), name, r#type, kind, ..Resource::default() };
        }
        resource.depends_on = planned.depends_on.iter().map(|name| scope.join(name)).collect();
        resource.step = Stage::Pending;
    }
    for binding in blueprint.parameters().iter().filter(|binding| binding.no_echo) {
        collect_texts(&binding.value, &mut record.secrets);
    }
    cx.blueprints.insert(scope.clone(), blueprint);
    note_secrets(cx, scope);
}

/// Call it after an evaluation in the stack at `scope`, and before anything of that is shown.
pub(crate) fn note_secrets(cx: &mut Context, scope: &ResourcePath) {
    for secret in cx.blueprints[scope].secrets() {
        collect_texts(&secret, &mut cx.record.edit().secrets);
    }
}

fn announce(cx: &mut Context, operation: Operation) {
    cx.set_status(
        operation.at(Phase::InProgress),
        Sentence::own(format!("Stack {operation} started")),
    );
}

fn abort_working(cx: &mut Context) {
    for path in cx.record.resources.paths(|it| matches!(it.step, Stage::Working | Stage::Undecided))
    {
        let resource = cx.resource_mut(&path);
        resource.doubts.clear();
        if resource.step == Stage::Working {
            resource.step = Stage::Done;
        }
        let operation = resource.operation();
        cx.set_resource_status(
            &path,
            operation.at(Phase::Failed),
            Sentence::own(operation.aborted()),
        );
    }
}

fn undo_update(cx: &mut Context, (source, resources): (Source, Graph), cause: Sentence) {
    keep_as_undone(cx);
    announce(cx, Operation::Rollback);
    remove(cx, |resource| !resources.contains_key(&resource.path()));
    let record = cx.record.edit();
    (record.source, record.resources) = (source, resources);
    // Not before: a group that was shrinking gets its hosts back.
    release_unused_hosts(cx);
    match rebind(cx) {
        Ok(()) => cx.set_status(Operation::Rollback.at(Phase::Complete), cause),
        Err(error) => cx.set_status(
            Operation::Rollback.at(Phase::Failed),
            Sentence::quoting(error.to_string()),
        ),
    }
}

fn keep_as_undone(cx: &mut Context) {
    if !cx.record.resources.is_empty() {
        cx.record.edit().undone = Some(cx.record.resources.clone());
    }
}

fn remove_all(cx: &mut Context, operation: Operation, reason: Sentence) {
    keep_as_undone(cx);
    announce(cx, operation);
    cx.record.edit().before_update = None;
    remove(cx, |_| true);
    release_unused_hosts(cx);
    cx.set_status(operation.at(Phase::Complete), reason);
}

fn remove(cx: &mut Context, is_to_go: impl Fn(&Resource) -> bool) {
    for path in cx.record.resources.paths(is_to_go).iter().rev() {
        if cx.record.resources[path].status.is_some() {
            for phase in [Phase::InProgress, Phase::Complete] {
                cx.set_resource_status(path, Operation::Delete.at(phase), state_changed());
            }
        }
        cx.record.edit().resources.shift_remove(path);
    }
}

fn release_unused_hosts(cx: &mut Context) {
    let used = cx.record.resources.values().flat_map(|resource| match &resource.state {
        State::Servers(servers) => servers.hosts.as_slice(),
        State::Invocation(invocation) => invocation.hosts.as_slice(),
        _ => &[],
    });
    let used: HashSet<_> = used.collect();
    let unused = cx
        .record
        .fleet
        .hosts
        .iter()
        .filter(|(id, it)| it.power != Power::Released && !used.contains(id));
    for (id, is_owned) in
        Vec::from_iter(unused.map(|(id, it)| (id.clone(), it.server.owner.is_some())))
    {
        // An instance that the stack did not make stays, but need not run.
        let power = if is_owned { Power::Released } else { Power::Cold };
        cx.record.edit().fleet.release(&id, power, &mut cx.history);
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
