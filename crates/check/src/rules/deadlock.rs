use ros_template::Plan;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::{Stack, Wait};

pub(super) const RULE: Rule = Rule {
    name: "deadlock",
    severity: Severity::Error,
    summary: "What would signal a wait condition cannot go on until that condition, or the script itself, has ended",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    check_units(stack, findings);
    if let Some(cycle) = stack.ros().and_then(Plan::cycle) {
        let names: Vec<_> = cycle.iter().map(|resource| resource.name.as_str()).collect();
        let message = format!("resources depend on each other: {}", names.join(" -> "));
        let texts = [&message, super::REFUSED, "remove one of these dependencies"];
        return findings.add((names[0], cycle[0].position), texts);
    }
    // Every wait is taken to be stuck until the resources that can start are enough for it.
    let mut stuck: Vec<&Wait> = stack.waits.iter().collect();
    let starts =
        |stuck: &[&Wait], index| !stuck.iter().any(|wait| stack.follows(index, wait.index));
    loop {
        let started: Vec<_> = (0..stack.specs.len()).map(|index| starts(&stuck, index)).collect();
        let before = stuck.len();
        // Too few signals in all is another rule's finding.
        stuck.retain(|wait| {
            let needed = stack.least_count(wait).min(stack.most_signals(wait, |_| true));
            !started[wait.index] || stack.most_signals(wait, |index| started[index]) < needed
        });
        if stuck.len() == before {
            break;
        }
    }
    for wait in stuck.iter().filter(|wait| starts(&stuck, wait.index)) {
        let starters = stack.holders(wait).flat_map(Script::starters);
        let mut signallers = starters.chain(wait.outside_resources.clone());
        let Some(signaller) = signallers.find(|&index| !starts(&stuck, index)) else { continue };
        let mut blockers =
            [wait].into_iter().chain(&stuck).filter(|other| stack.follows(signaller, other.index));
        let Some(blocker) = blockers.next() else { continue };
        let (owner, at) = last_link(stack, signaller, blocker.index);
        let (name, held) = (stack.name(signaller), &blocker.name);
        let message = match blocker.index == wait.index {
            true => {
                format!("{name} would signal {held}, but cannot start until {held} is complete")
            }
            false => format!(
                "{name} would signal {}, but waits for {held}, which is stuck too",
                wait.name
            ),
        };
        let help = format!("do not make {} depend on {held}", stack.name(owner));
        findings.add((stack.name(owner), stack.position(at)), [&message, &wait.hangs(), &help]);
    }
}

/// User data that waits for a unit which waits for user data.
fn check_units(stack: &Stack, findings: &mut Findings) {
    let is_lost = |script: &Script, mark| {
        script.is_user_data
            && !script.behaviour.stuck_starts.is_empty()
            && !script.behaviour.unbounded.contains(&mark)
            && script.behaviour.successes(mark).all(|site| site.is_stuck)
    };
    for script in stack.scripts.iter().filter(|script| script.is_user_data) {
        let Some(start) = script.behaviour.stuck_starts.first() else { continue };
        let (severity, effect) = match stack.starved_wait(script, is_lost) {
            Some(wait) => (Severity::Error, format!("the command never returns: {}", wait.hangs())),
            None => {
                (Severity::Warning, "the command never returns, nor does the unit start".into())
            }
        };
        let message = format!(
            "user data waits for {} to start, which waits for user data to end",
            start.unit
        );
        let help = "pass `--no-block` to systemctl, or do not order the unit after cloud-init";
        let location = stack.locate(script, start.at);
        findings.add_as(severity, location, [&message, &effect, help]);
    }
}

/// The resource on the way from `from` that names `wait` itself, and where it does.
fn last_link(stack: &Stack, from: usize, wait: usize) -> (usize, usize) {
    let on_the_way = (0..stack.specs.len()).filter(|&index| stack.follows(from, index));
    let link = |index| {
        let plan = stack.ros()?;
        let mut uses = plan.uses(stack.name(index)).iter();
        let used = uses.find(|used| plan.used(used).iter().any(|name| name == stack.name(wait)))?;
        Some((index, used.at))
    };
    [from].into_iter().chain(on_the_way).find_map(link).unwrap_or((from, 0))
}
