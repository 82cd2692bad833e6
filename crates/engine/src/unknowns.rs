//! What the simulation left out that might have prevented a failure. Each is told in words.

use ros_model::{Kind, ResourcePath};

use crate::record::Record;
use crate::types::{Resource, Script, ScriptId, State, Step};

/// The scripts that were given `handle`.
pub(crate) fn senders<'a>(
    record: &'a Record,
    handle: &ResourcePath,
) -> impl Iterator<Item = (ScriptId, &'a Script)> + use<'a> {
    let signature = record.resources.handle(handle).map(|it| &it.url.signature);
    record.fleet.all().filter(move |(_, script)| {
        signature.is_some_and(|it| record.options.user_data.is_some() || script.text().contains(it))
    })
}

/// What the scripts that were given `handle` went without.
pub(crate) fn of_senders(record: &Record, handle: &ResourcePath) -> Vec<String> {
    let mut resources = Vec::from_iter(senders(record, handle).map(|(_, it)| &it.resource));
    resources.dedup();
    resources.into_iter().flat_map(|path| of_resource(record, path)).collect()
}

/// What the scripts of the resource at `path` went without.
pub(crate) fn of_resource(record: &Record, path: &ResourcePath) -> Vec<String> {
    let Some(resource) = record.resources.get(path) else { return Vec::new() };
    let mut needs = resource.unknown_inputs.clone();
    if needs.is_empty() {
        let earlier = resource.depends_on.iter().flat_map(|it| record.resources.get_key_value(it));
        let installers = earlier.filter(|(_, it)| it.kind == Kind::Installer);
        needs.extend(installers.map(|(other, it)| format!("{other} ({})", it.r#type)));
    }
    let needs = needs.iter().map(|source| format!("{path} needs {source}, which is not simulated"));
    let is_cut_short = |it: &Script| it.resource == *path && it.clock_forced && !it.succeeded();
    let clock = record.fleet.scripts.iter().any(is_cut_short).then(|| {
        format!(
            "{path} was computing or pausing on the real clock, which only --real-time waits out"
        )
    });
    needs.chain(clock).collect()
}

/// What might have signalled `handle` in a real stack, but did not run here. `seen` are the handles
/// that have been asked about.
pub(crate) fn missing_senders(
    record: &Record,
    handle: &ResourcePath,
    seen: &mut Vec<ResourcePath>,
) -> Vec<String> {
    let Some(open) = record.resources.handle(handle).filter(|_| !seen.contains(handle)) else {
        return Vec::new();
    };
    seen.push(handle.clone());
    let (signature, mut unknowns) = (&open.url.signature, Vec::new());
    for (path, resource) in
        record.resources.iter().filter(|(_, it)| matches!(it.state, State::Placeholder))
    {
        // A module or a stack by URL may be given a reference to the handle, and no more.
        if resource.mentions(signature)
            || resource.depends_on.contains(handle) && resource.mentions(handle)
        {
            let r#type = &resource.r#type;
            unknowns.push(format!(
                "its signal would come from {path}, which is a {type}, which is not simulated"
            ));
        }
    }
    for (_, Script { resource, handed_over, not_run, .. }) in senders(record, handle) {
        let stub = handed_over.iter().find(|(_, its)| its == signature);
        unknowns.extend(
            stub.map(|(stub, _)| format!("{resource} left its signal to {stub}, which is a stub")),
        );
        unknowns.extend(
            not_run.iter().map(|why| format!("its signal would come from {resource}, which {why}")),
        );
    }
    for (path, sender) in record.resources.unstarted_senders(handle) {
        for blocker in record.resources.blockers(sender).into_iter().chain([path]) {
            let is_undecided = match &record.resources[blocker] {
                Resource { step: Step::Undecided, .. } => true,
                Resource { state: State::Wait(wait), .. } => {
                    !missing_senders(record, &wait.handle, seen).is_empty()
                }
                _ => false,
            };
            unknowns.extend(is_undecided.then(|| {
                format!("its signal would come from {path}, and {blocker} has no verdict")
            }));
        }
    }
    unknowns.dedup();
    unknowns
}
