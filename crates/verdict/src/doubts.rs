//! What the simulation left out that might have prevented a failure.

use ros_engine::facts::{Record, Resource, Script, SentFailure, Stage, State};
use ros_engine::{Failure, ScriptId, ScriptKind};
use ros_model::{Cause, Doubt, Gap, Kind, Lack, ResourcePath};
use ros_protocol::InvocationStatus;
use ros_shell::programs::{SHELLS, is_an_interpreter};

use crate::messages::lack_in;
use crate::vm::Evidence;

/// Why `failure` may be none on ROS. With no such doubt, the stack fails.
pub fn judge(record: &Record, failure: Failure) -> Vec<Doubt> {
    match failure {
        Failure::Signalled(handle) => of_failures(record, handle),
        Failure::Silence(handle, count) => of_silence(record, handle, count),
        Failure::Scripts(scripts) => {
            of_all(scripts.iter().map(|it| of_script(record, it, Symptom::Exit)))
        }
        Failure::Late(scope) => of_lateness(record, scope),
        Failure::Assertion(path) => Vec::from_iter(of_results(record, path)),
    }
}

/// How a script has gone wrong.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Symptom<'a> {
    Exit,
    /// With the cause at that time, and what the signal said.
    Failure(&'a Cause, &'a str),
    Silence,
}

impl<'a> Symptom<'a> {
    pub(crate) fn of_failure(sent: &'a SentFailure) -> Self {
        Self::Failure(&sent.diagnosis.failure, &sent.text)
    }

