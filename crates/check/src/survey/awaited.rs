//! What one wait expects of one script.

use ros_model::spec::Repeat;
use ros_model::{Kind, Resolver, Spec};

use crate::guard::Guard;
use crate::marks::{self, CURL};
use crate::script::Script;
use crate::shell::{Form, Id};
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
    /// The offset of each CurlCli that the script's own shell runs, and waits for. Empty if a signal
    /// may also come in any other way: from the background, a file, another shell or a later boot.
    pub own_signals: Vec<usize>,
    /// The offset of every CurlCli in the script. `None` if it also has the handle in another form.
    pub curl_clis: Option<Vec<usize>>,
    /// Whether the Count can be met with no signal from one of the script's hosts.
    pub is_optional: bool,
    /// Whether the handle can get only one signal from the stack, a SUCCESS that ROS numbers "1".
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

/// Those whose handles it holds outside comments and its guard.
pub(super) fn all(stack: &Stack, script: &Script) -> Vec<Awaited> {
    let holds = |wait: &&Wait| !mentions(script, wait).is_empty();
    stack.waits.iter().filter(holds).map(|wait| of(stack, script, wait)).collect()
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
    let hosts: usize = script.runs.iter().map(|run| run.hosts.len()).sum();
    let has_peers = stack
        .scripts
        .iter()
        .any(|other| other.owner != script.owner && other.behaviour.may_signal(wait.mark));
    let is_count_fixed = stack.parameters_in(wait.index, "Count").is_empty();
    let starters = || script.runs.iter().map(|run| run.starter);
    let earlier = Vec::from_iter((0..stack.specs.len()).filter(|&index| {
        starters().any(|it| stack.follows(it, index)) && !stack.follows(wait.index, index)
    }));
    let is_slow = |&&index: &&usize| match stack.spec(index) {
        Some(Spec::RunCommand(_, it) | Spec::Invocation(it)) => it.sync,
        Some(Spec::Instances(_) | Spec::Sleep(_)) => false,
        _ => !QUICK_TYPES.split_whitespace().any(|it| stack.type_name(index).contains(it)),
    };
    let is_alone = hosts == 1 && !has_peers && is_count_fixed && !can_grow(stack, script);
    Awaited {
        name: wait.name.clone(),
        handle: handle.into(),
        curl_cli: curl_cli.into(),
        curl_clis: curl_clis(script, wait, curl_cli),
        own_signals: own_signals(stack, script, wait),
        is_optional: is_optional(stack, script, wait),
        has_the_only_signal: is_alone
            && wait.outsiders.is_empty()
            && stack.most_signals(wait, |_| true) == 1
            && stack.sites(wait).all(|(_, site)| site.id == Id::None && !site.may_fail),
        signals: if is_alone { wait.spec.count } else { 1 },
        timeout: stack.parameters_in(wait.index, "Timeout").is_empty().then_some(wait.spec.timeout),
        starts_later: stack.sync_runner(script).is_some()
            && starters().all(|it| stack.follows(wait.index, it)),
        head_start: head_start(stack, wait, &earlier),
        slow_steps: earlier.iter().filter(is_slow).map(|&it| stack.name(it).to_owned()).collect(),
    }
}

fn own_signals(stack: &Stack, script: &Script, wait: &Wait) -> Vec<usize> {
    let behaviour = &script.behaviour;
    let sites = Vec::from_iter(behaviour.sites.iter().filter(|it| it.handle == Some(wait.mark)));
    let is_repeated = script.runs.iter().any(|run| match stack.spec(run.starter) {
        Some(Spec::RunCommand(_, it) | Spec::Invocation(it)) => {
            matches!(it.repeat, Repeat::Period | Repeat::EveryReboot)
        }
        _ => false,
    });
    let is_in_sight = !behaviour.handed_on.contains(&wait.mark)
        && !is_repeated
        && sites.iter().any(|site| site.may_succeed)
        && sites.iter().all(|site| {
            let is_curl_cli =
                script.text.as_str().get(site.at..).is_some_and(|it| it.starts_with(CURL));
            is_curl_cli && site.is_in_the_main_flow && matches!(site.form, Form::Raw(_))
        });
    let mut offsets = Vec::from_iter(sites.iter().map(|site| site.at).filter(|_| is_in_sight));
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// A host that is not needed may end with no signal on purpose, as a worker beside its master does.
fn is_optional(stack: &Stack, script: &Script, wait: &Wait) -> bool {
    let senders = stack.scripts.iter().filter(|it| it.behaviour.may_signal(wait.mark));
    let hosts: usize = senders.flat_map(|it| &it.runs).map(|run| run.hosts.len().max(1)).sum();
    let is_count_fixed = stack.parameters_in(wait.index, "Count").is_empty();
    let can_be_silent =
        script.behaviour.endings.iter().any(|ending| !ending.signalled.contains(&wait.mark));
    can_be_silent
        && (hosts > wait.spec.count as usize
            || is_count_fixed && can_grow(stack, script)
            || !wait.outsiders.is_empty())
}

/// Whether other parameters could give the script more hosts.
fn can_grow(stack: &Stack, script: &Script) -> bool {
    script.runs.iter().any(|run| {
        let mut sizes = run.sized_by.iter();
        run.most_hosts as usize > run.hosts.len()
            || sizes.any(|&(index, key)| !stack.parameters_in(index, key).is_empty())
    })
}

/// The longest chain of sure pauses through `earlier`.
fn head_start(stack: &Stack, wait: &Wait, earlier: &[usize]) -> u32 {
    let pause = |index: usize| match stack.spec(index) {
        Some(Spec::Sleep(sleep)) => sleep.on_create,
        _ if stack.kind(index) == Kind::Wait => {
            let other = stack.waits.iter().filter(|it| it.index == index && it.index != wait.index);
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
