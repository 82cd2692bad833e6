//! Handles and wait conditions, and the signals that reach them.

use std::sync::Arc;

use ros_model::{Change, Gathered, ResourcePath, spec};
use ros_signal::Status;

use super::{Progress, ResourceFailure};
use crate::context::{Context, Failure};
use crate::record::SHORTEST_SECRET;
use crate::sentence::Sentence;
use crate::types::{
    Handle, Operation, Phase, Resource, ScriptId, SentFailure, Stage, State, Wait, What,
};
use crate::wait::{Arrival, Condition, Keep, Received, Verdict};

/// Creates a handle, or readies one for an update.
pub(crate) fn open_handle(
    cx: &mut Context,
    path: &ResourcePath,
    spec: &spec::Handle,
) -> Result<State, ResourceFailure> {
    let earlier = cx.record.resources.handle(path).map(|handle| handle.url.clone());
    let signals = cx.inbox.open(path);
    let last = if earlier.is_some() { signals.gather() } else { Gathered::default() };
    let keep = match spec.count {
        // A new handle may reuse the name of one that an update removed.
        _ if spec.increment || earlier.is_none() => Some(Keep::None),
        Some(count) => {
            if let Some(id) = signals.non_integer_id() {
                let text =
                    format!("the handle has a Count, and the signal id {id:?} is not an integer");
                return Err(ResourceFailure::certain(
                    "InvalidSignalId",
                    path,
                    Sentence::quoting(text),
                ));
            }
            Some(Keep::IdsUpTo(count))
        }
        None => None,
    };
    let forgotten = keep.map_or(0, |keep| signals.retain(keep));
    if let (Some(keep), 1..) = (keep, forgotten) {
        cx.history.log(path, What::Forgot { keep, signals: forgotten });
    }
    // A new URL would change, and so rerun, every command that holds it.
    let url = earlier.filter(|url| cx.history.now < url.expires).unwrap_or_else(|| {
        let (signer, identity) = (&cx.environment.signer, &cx.record.identity);
        let simulated = cx.blueprint().may_have_hosts().then(|| signer.for_simulated_hosts());
        simulated.as_ref().unwrap_or(signer).issue(
            &identity.name,
            &identity.id,
            path,
            cx.history.now,
        )
    });
    Ok(State::Handle(Handle { url, last, forgot: forgotten > 0 }))
}

/// `change` is given in an update.
pub(crate) fn start(
    cx: &Context,
    path: &ResourcePath,
    spec: &spec::WaitCondition,
    change: Option<Change>,
) -> Result<State, ResourceFailure> {
    let (record, handle) = (&cx.record, ResourcePath::new(&spec.handle));
    let unknown = &record.resources[path].unknown_inputs;
    if !unknown.is_empty() && record.options.closed {
        return Err(ResourceFailure::undecided(format!(
            "its properties need {}",
            unknown.join(" and ")
        )));
    }
    if record.resources.handle(&handle).is_none() {
        let text = format!("{handle} is not a valid wait condition handle.");
        return Err(ResourceFailure::certain(
            "StackValidationFailed",
            path,
            Sentence::quoting(text),
        ));
    }
    if let Some(Change::Replacement(key)) = change.filter(|_| !record.options.replace) {
        let text = format!("{key} cannot be updated without replacing the resource");
        return Err(ResourceFailure::certain("NotSupported", path, Sentence::own(text)));
    }
    let show_progress = match spec.progress {
        spec::Progress::Disabled => false,
        spec::Progress::Enabled => true,
        spec::Progress::OnCreate => record.status.operation == Operation::Create,
    };
    let condition = Condition::start(spec.count, spec.timeout, cx.history.now);
    Ok(State::Wait(Wait { handle, condition, show_progress }))
}

