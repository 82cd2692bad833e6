//! Takes each resource as far as it can go, in dependency order.

use ros_model::spec::Assertion;
use ros_model::time::{Millis, SECOND};
use ros_model::{Change, Doubt, Evaluated, Kind, ResourcePath, Spec};
use serde_json::Value;

use crate::context::{Context, Failure, state_changed};
use crate::evaluate::{self, Reads};
use crate::kinds::{Progress, ResourceFailure, command, disks, image, servers, wait};
use crate::sentence::Sentence;
use crate::types::{Operation, Phase, Resource, Stage, State};
use crate::{ids, lifecycle};

/// Does everything that is due.
pub(crate) fn advance(cx: &mut Context) {
    image::stop_the_clocks(cx);
    let overdue = cx.record.fleet.deadlines().filter(|&(_, at)| cx.history.now >= at);
    for (script, _) in Vec::from_iter(overdue) {
        let info = "the host's agent gave no result";
        cx.record.edit().fleet.abort(script, "ClientNotRunning", info, &mut cx.history);
    }
    while cx.record.in_progress() {
        let revision = cx.record.revision();
        // Every working resource is polled even after one fails, so that ties all show.
        let failure = each(cx, Stage::Working, poll).or_else(|| each(cx, Stage::Pending, begin));
        if let Some(reason) = failure {
            let operation = cx.record.status.operation;
            return lifecycle::fail(
                cx,
                Sentence::own(format!("Resource {operation} failed: ")).then(reason),
            );
        }
        if cx.record.revision() == revision {
            return conclude(cx);
        }
    }
}

/// Runs `act` on each resource at `step`, and returns the first failure's reason.
fn each(
    cx: &mut Context,
    step: Stage,
    act: fn(&mut Context, &ResourcePath) -> Progress,
) -> Option<Sentence> {
    let mut first = None;
    for path in cx.record.resources.paths(|resource| resource.step == step) {
        match act(cx, &path) {
            Ok(false) => {}
            Ok(true) => finish(cx, &path, Phase::Complete, state_changed()),
            Err(ResourceFailure { doubts, .. })
                if cx.record.options.takes_excuses() && !doubts.is_empty() =>
            {
                let resource = cx.resource_mut(&path);
                (resource.step, resource.doubts) = (Stage::Undecided, doubts);
            }
            Err(ResourceFailure { reason, .. }) => {
                finish(cx, &path, Phase::Failed, reason.clone());
                first.get_or_insert(reason);
            }
        }
    }
    first
}

fn finish(cx: &mut Context, path: &ResourcePath, phase: Phase, reason: Sentence) {
    let resource = cx.resource_mut(path);
    resource.step = Stage::Done;
    let status = resource.operation().at(phase);
    cx.set_resource_status(path, status, reason);
}

/// Ends the operation if nothing more can move.
fn conclude(cx: &mut Context) {
    let resources = &cx.record.resources;
    let any = |step| resources.values().any(|resource| resource.step == step);
    let works = |it: &Resource| it.step == Stage::Working && !matches!(it.state, State::Nested);
    if any(Stage::Undecided) && !resources.values().any(works) {
        let reasons = undecided_reasons(cx);
        end_in_doubt(cx, reasons);
    } else if !any(Stage::Pending)
        && !any(Stage::Working)
        && evaluate::are_outputs_ready(cx, &ResourcePath::default())
    {
        lifecycle::succeed(cx);
    } else if cx.record.operation_deadline().is_some_and(|deadline| cx.history.now >= deadline) {
        match cx.doubts(Failure::Late(&ResourcePath::default())) {
            doubts if !doubts.is_empty() => end_in_doubt(cx, doubts),
            _ => lifecycle::fail(
                cx,
                Sentence::own(format!("Stack {} timed out", cx.record.status.operation)),
            ),
        }
    }
}

/// Why each undecided resource has no verdict. A command is left out if a wait has the same doubts.
fn undecided_reasons(cx: &Context) -> Vec<Doubt> {
    let undecided = || cx.record.resources.iter().filter(|(_, it)| it.step == Stage::Undecided);
    let is_a_wait = |it: &Resource| matches!(it.state, State::Wait(_));
    let of_waits =
        Vec::from_iter(undecided().filter(|(_, it)| is_a_wait(it)).map(|it| &it.1.doubts));
    let told = undecided().filter(|(_, it)| is_a_wait(it) || !of_waits.contains(&&it.doubts));
    told.map(|(path, it)| Doubt::Undecided(path.clone(), it.doubts.clone())).collect()
}

