use ros_template::Plan;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::{Stack, Wait};
use ros_model::Kind;

pub(super) const RULE: Rule = Rule {
    name: "depends-on-handle",
    severity: Severity::Warning,
    summary: "DependsOn names the handle, where the wait condition is meant",
    test: Test::Ros(check),
};

fn check(stack: &Stack, plan: &Plan, findings: &mut Findings) {
    for index in (0..stack.specs.len())
        .filter(|&index| ![Kind::Wait, Kind::Handle].contains(&stack.kind(index)))
    {
        let name = stack.name(index);
        for used in plan.uses(name).iter().filter(|used| used.depends_on) {
            let named = plan.used(used);
            let mut waits =
                stack.waits.iter().filter(|wait| named.contains(&wait.spec.handle)).peekable();
            if let Some(&wait) = waits.peek()
                && !waits.any(|wait| is_redundant(stack, index, wait))
            {
                let message =
                    format!("{name} depends on the handle {}, which exists at once", used.resource);
                let effect = format!("{name} is created without waiting for the signal");
                let help = format!("depend on the wait condition {} instead", wait.name);
                findings.add((name, stack.position(used.at)), [&message, &effect, &help]);
            }
        }
    }
}

/// Whether the resource waits for the signal anyway, or could not: the signal needs it.
fn is_redundant(stack: &Stack, index: usize, wait: &Wait) -> bool {
    let signallers = stack.holders(wait).flat_map(|it| it.starters().chain([it.owner]));
    let mut needing = signallers.chain(wait.outside_resources.clone()).chain([wait.index]);
    stack.follows(index, wait.index)
        || needing.any(|other| other == index || stack.follows(other, index))
}
