//! What one wait expects of one script.

use ros_model::spec::Repeat;
use ros_model::{Kind, Resolver, Spec};
use ros_shell::programs::{BUILTINS, Wrapper};

use crate::guard::Guard;
use crate::marks::{self, CURL};
use crate::script::Script;
use crate::shell::{Form, Id, Setting, Site};
use crate::stack::{Stack, Wait};

/// Resources that take seconds to make.
const QUICK_TYPES: &str = "::ROS::WaitConditionHandle DATASOURCE:: ::RAM:: ::VPC ::VSwitch ::SecurityGroup \
    ::ECS::Command ::SSHKeyPair ::RandomString ::ESS::";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Awaited {
    pub name: String,
    pub handle: String,
    /// What stands for the handle's CurlCli in the script's text.
    pub curl_cli: String,
    /// The commands of the script's own shell that signal, in order.
    pub signal_commands: Vec<SignalCommand>,
    /// Whether a signal may also come in another way: from a file, another shell or a later boot.
    pub is_signalled_elsewhere: bool,
    /// Whether each of its signals has an id.
    pub has_ids: bool,
    /// The offset of every CurlCli in the script. `None` if it also has the handle in another form.
    pub curl_clis: Option<Vec<usize>>,
    /// Whether the Count can be met with no signal from one of the script's hosts.
    pub can_spare_a_host: bool,
    /// Whether the handle can get only one signal from the stack, which ROS numbers "1".
    pub has_the_only_signal: bool,
    /// How many signals a run must send.
    pub signals: u32,
    /// In seconds. `None` where a parameter decides.
    pub timeout: Option<u32>,
    /// Whether its clock starts only once the script has ended.
    pub starts_later: bool,
    /// The seconds that its clock surely runs before the script starts.
    pub head_start: u32,
    /// The slow resources that the script waits for while that clock runs.
    pub slow_steps: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignalCommand {
    /// The offset of its first word.
    pub at: usize,
    /// It starts with the CurlCli, and the script waits for it outside any trap.
    pub is_plain: bool,
    pub is_in_the_background: bool,
    /// It reads its body from stdin, or has a `--write-out`.
    pub is_special: bool,
}

/// Those whose handles it holds outside comments and its guard.
pub(super) fn all(stack: &Stack, script: &Script) -> Vec<Awaited> {
    let holds = |wait: &&Wait| !mentions(script, wait).is_empty();
    stack.waits_of(script).filter(holds).map(|wait| of(stack, script, wait)).collect()
}

/// The offsets of the handle's mark.
fn mentions(script: &Script, wait: &Wait) -> Vec<usize> {
    let text = Guard::blank_out(script.text.as_str());
    let found = marks::Mark::Handle.find(&text);
    let own = found.filter(|&(at, mark)| mark == wait.mark && !crate::shell::is_comment(&text, at));
    own.map(|(at, _)| at).collect()
}

fn curl_clis(script: &Script, wait: &Wait, curl_cli: &str) -> Option<Vec<usize>> {
    let (inside, _) = marks::Mark::Handle.find(curl_cli).next()?;
    let is_one = |&start: &usize| {
        script.text.as_str().get(start..).is_some_and(|it| it.starts_with(curl_cli))
    };
    mentions(script, wait).into_iter().map(|at| at.checked_sub(inside).filter(is_one)).collect()
}

fn of(stack: &Stack, script: &Script, wait: &Wait) -> Awaited {
    let handle = stack.name(wait.handle);
    let curl_cli = stack.stand_in.attribute(handle, "CurlCli").unwrap_or_default();
    let curl_cli = curl_cli.as_str().unwrap_or_default();
    let has_peers = stack
        .scripts
        .iter()
        .any(|other| other.owner != script.owner && other.behaviour.may_signal(wait.mark));
    let is_count_fixed = stack.parameters_in(wait.index, "Count").is_empty();
    let earlier = Vec::from_iter((0..stack.specs.len()).filter(|&index| {
        script.starters().any(|it| stack.follows(it, index)) && !stack.follows(wait.index, index)
    }));
    let is_slow = |&&index: &&usize| match stack.spec(index) {
        Some(Spec::RunCommand(_, it) | Spec::Invocation(it)) => it.sync,
        Some(Spec::Instances(_) | Spec::Sleep(_)) => false,
        _ => !QUICK_TYPES.split_whitespace().any(|it| stack.type_name(index).contains(it)),
    };
    let signal_commands = signal_commands(script, wait);
    let is_alone =
        script.hosts().count() == 1 && !has_peers && is_count_fixed && !can_grow(stack, script);
    Awaited {
        name: wait.name.clone(),
        handle: handle.into(),
        curl_cli: curl_cli.into(),
        curl_clis: curl_clis(script, wait, curl_cli),
        is_signalled_elsewhere: is_signalled_elsewhere(stack, script, wait, &signal_commands),
        signal_commands,
        has_ids: script
            .behaviour
            .sites_of(wait.mark)
            .all(|it| matches!(it.id, Id::Fixed(_)) || it.has_a_computed_id()),
        can_spare_a_host: can_spare_a_host(stack, script, wait),
        has_the_only_signal: is_alone
            && !wait.has_outsiders()
            && stack.most_signals(wait, |_| true) == 1
            && stack.sites(wait).all(|(_, site)| site.id == Id::None),
        signals: if is_alone { wait.spec.count } else { 1 },
        timeout: stack.parameters_in(wait.index, "Timeout").is_empty().then_some(wait.spec.timeout),
        starts_later: stack.sync_runner(script).is_some()
            && script.starters().all(|it| stack.follows(wait.index, it)),
        head_start: head_start(stack, Some(wait.index), &earlier),
        slow_steps: earlier.iter().filter(is_slow).map(|&it| stack.name(it).to_owned()).collect(),
    }
}

/// Those before which a function of the script's shell can be put.
fn signal_commands(script: &Script, wait: &Wait) -> Vec<SignalCommand> {
    let command = |site: &Site| {
        let text = script.text.as_str().get(site.at..)?;
        let first = text.split(' ').next()?;
        let is_wrapped = Wrapper::named(first.as_bytes()).is_some() && !BUILTINS.has(first);
        let is_curl =
            text.starts_with("curl ") || is_wrapped && text.lines().next()?.contains("curl ");
        let is_in_reach = matches!(site.form, Form::Raw(_)) && site.setting != Setting::OtherShell;
        (is_curl && is_in_reach).then(|| SignalCommand {
            at: site.at,
            is_plain: text.starts_with(CURL) && site.setting == Setting::MainFlow,
            is_in_the_background: site.setting == Setting::Background,
            is_special: site.is_special,
        })
    };
    let mut all = Vec::from_iter(script.behaviour.sites_of(wait.mark).filter_map(command));
    // A function may be called in several settings, and the least plain of them counts.
    all.sort_by_key(|it| (it.at, !it.is_in_the_background, !it.is_special, it.is_plain));
    all.dedup_by_key(|it| it.at);
    all
}

fn is_signalled_elsewhere(
    stack: &Stack,
    script: &Script,
    wait: &Wait,
    own: &[SignalCommand],
) -> bool {
    let mut invocations = script.starters().filter_map(|it| stack.invocation(it));
    let is_repeated =
        invocations.any(|it| matches!(it.repeat, Repeat::Period | Repeat::EveryReboot));
    let is_own =
        |site: &Site| site.setting != Setting::OtherShell && own.iter().any(|it| it.at == site.at);
    is_repeated
        || script.behaviour.handed_on.contains(&wait.mark)
        || script.behaviour.successes(wait.mark).next().is_none()
        || !script.behaviour.sites_of(wait.mark).all(is_own)
}

fn can_spare_a_host(stack: &Stack, script: &Script, wait: &Wait) -> bool {
    let senders = stack.scripts.iter().filter(|it| it.behaviour.may_signal(wait.mark));
    let hosts: usize = senders.flat_map(|it| &it.runs).map(|run| run.hosts.len().max(1)).sum();
    let is_count_fixed = stack.parameters_in(wait.index, "Count").is_empty();
    // A host may end with no signal on purpose, as a worker beside its master does.
    let can_be_silent =
        script.behaviour.endings.iter().any(|it| !it.signalled.contains(&wait.mark));
    hosts > wait.spec.count as usize
        || can_be_silent && (is_count_fixed && can_grow(stack, script) || wait.has_outsiders())
}

/// Whether other parameters could give the script more hosts.
fn can_grow(stack: &Stack, script: &Script) -> bool {
    script.runs.iter().any(|run| {
        let mut sizes = run.sized_by.iter();
        run.most_hosts as usize > run.hosts.len()
            || sizes.any(|&(index, key)| !stack.parameters_in(index, key).is_empty())
    })
}

/// The longest chain of sure pauses through `earlier`, other than that of the wait `own`.
pub(super) fn head_start(stack: &Stack, own: Option<usize>, earlier: &[usize]) -> u32 {
    let pause = |index: usize| match stack.spec(index) {
        Some(Spec::Sleep(sleep)) => sleep.on_create,
        _ if stack.kind(index) == Kind::Wait => {
            let other = stack.waits.iter().filter(|it| it.index == index && Some(it.index) != own);
            let sites = other.flat_map(|it| stack.sites(it)).filter(|(_, site)| site.may_succeed);
            sites.map(|(_, site)| site.slept).min().unwrap_or(0)
        }
        _ => 0,
    };
    let mut order = earlier.to_vec();
    order.sort_by_key(|&index| earlier.iter().filter(|&&it| stack.follows(index, it)).count());
    let mut ends: Vec<(usize, u32)> = Vec::new();
    for index in order {
        let before = ends.iter().filter(|(it, _)| stack.follows(index, *it)).map(|it| it.1);
        ends.push((index, before.max().unwrap_or(0).saturating_add(pause(index))));
    }
    ends.into_iter().map(|it| it.1).max().unwrap_or(0)
}