    pub(crate) fn cause(self, script: &'a Script) -> &'a Cause {
        match self {
            Self::Exit => &script.seen.diagnosis.exit,
            Self::Failure(cause, _) => cause,
            Self::Silence => &script.seen.diagnosis.silence,
        }
    }
}

/// What a script went without, from which its symptom may follow.
pub(crate) fn of_script(record: &Record, script: &Script, symptom: Symptom) -> Vec<Doubt> {
    let (cause, path) = (symptom.cause(script), &script.resource);
    let unplaced = |lack| Gap { at: None, lack };
    let doubts = |gap: Option<Gap>| {
        let own = gap.map(|gap| Doubt::Gap(path.clone(), gap)).into_iter();
        own.chain(of_resource(record, path)).chain(of_its_image(record, script)).collect()
    };
    if record.fleet.hosts[&script.host].is_real {
        return of_resource(record, path);
    }
    if record.fleet.hosts[&script.host].vm.is_some() {
        return doubts(lack_on_a_vm(record, script, symptom).map(unplaced));
    }
    // A script that asks cloud-init passes on what became of the user data.
    let mut others = record.fleet.scripts_of(&script.host).map(|(_, it)| it);
    if let Some(user_data) = others.find(|it| it.kind == ScriptKind::UserData && !it.succeeded())
        && script.seen.asked_cloud_init
        && script.kind != ScriptKind::UserData
    {
        return of_script(record, user_data, Symptom::Exit);
    }
    // What runs after a reboot goes on with the script's work, and the user has broken that.
    let is_broken_later = symptom != Symptom::Exit
        && record.fleet.scripts_of(&script.host).any(|(_, it)| {
            it.kind == ScriptKind::RcLocal
                && matches!(it.seen.diagnosis.silence, Cause::Injected(_))
        });
    if cause.is_certain() || is_broken_later {
        return Vec::new();
    }
    let ending = script.ending.as_ref();
    let has_a_peer =
        || record.fleet.scripts.iter().any(|it| it.seen.reached_out && it.host != script.host);
    let gap = match (cause, symptom) {
        (Cause::Gap(Gap { lack: Lack::Absent(_), .. }), _) if !has_a_peer() => None,
        (Cause::Gap(gap), _) => Some(gap.clone()),
        (Cause::Unseen, Symptom::Failure(_, said)) => lack_in(said, &script.text()).map(unplaced),
        (Cause::Unseen, _) if script.succeeded() => None,
        (Cause::Unseen, _) => lack_of_unseen(record, script).map(unplaced),
        _ => None,
    };
    let is_late = ending.is_none_or(|it| it.status == InvocationStatus::Timeout);
    let is_cut_short = script.seen.clock_forced && (is_late || !script.succeeded())
        || script.seen.timer_passed
            && (symptom == Symptom::Silence || symptom == Symptom::Exit && is_late);
    doubts(gap.or(is_cut_short.then(|| unplaced(Lack::Time))))
}

fn of_its_image(record: &Record, script: &Script) -> Vec<Doubt> {
    let others = record.fleet.scripts_of(&script.host).filter(|(_, it)| it.job != script.job);
    others.flat_map(|(_, it)| of_a_build(record, it)).collect()
}

/// Why a script that was to build an image has not, though its host went on.
pub(crate) fn of_a_build(record: &Record, script: &Script) -> Vec<Doubt> {
    match &script.not_run {
        _ if script.kind != ScriptKind::ImageBuild || script.succeeded() => Vec::new(),
        Some(why) => vec![Doubt::Unsupported(format!("{}: it {why}", script.resource))],
        None => of_script(record, script, Symptom::Exit),
    }
}

fn lack_on_a_vm(record: &Record, script: &Script, symptom: Symptom) -> Option<Lack> {
    let host = &record.fleet.hosts[&script.host];
    if host.is_booting() {
        return Some(Lack::Boot);
    }
    let said = if let Symptom::Failure(_, said) = symptom { said } else { "" };
    let scripts = || record.fleet.scripts_of(&script.host).map(|(_, it)| it);
    let text = Vec::from_iter(scripts().map(Script::text)).join("\n");
    let output =
        Vec::from_iter(scripts().map(|it| it.output.text.as_str()).chain([said])).join("\n");
    let refused = host.vm.as_ref()?.refused.as_deref();
    Evidence { server: &host.server, text: &text, output: &output, refused }.lack()
}

/// For a script that no shell has reported on, or whose last command was a program of its own.
fn lack_of_unseen(record: &Record, script: &Script) -> Option<Lack> {
    let text = script.text();
    let path = text.strip_prefix("#!").and_then(|line| line.split_whitespace().next());
    let name = path.and_then(|it| it.rsplit('/').next()).unwrap_or("sh");
    let is_ours = matches!(name, "sh" | "bash");
    let is_another = !is_ours && (name == "env" || SHELLS.has(name) || is_an_interpreter(name));
    let could_be_prepared = !record.fleet.hosts[&script.host].server.has_a_stock_image()
        || record.fleet.scripts_of(&script.host).any(|(_, it)| it.stubbed.count > 0);
    match script.ending.as_ref().filter(|it| it.status == InvocationStatus::Error) {
        // No image has the like of `#!/bin/bahs`.
        _ if !is_another && !is_ours => None,
        Some(_) if script.kind == ScriptKind::UserData => {
            is_another.then(|| Lack::Program(name.into()))
        }
        // Its user, or its folder.
        Some(ending) => could_be_prepared
            .then(|| Lack::Image(format!("what it needs to start ({})", ending.error_info))),
        None => lack_in(&script.output.text, &text),
    }
}

/// Of several symptoms, any one is enough. So there is doubt only if each of them is in doubt.
pub(crate) fn of_all(each: impl Iterator<Item = Vec<Doubt>>) -> Vec<Doubt> {
    let each = Vec::from_iter(each);
    if each.iter().any(Vec::is_empty) {
        Vec::new()
    } else {
        each.into_iter().next().unwrap_or_default()
    }
}

/// What may explain the FAILUREs that `handle` has taken.
fn of_failures(record: &Record, handle: &ResourcePath) -> Vec<Doubt> {
    let failures = record
        .fleet
        .scripts
        .iter()
        .flat_map(|script| script.seen.failures.iter().map(move |it| (script, it)));
    let to_it = failures.filter(|(_, it)| it.handle == *handle);
    of_all(to_it.map(|(script, it)| of_script(record, script, Symptom::of_failure(it))))
}

/// What may explain why `handle` has fewer than `count` signals.
fn of_silence(record: &Record, handle: &ResourcePath, count: usize) -> Vec<Doubt> {
    let (all, missing) =
        (Vec::from_iter(record.senders(handle)), missing_senders(record, handle, &mut Vec::new()));
    let has_signalled = |it: &Script| {
        record.fleet.scripts_of(&it.host).any(|(_, it)| it.seen.signalled.contains(handle))
    };
    // With a Count above their number, each may be meant to signal several times.
    let owing = all.iter().filter(|(_, it)| !has_signalled(it) || count > all.len());
    // What runs after a reboot goes on with the work of the script that was cut off.
    let sequels = |it: &'_ Script| {
        Vec::from_iter(
            record.fleet.scripts_of(&it.host).filter(|(_, it)| it.kind == ScriptKind::RcLocal),
        )
    };
    let owing = Vec::from_iter(
        owing.flat_map(|&(id, it)| sequels(it).into_iter().chain([(id, it)])).map(|(_, it)| it),
    );
    let is_needed = missing.is_empty() && count >= all.len();
    if is_needed
        && owing.iter().any(|it| {
            it.seen.diagnosis.silence.is_certain() && !has_signalled(it) && sequels(it).is_empty()
        })
    {
        return Vec::new();
    }
    let mut each = Vec::from_iter(
        owing.iter().map(|it| (&it.resource, of_script(record, it, Symptom::Silence))),
    );
    each.retain(|(_, doubts)| !doubts.is_empty());
    // The hosts of a group have the same doubts, so those of one are enough.
    each.dedup_by_key(|(resource, _)| *resource);
    let mut doubts = Vec::from_iter(each.into_iter().flat_map(|(_, doubts)| doubts));
    doubts.extend(missing);
    doubts
}