pub(crate) fn poll(cx: &mut Context, path: &ResourcePath) -> Progress {
    if is_open_to_a_race(cx, path) {
        return Ok(false);
    }
    // Most looks change nothing, and a verdict changes the status too.
    let State::Wait(wait) = &mut cx.record.edit_quietly().resources[path].state else {
        return Ok(false);
    };
    let signals = cx.inbox.of(&wait.handle);
    let verdict = wait.condition.observe(signals, cx.history.now);
    let Some(is_timeout) = verdict.map(|it| matches!(it, Verdict::Timeout { .. })) else {
        return Ok(false);
    };
    let Some(reason) = wait.condition.failure(path) else { return Ok(true) };
    let (handle, count) = (wait.handle.clone(), wait.condition.count as usize);
    if cx.record.options.closed && signals.any_failure() && signals.counted() >= count {
        cx.history.warn(format!(
            "{path} is a race: its Count of {count} was met at the same time as a FAILURE came. On ROS the first to arrive decides, and here the FAILURE does"
        ));
    }
    let doubts = match is_timeout {
        true if cx.history.faulted.contains(&handle) => Vec::new(),
        true => cx.doubts(Failure::Silence(&handle, count)),
        false => cx.doubts(Failure::Signalled(&handle)),
    };
    Err(ResourceFailure { reason, doubts })
}

/// Whether another host may be about to signal, in the same moment of simulated time.
fn is_open_to_a_race(cx: &Context, path: &ResourcePath) -> bool {
    let State::Wait(Wait { handle, condition, .. }) = &cx.record.resources[path].state else {
        return false;
    };
    let signals = cx.inbox.of(handle);
    let is_due = signals.any_failure() || signals.counted() >= condition.count as usize;
    let has_signalled =
        |host| cx.record.fleet.scripts_of(host).any(|(_, it)| it.seen.signalled.contains(handle));
    is_due
        && cx.hosts_may_lag()
        && cx.history.now < condition.deadline
        && cx.record.senders(handle).any(|(_, it)| it.is_open() && !has_signalled(&it.host))
}

/// Notes what a simulated host's signal says about its script.
fn note_sender(cx: &mut Context, id: ScriptId, handle: &ResourcePath, signal: &Received) {
    let said = format!("{}\n{}", signal.reason, signal.data_text().unwrap_or_default());
    let has_a_secret =
        cx.record.secrets.iter().any(|it| {
            it.len() >= SHORTEST_SECRET && (said.contains(it) || signal.id.contains(&**it))
        });
    let script = cx.record.edit_quietly().fleet.script_mut(id);
    if has_a_secret {
        cx.history.warn(format!(
            "a NoEcho value left the host in a signal of {}. It is masked here, and would not be on ROS; ros-notify's --mask hides it",
            script.resource
        ));
    }
    let seen = &mut script.seen;
    if !seen.signalled.contains(handle) {
        seen.signalled.push(handle.clone());
    }
    if signal.status != Status::Success && seen.failures.iter().all(|it| it.handle != *handle) {
        let diagnosis = seen.diagnosis.clone();
        seen.failures.push(SentFailure { handle: handle.clone(), diagnosis, text: said });
    }
}

/// Stores a signal for a handle that is open and has room.
pub(crate) fn receive(cx: &mut Context, mut arrival: Arrival) {
    let (resources, fleet) = (&cx.record.resources, &cx.record.fleet);
    // The stack's own copy of the name, which all the events then share.
    let Some((handle, Resource { state: State::Handle(open), .. })) =
        resources.get_key_value(&arrival.handle)
    else {
        return;
    };
    let host = arrival.from.take().filter(|host| fleet.hosts.contains_key(host));
    let sender = host.map(|host| Box::new(fleet.sender(&host, &open.url.signature)));
    let (handle, signals) = (handle.clone(), cx.inbox.open(handle));
    let signal = Arc::new(signals.complete(arrival, cx.record.has_failed()));
    let (replaced, received) = (signals.store(signal.clone()), signals.counted());
    let script = sender.as_ref().and_then(|it| it.script);
    cx.history.log(&handle, What::Signal { signal: signal.clone(), replaced, sender });
    script.into_iter().for_each(|id| note_sender(cx, id, &handle, &signal));

    for (path, wait) in cx.record.resources.waits() {
        let resource = &cx.record.resources[path];
        if wait.show_progress && wait.handle == handle && resource.step == Stage::Working {
            let status = resource.operation().at(Phase::InProgress);
            cx.history.log(path, What::Progress { status, received, count: wait.condition.count });
        }
    }
}