fn end_in_doubt(cx: &mut Context, doubts: Vec<Doubt>) {
    match cx.record.options.proof_of_failure.clone() {
        Some(proof) => lifecycle::fail(
            cx,
            Sentence::own("It would fail on any server: ").then(Sentence::quoting(proof)),
        ),
        None => cx.record.edit().not_simulated = doubts,
    }
}

fn begin(cx: &mut Context, path: &ResourcePath) -> Progress {
    let (resource, reads) = (&cx.record.resources[path], Reads::default());
    if !resource.depends_on.iter().all(|other| cx.record.resources[other].is_complete()) {
        return Ok(false);
    }
    let evaluated = evaluate::evaluate(cx, resource, &reads);
    if reads.is_pending.get() {
        return Ok(false);
    }
    let is_guessed = reads.is_guessed.get();
    let Evaluated { properties, spec } =
        evaluated.map_err(|it| ResourceFailure::invalid(path, &it, is_guessed))?;
    let exists = resource.status.is_some();
    if exists && resource.properties == properties && !is_stale(cx, resource, &spec) {
        return keep(cx, path, &spec);
    }

    let change = exists.then(|| {
        cx.environment.dialect.types.change(&resource.r#type, &resource.properties, &properties)
    });
    let scope = resource.scope.clone();
    lifecycle::note_secrets(cx, &scope);
    let (now, resource) = (cx.history.now, cx.resource_mut(path));
    (resource.step, resource.properties) = (Stage::Working, properties);
    resource.unknown_inputs = reads.unknown_inputs.take();
    match exists {
        true => resource.updated = Some(now),
        false => resource.created = now,
    }
    let operation = if exists { Operation::Update } else { Operation::Create };
    cx.set_resource_status(path, operation.at(Phase::InProgress), state_changed());
    cx.resource_mut(path).state = start(cx, path, spec, change, is_guessed)?;
    cx.resource_mut(path).physical_id = physical_id(cx, path);
    poll(cx, path)
}

/// Takes a resource through an update that does not change it.
fn keep(cx: &mut Context, path: &ResourcePath, spec: &Spec) -> Progress {
    // A handle's signals are sorted out all the same.
    if let Spec::Handle(handle) = spec {
        cx.resource_mut(path).state = wait::open_handle(cx, path, handle).inspect_err(|_| {
            cx.set_resource_status(path, Operation::Update.at(Phase::InProgress), state_changed());
        })?;
    }
    cx.resource_mut(path).step = Stage::Done;
    Ok(false)
}

fn start(
    cx: &mut Context,
    path: &ResourcePath,
    spec: Spec,
    change: Option<Change>,
    is_guessed: bool,
) -> Result<State, ResourceFailure> {
    if let Some(patience) = spec.invocation().and_then(|it| it.patience) {
        set_due(cx, path, patience.seconds.into());
    }
    match spec {
        Spec::Handle(handle) => wait::open_handle(cx, path, &handle),
        Spec::WaitCondition(condition) => wait::start(cx, path, &condition, change),
        Spec::Instances(instances) => servers::resize(cx, path, path, &instances),
        Spec::ScalingGroupEnable(enable) => {
            let (instances, configuration) = servers::launched(cx, &enable);
            servers::resize(cx, path, configuration.as_ref().unwrap_or(path), &instances)
        }
        Spec::RunCommand(own, run) => command::start(cx, path, Some(own), &run, change),
        Spec::Invocation(run) => command::start(cx, path, None, &run, change),
        Spec::Stack(nested) => {
            set_due(cx, path, Millis::from(nested.timeout_minutes) * 60);
            lifecycle::nest(cx, path, nested)
                .map_err(|error| ResourceFailure::invalid(path, &error, is_guessed))?;
            Ok(State::Nested)
        }
        Spec::Sleep(sleep) => {
            set_due(
                cx,
                path,
                if change.is_some() { sleep.on_update } else { sleep.on_create }.into(),
            );
            Ok(State::Definition)
        }
        Spec::Assertion(Assertion { failure: Some(why), aborts: true, is_guessed }) => {
            let doubts = match is_guessed {
                true => vec![Doubt::MadeUpAssertion(why.clone())],
                false => cx.doubts(Failure::Assertion(path)),
            };
            Err(ResourceFailure::certain("AssertionFailed", path, Sentence::quoting(why))
                .doubted(doubts))
        }
        Spec::Assertion(assertion) => Ok(State::Assertion(assertion.failure)),
        Spec::Command(_)
        | Spec::ScalingGroup(_)
        | Spec::ScalingConfiguration(_)
        | Spec::ScalingRule(_) => Ok(State::Definition),
        Spec::Other => {
            if cx.record.resources[path].kind == Kind::DiskAttachment {
                disks::attach(cx, path);
            }
            Ok(State::Placeholder)
        }
    }
}

fn set_due(cx: &mut Context, path: &ResourcePath, seconds: u64) {
    cx.resource_mut(path).due = Some(cx.history.now + seconds * SECOND);
}

fn physical_id(cx: &Context, path: &ResourcePath) -> String {
    let resource = &cx.record.resources[path];
    let known = match &resource.state {
        State::Handle(_) | State::Wait(_) => Some(String::new()),
        State::Servers(_) => {
            evaluate::created(cx, resource).and_then(|it| it.id().map(str::to_owned))
        }
        State::Invocation(_) => Some(cx.record.invoke_id(path)),
        State::Nested => Some(ids::derived_uuid(&[&cx.record.identity.id, path])),
        State::Placeholder | State::Definition | State::Assertion(_) => None,
    };
    known.unwrap_or_else(|| {
        match cx.blueprints[&resource.scope].placeholder(&resource.name, None) {
            Value::String(id) => id,
            other => other.to_string(),
        }
    })
}

/// Whether an update has work for a resource whose own properties are as they were.
fn is_stale(cx: &Context, resource: &Resource, spec: &Spec) -> bool {
    match (&resource.state, spec) {
        _ if resource.has_failed() => true,
        (State::Wait(wait), _) => {
            cx.record.resources.handle(&wait.handle).is_some_and(|it| it.forgot)
        }
        (State::Servers(made), Spec::ScalingGroupEnable(enable)) => {
            servers::launched(cx, enable).0.amount as usize != made.hosts.len()
        }
        (State::Nested, _) => true,
        (State::Invocation(_), _) => cx.record.options.repeats_commands,
        _ => false,
    }
}

fn poll(cx: &mut Context, path: &ResourcePath) -> Progress {
    let resource = &cx.record.resources[path];
    let is_due = resource.due.is_none_or(|due| cx.history.now >= due);
    match &resource.state {
        State::Wait(_) => wait::poll(cx, path),
        State::Servers(made) => {
            Ok(image::are_built(cx, path, made)? && servers::are_ready(cx, made))
        }
        State::Invocation(invocation) => match command::poll(cx, path, invocation) {
            Ok(false) if is_due && resource.due.is_some() => command::stop_waiting(cx, path),
            progress => progress,
        },
        State::Nested => {
            let inside = || cx.record.resources.values().filter(|it| it.scope == *path);
            if inside().all(|it| it.step == Stage::Dropped || it.is_complete())
                && evaluate::are_outputs_ready(cx, path)
            {
                return Ok(true);
            }
            if !is_due || resource.due.is_none() {
                return Ok(false);
            }
            let mut doubts = cx.doubts(Failure::Late(path));
            doubts.extend(
                inside()
                    .filter(|it| it.step == Stage::Undecided)
                    .map(|it| Doubt::Undecided(it.path(), Vec::new())),
            );
            let text = Sentence::own("the nested stack passed its TimeoutMins");
            Err(ResourceFailure::certain("Timeout", path, text).doubted(doubts))
        }
        State::Definition => Ok(is_due && !(resource.due.is_some() && cx.hosts_may_lag())),
        State::Placeholder | State::Handle(_) | State::Assertion(_) => Ok(true),
    }
}
