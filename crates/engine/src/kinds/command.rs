//! Resources that run a command on hosts.

use ros_model::spec::{self, BuiltIns, Repeat};
use ros_model::{Change, HostId, ResourcePath, Spec};
use ros_protocol::{InvocationStatus, Work};

use super::{Progress, ResourceFailure, servers};
use crate::context::{Context, Failure};
use crate::sentence::Sentence;
use crate::types::{Host, Invocation, OnReboot, Power, Script, ScriptKind, State, is_fault};
use crate::{evaluate, ids};

/// Runs `own`, or the command that `run` names. `change` is given in an update.
pub(crate) fn start(
    cx: &mut Context,
    path: &ResourcePath,
    own: Option<spec::Command>,
    run: &spec::Invocation,
    change: Option<Change>,
) -> Result<State, ResourceFailure> {
    let command_id = run
        .command_id
        .clone()
        .unwrap_or_else(|| ids::derived("c", &[&cx.record.identity.id, path]));
    let defined = own.or_else(|| {
        let (_, resource) =
            evaluate::definitions(cx).find(|(_, it)| it.physical_id == command_id)?;
        if let Spec::Command(command) = evaluate::spec(cx, resource)? {
            Some(command)
        } else {
            None
        }
    });
    let mut invocation = Invocation {
        command_id,
        hosts: Vec::new(),
        scripts: Vec::new(),
        sync: run.sync,
        not_run: None,
        patience: run.patience,
    };
    let Some(defined) = defined else {
        // A public command, or one made outside the stack: we do not have its text.
        cx.history.warn(format!("{path} was not run: the template does not hold its command"));
        invocation.not_run = Some("runs a command that the template does not hold".into());
        return Ok(State::Invocation(invocation));
    };
    invocation.hosts = run.instance_ids.iter().map(HostId::new).collect();
    if invocation.hosts.is_empty() {
        cx.history.warn(format!("{path} ran nowhere: its InstanceIds is empty"));
    }

    if let Some(why) = stopped_hosts(cx, &invocation.hosts) {
        return Err(ResourceFailure::certain("StackValidationFailed", path, why));
    }

    // The hosts that have run this very command keep their results.
    if let (State::Invocation(earlier), Some(Change::OnlyHosts)) =
        (&cx.record.resources[path].state, change)
        && !cx.record.options.repeats_commands
    {
        invocation.scripts = earlier.scripts.clone();
        invocation.scripts.retain(|&id| invocation.hosts.contains(&cx.record.fleet[id].host));
    }
    let (account, invoke_id) = (cx.record.account_id(), cx.record.invoke_id(path));
    for host in &invocation.hosts {
        if invocation.scripts.iter().any(|&id| cx.record.fleet[id].host == *host) {
            continue;
        }
        servers::add_existing(cx, path, host)?;
        let built_ins = BuiltIns {
            region: &cx.record.identity.region,
            account: &account,
            instance_id: host,
            instance_name: &cx.record.fleet.hosts[host].server.instance_name,
            invoke_id: &invoke_id,
            command_id: &invocation.command_id,
        };
        let command = defined.for_host(run, &built_ins);
        let kind = match run.repeat {
            Repeat::Once => ScriptKind::Command,
            Repeat::Period => ScriptKind::Periodic,
            Repeat::NextRebootOnly | Repeat::EveryReboot => {
                let later = OnReboot {
                    resource: path.clone(),
                    command,
                    every: run.repeat == Repeat::EveryReboot,
                };
                cx.record.edit().fleet.hosts[host].on_reboot.push(later);
                continue;
            }
        };
        let id = cx.queue(path, host, kind, Work::Command(command));
        invocation.not_run = invocation.not_run.or_else(|| cx.record.fleet[id].not_run.clone());
        invocation.scripts.push(id);
    }
    Ok(State::Invocation(invocation))
}

/// What ROS says if some of `hosts` have powered off, or have asked to with the exit code 193.
fn stopped_hosts(cx: &Context, hosts: &[HostId]) -> Option<Sentence> {
    let fleet = &cx.record.fleet;
    let is_stopped = |id: &&HostId| {
        let asked_to = |(_, it): (_, &Script)| {
            it.kind == ScriptKind::Command
                && it.ending.as_ref().is_some_and(|it| it.exit_code == Some(193))
        };
        let is_off = |host: &Host| host.power == Power::Off || fleet.scripts_of(id).any(asked_to);
        fleet.hosts.get(*id).is_some_and(|host| !host.is_real && is_off(host))
    };
    let stopped = Vec::from_iter(hosts.iter().filter(is_stopped).map(|id| &**id));
    let words = " are not running. Command invocation only support running instances.";
    (!stopped.is_empty()).then(|| Sentence::quoting(stopped.join(",")).then(Sentence::own(words)))
}

pub(crate) fn poll(cx: &Context, path: &ResourcePath, invocation: &Invocation) -> Progress {
    let record = &cx.record;
    if !invocation.sync || !record.fleet.have_ended(&invocation.scripts) {
        return Ok(!invocation.sync);
    }
    let scripts = || invocation.scripts.iter().map(|&id| &record.fleet[id]);
    // Its exit code would decide. Where others can signal, they have the last word instead.
    let not_run =
        scripts().filter(|it| it.kind == ScriptKind::Command).find_map(|it| it.not_run.as_ref());
    if let Some(why) = not_run.filter(|_| record.options.closed) {
        return Err(ResourceFailure::undecided(format!("it {why}")));
    }
    let failed = scripts().filter_map(|script| Some((script, script.ending.as_ref()?)));
    let failed = failed.filter(|(_, it)| {
        it.status != InvocationStatus::Success && it.exit_code.is_none_or(is_fault)
    });
    let judged =
        failed.map(|(script, ending)| (script, ending, cx.doubts(Failure::Scripts(&[script]))));
    // One that is in no doubt decides.
    let Some((script, ending, doubts)) = judged.min_by_key(|(.., doubts)| !doubts.is_empty())
    else {
        return Ok(true);
    };
    let text = Sentence::own("on ")
        .then(record.fleet.mention(&script.host))
        .then(Sentence::own(", the command "))
        .then(script.outcome());
    Err(ResourceFailure::certain(&ending.error_code, path, text).doubted(doubts))
}

/// For an invocation whose patience has run out while its command still runs.
pub(crate) fn stop_waiting(cx: &mut Context, path: &ResourcePath) -> Progress {
    let State::Invocation(Invocation { patience: Some(patience), scripts, .. }) =
        &cx.record.resources[path].state
    else {
        return Ok(false);
    };
    let open =
        Vec::from_iter(scripts.iter().map(|&id| &cx.record.fleet[id]).filter(|it| it.is_open()));
    let Some(first) = open.first() else { return Ok(false) };
    let waited =
        format!("it stopped waiting after {} s, and the command still ran on ", patience.seconds);
    let text = Sentence::own(waited).then(cx.record.fleet.mention(&first.host));
    if !patience.then_fails {
        cx.history
            .warn_of(Sentence::own(format!("{path} counts as a success, though ")).then(text));
        return Ok(true);
    }
    Err(ResourceFailure::certain("Timeout", path, text).doubted(cx.doubts(Failure::Scripts(&open))))
}