/// What may explain why the scripts that are still running have not ended.
fn of_lateness(record: &Record, scope: &ResourcePath) -> Vec<Doubt> {
    let working = record.resources.iter().filter(|(path, it)| {
        it.step == Stage::Working && (scope.is_empty() || path.lies_in(scope))
    });
    of_all(working.filter_map(|(_, resource)| match &resource.state {
        State::Wait(wait) => Some(of_silence(record, &wait.handle, wait.condition.count as usize)),
        State::Invocation(it) => Some(of_all(of_open_scripts(record, &it.scripts))),
        _ => None,
    }))
}

fn of_open_scripts(record: &Record, scripts: &[ScriptId]) -> impl Iterator<Item = Vec<Doubt>> {
    let open = scripts.iter().map(|&id| &record.fleet[id]).filter(|it| it.is_open());
    open.map(|it| of_script(record, it, Symptom::Exit))
}

/// Why the Data or the output that the resource at `path` reads may not be a server's.
fn of_results(record: &Record, path: &ResourcePath) -> Option<Doubt> {
    let read = record.resources[path].depends_on.iter().flat_map(|it| record.resources.get(it));
    let mut scripts = read.flat_map(|resource| match &resource.state {
        State::Wait(wait) => Vec::from_iter(record.senders(&wait.handle).map(|(_, it)| it)),
        State::Invocation(invocation) => {
            invocation.scripts.iter().map(|&id| &record.fleet[id]).collect()
        }
        _ => Vec::new(),
    });
    scripts.find_map(|script| {
        let is_the_users =
            |line: &&String| script.seen.replaced.contains(line.split(' ').next().unwrap_or(line));
        let stub = script.stubbed.listed.iter().rfind(|line| !is_the_users(line))?;
        Some(Doubt::ReadsAStub(script.resource.clone(), stub.clone()))
    })
}

/// What is not simulated of the resources that the one at `path` needs.
fn of_resource(record: &Record, path: &ResourcePath) -> Vec<Doubt> {
    let Some(resource) = record.resources.get(path) else { return Vec::new() };
    let mut needs = resource.unknown_inputs.clone();
    if needs.is_empty() {
        let earlier = resource.depends_on.iter().flat_map(|it| record.resources.get_key_value(it));
        let installers = earlier.filter(|(_, it)| it.kind == Kind::Installer);
        needs.extend(installers.map(|(other, it)| format!("{other} ({})", it.r#type)));
    }
    needs.into_iter().map(|source| Doubt::Needs(path.clone(), source)).collect()
}

/// What might have signalled `handle` in a real stack, but did not run here. `seen` are the handles
/// that have been asked about.
fn missing_senders(
    record: &Record,
    handle: &ResourcePath,
    seen: &mut Vec<ResourcePath>,
) -> Vec<Doubt> {
    let Some(open) = record.resources.handle(handle).filter(|_| !seen.contains(handle)) else {
        return Vec::new();
    };
    seen.push(handle.clone());
    let (signature, mut doubts) = (&open.url.signature, Vec::new());
    for (path, resource) in
        record.resources.iter().filter(|(_, it)| matches!(it.state, State::Placeholder))
    {
        // A module or a stack by URL may be given a reference to the handle, and no more.
        if resource.mentions(signature)
            || resource.depends_on.contains(handle) && resource.mentions(handle)
        {
            doubts.push(Doubt::SenderNotSimulated(path.clone(), resource.r#type.clone()));
        }
    }
    for (_, Script { resource, seen: facts, not_run, .. }) in record.senders(handle) {
        let stub = facts.handed_over.iter().find(|(_, its)| its == signature);
        doubts.extend(stub.map(|(stub, _)| Doubt::HandedOver(resource.clone(), stub.clone())));
        doubts.extend(not_run.iter().map(|why| Doubt::SenderNotRun(resource.clone(), why.clone())));
    }
    for (path, sender) in record.resources.unstarted_senders(handle) {
        for blocker in record.resources.blockers(sender).into_iter().chain([path]) {
            let is_undecided = match &record.resources[blocker] {
                Resource { step: Stage::Undecided, .. } => true,
                Resource { state: State::Wait(wait), .. } => {
                    let is_in_doubt = |(_, it): (_, &Script)| {
                        !it.seen.signalled.contains(&wait.handle)
                            && !of_script(record, it, Symptom::Silence).is_empty()
                    };
                    record.senders(&wait.handle).any(is_in_doubt)
                        || !missing_senders(record, &wait.handle, seen).is_empty()
                }
                Resource { state: State::Invocation(invocation), .. } => {
                    of_open_scripts(record, &invocation.scripts).any(|it| !it.is_empty())
                }
                _ => false,
            };
            // If its own script has run, the doubts of that script were given above.
            let has_run =
                blocker == path && record.fleet.scripts.iter().any(|it| it.resource == *path);
            if is_undecided && !has_run {
                doubts.push(Doubt::SenderUndecided(path.clone(), blocker.clone()));
            }
        }
    }
    doubts.dedup();
    doubts
}
