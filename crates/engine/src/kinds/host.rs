//! What a host is told when it boots, and what follows from its reports.

use ros_model::time::SECOND;
use ros_model::{CommandEvent, HostId, HostSpec, JobId, Kind, Lack, Origin};
use ros_protocol::{Command, TaskOutput, TaskResult, Work};

use super::{disks, image};
use crate::context::Context;
use crate::fleet::Action;
use crate::types::{Ending, OnReboot, Output, Power, ScriptId, ScriptKind, State, Vm};
use crate::{evaluate, ids};

/// A host that boots more often than this is taken to be in a reboot loop.
const MAX_BOOTS: u32 = 20;

/// How many of the names and addresses that a host could not reach are kept.
const MAX_REFUSED: usize = 100;

/// How many mistakes, and how many needs, of one script are kept.
const MAX_OF_A_KIND: usize = 100;

/// The longest Timeout that ECS takes for a command, in seconds; a boot script has none of its own.
const BOOT_SCRIPT_TIMEOUT: u64 = 86_400;

/// A shorter value may stand in a command by chance.
const SHORTEST_MADE_UP: usize = 6;

/// `None` unless the host is to run.
pub(crate) fn spec(cx: &Context, id: &HostId) -> Option<HostSpec> {
    let record = &*cx.record;
    let host = record.fleet.hosts.get(id).filter(|host| host.power == Power::On)?;
    let scripts = || record.fleet.scripts_of(id).map(|(_, script)| script);
    let user_data = record.fleet.user_data(id).map(|(_, script)| script);
    let attached = disks::attached(cx, &host.server);
    let build = host.build.as_ref().filter(|it| !it.is_done);
    Some(HostSpec {
        server: host.server.clone(),
        is_first_boot: host.boots == 0 && !host.is_built(),
        builds_its_image: build.is_some(),
        has_the_repository: build.is_some_and(|it| it.has_the_repository),
        region: record.identity.region.clone(),
        account_id: cx.record.account_id(),
        vpc_id: ids::derived("vpc", &[&record.identity.id]),
        vswitch_id: ids::derived("vsw", &[&record.identity.id]),
        users: users(cx, id),
        data_disks: host.data_disks.iter().copied().chain(attached.iter().map(|it| it.1)).collect(),
        late_disks: attached.iter().filter(|(is_late, _)| *is_late).count(),
        is_prepared_elsewhere: Kind::may_prepare_hosts(
            record.resources.values().map(|it| (it.kind, it.r#type.as_str())),
        ) || scripts()
            .any(|it| it.kind == ScriptKind::ImageBuild && !it.is_open() && !it.succeeded()),
        environment: if record.options.user_data.is_some() {
            handle_variables(cx)
        } else {
            Vec::new()
        },
        user_data: user_data.map(|script| script.text()),
        user_data_job: user_data
            .filter(|it| host.boots == 0 && it.is_open())
            .map(|it| it.job.clone()),
        has_commands: scripts().any(|it| it.kind != ScriptKind::UserData),
        job_prefixes: record
            .resources
            .keys()
            .map(|it| (it.clone(), record.invoke_id(it)))
            .collect(),
        texts: scripts().map(|it| it.text()).chain([record.source.template.clone()]).collect(),
        made_up: made_up(cx),
    })
}

fn made_up(cx: &Context) -> Vec<(String, Lack)> {
    let invented = cx.blueprint().parameters().iter().filter(|it| it.origin == Origin::Invented);
    let parameters = invented
        .filter_map(|it| Some((it.value.as_str()?.to_owned(), Lack::Parameter(it.name.clone()))));
    let marks = cx.stand_ins().into_iter().filter(|(_, is_made_up)| *is_made_up);
    let all = parameters.chain(marks.map(|(it, _)| (it.value, Lack::Mark(it.name))));
    all.filter(|(value, _)| value.len() >= SHORTEST_MADE_UP).collect()
}

/// What `wait` and `boot` set for their scripts, whose stack has one handle.
pub(crate) fn handle_variables(cx: &Context) -> Vec<(String, String)> {
    let handles = cx.record.resources.values().filter(|it| matches!(it.state, State::Handle(_)));
    let variables = handles.map(|handle| evaluate::attributes(cx, handle)).flat_map(|all| {
        [("ROS_HANDLE", "CurlCli"), ("ROS_HANDLE_URL", "URL")]
            .map(|(name, key)| Some((name.to_owned(), all.get(key)?.as_str()?.to_owned())))
    });
    variables.flatten().collect()
}

/// Of an existing instance we know nothing, so we take the template's word that the users whom its
/// commands name are there.
fn users(cx: &Context, id: &HostId) -> Vec<String> {
    let Some(owner) = &cx.record.fleet.hosts[id].server.owner else {
        let named = cx.record.fleet.scripts.iter().filter_map(|script| match &script.work {
            Work::Command(command) => command.username.clone(),
            Work::UserData(_) => None,
        });
        return named.filter(|name| !name.is_empty() && !name.contains([':', '/', '\n'])).collect();
    };
    let owner = cx.record.resources.get(owner);
    owner
        .map(|it| cx.environment.dialect.types.machine(&it.r#type, &it.properties).users)
        .unwrap_or_default()
}

pub(crate) fn powered_on(cx: &mut Context, id: &HostId, is_offline: bool) {
    let fleet = &mut cx.record.edit().fleet;
    fleet.hosts[id].vm =
        Some(Vm { refused: is_offline.then(Vec::new), powered_on: cx.history.now });
    fleet.log(id, "is booting", &mut cx.history);
}

pub(crate) fn refused(cx: &mut Context, id: &HostId, target: String) {
    let host = &mut cx.record.edit_quietly().fleet.hosts[id];
    if let Some(all) = host.vm.as_mut().and_then(|it| it.refused.as_mut())
        && host.boots > 0
        && all.len() < MAX_REFUSED
        && !all.contains(&target)
    {
        all.push(target);
    }
}

pub(crate) fn booted(cx: &mut Context, id: &HostId, boot_script: Option<String>) {
    let fleet = &mut cx.record.edit().fleet;
    let user_data =
        fleet.scripts_of(id).find(|(_, it)| it.kind == ScriptKind::UserData && it.is_open());
    let user_data = user_data.map(|(script, _)| script);
    fleet.hosts[id].boots += 1;
    if fleet.hosts[id].boots == 1 {
        if fleet.hosts[id].is_built() {
            fleet.actions.push(Action::OfferTasks(id.clone()));
        }
        if let Some(Vm { powered_on, .. }) = fleet.hosts[id].vm {
            let text = format!("is up, after {} s", (cx.history.now - powered_on) / SECOND);
            fleet.log(id, &text, &mut cx.history);
            // So that a command's time does not run while its host boots.
            for script in fleet.hosts[id].scripts.clone() {
                fleet.script_mut(script).seen.host_up = cx.history.now;
            }
        }
        return user_data
            .into_iter()
            .for_each(|it| fleet.script_mut(it).started = Some(cx.history.now));
    }
    let due = fleet.hosts[id].on_reboot.clone();
    fleet.hosts[id].on_reboot.retain(|command| command.every);
    let resource = fleet.resource_of(id);
    fleet.log(id, "rebooted", &mut cx.history);
    if let Some(script) = user_data {
        fleet.abort(
            script,
            "InstanceRestarted",
            "the script was cut off by a reboot",
            &mut cx.history,
        );
    }
    if let Some(command_content) = boot_script {
        let command = Command {
            r#type: "RunShellScript".into(),
            command_content,
            timeout: BOOT_SCRIPT_TIMEOUT,
            working_dir: Some("/".into()),
            ..Command::default()
        };
        cx.queue(&resource, id, ScriptKind::RcLocal, Work::Command(command));
    }
    for OnReboot { resource, command, .. } in due {
        cx.queue(&resource, id, ScriptKind::Command, Work::Command(command));
    }
}

/// It stays on if it is to boot again.
pub(crate) fn halted(cx: &mut Context, id: &HostId, reboot: bool) {
    let host = &cx.record.fleet.hosts[id];
    if host.power != Power::On || reboot && host.boots < MAX_BOOTS {
        return;
    }
    let text =
        if reboot { format!("was left off after {MAX_BOOTS} boots") } else { "powered off".into() };
    cx.record.fleet.log(id, &text, &mut cx.history);
    cx.record.edit().fleet.switch_off(id, Power::Off, &text, &mut cx.history);
}

pub(crate) fn tasks_taken(cx: &mut Context, id: &HostId, seq: u64) {
    for (_, script) in (1..=seq).zip(cx.record.fleet.hosts[id].scripts.clone()) {
        if cx.record.fleet[script].started.is_none() && cx.record.fleet[script].is_open() {
            cx.record.edit().fleet.script_mut(script).started = Some(cx.history.now);
        }
    }
}

pub(crate) fn ended(cx: &mut Context, id: ScriptId, result: TaskResult) {
    if !cx.record.fleet[id].is_open() {
        return;
    }
    let TaskResult {
        invocation_status: status, exit_code, dropped, error_code, error_info, ..
    } = result;
    let (fleet, at) = (&mut cx.record.edit().fleet, cx.history.now);
    let script = fleet.script_mut(id);
    script.output = Output::decode(&result.output, dropped);
    script.started.get_or_insert(at);
    fleet.end(
        id,
        Ending { at, status, exit_code, dropped, error_code, error_info, is_cut_short: false },
        &mut cx.history,
    );
    if fleet[id].kind == ScriptKind::ImageBuild {
        image::ended(cx, id);
    }
}

pub(crate) fn printed(cx: &mut Context, id: &HostId, printed: &TaskOutput) {
    let fleet = &cx.record.fleet;
    let script = fleet.job(id, &printed.invoke_id).filter(|&script| !fleet[script].has_a_result());
    let Some(script) = script.filter(|_| !printed.output.is_empty()) else { return };
    // While it runs, more comes each second.
    let record = if fleet[script].is_open() { cx.record.edit_quietly() } else { cx.record.edit() };
    record.fleet.script_mut(script).output = Output::decode(&printed.output, printed.dropped);
}

pub(crate) fn printed_lines(cx: &mut Context, id: &HostId, job: &JobId, lines: &str) {
    let fleet = &mut cx.record.edit_quietly().fleet;
    let Some(script) = fleet.job(id, job).or(fleet.hosts[id].scripts.last().copied()) else {
        return;
    };
    fleet.live_output.add(id, lines);
    fleet.script_mut(script).add_output(lines);
}

/// An event of an unknown job, such as a submitted one, goes to the host's latest script.
pub(crate) fn ran_a_command(cx: &mut Context, id: &HostId, job: &JobId, event: CommandEvent) {
    let fleet = &mut cx.record.edit_quietly().fleet;
    let Some(script) = fleet.job(id, job).or(fleet.hosts[id].scripts.last().copied()) else {
        return;
    };
    let script = fleet.script_mut(script);
    match event {
        CommandEvent::Stubbed(line) => script.stubbed.add(line),
        CommandEvent::Failed(line, cause) => script.note_failed(line, cause),
        CommandEvent::Unfetched(program) => add_once(&mut script.unfetched, program),
        CommandEvent::Mistaken(mistake) => add_once(&mut script.seen.mistakes, mistake),
        CommandEvent::Needed(need) => add_once(&mut script.seen.needs, *need),
        CommandEvent::NotOnThisMachine(name) => {
            add_once(&mut script.seen.not_on_this_machine, name)
        }
        CommandEvent::Ran(count) => script.ran = script.ran.saturating_add(count),
        CommandEvent::Replaced(name) => _ = script.seen.replaced.insert(name),
        CommandEvent::NotRun(what) => script.seen.parts_not_run.push(what),
        CommandEvent::Reached(mut step) => {
            step.command.is_in_the_first_file &= script.job == *job;
            script.seen.steps.push(step);
        }
        CommandEvent::ReachedOut => script.seen.reached_out = true,
        CommandEvent::AskedCloudInit => script.seen.asked_cloud_init = true,
        CommandEvent::Diagnosed(diagnosis) => script.seen.diagnosis = *diagnosis,
        CommandEvent::HandedOver { stub, signature } => {
            _ = script.seen.handed_over.insert((stub, signature))
        }
    }
}

fn add_once<T: PartialEq>(all: &mut Vec<T>, new: T) {
    if all.len() < MAX_OF_A_KIND && !all.contains(&new) {
        all.push(new);
    }
}

pub(crate) fn clock_forced(cx: &mut Context, id: &HostId) {
    let fleet = &mut cx.record.edit_quietly().fleet;
    for script in fleet.hosts[id].scripts.clone() {
        let script = fleet.script_mut(script);
        script.seen.clock_forced |= script.is_open();
        // One that has ended may have left its signal to a job in the background.
        script.seen.timer_passed |= !script.is_open();
    }
}

pub(crate) fn timer_passed(cx: &mut Context, id: &HostId) {
    let fleet = &mut cx.record.edit_quietly().fleet;
    for script in fleet.hosts[id].scripts.clone() {
        fleet.script_mut(script).seen.timer_passed = true;
    }
}
