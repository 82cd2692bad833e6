use std::collections::HashSet;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "count-too-low",
    severity: Severity::Warning,
    summary: "More hosts signal than Count waits for",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in stack.waits.iter().filter(|wait| !stack.is_guessed(wait.index, "Count")) {
        let signals = |script: &&Script| script.behaviour.successes(wait.mark).next().is_some();
        let runs = stack.scripts.iter().filter(signals).flat_map(|script| &script.runs);
        let runs = runs.filter(|run| !stack.follows(run.starter, wait.index));
        let hosts = runs.flat_map(|run| &run.hosts).collect::<HashSet<_>>().len();
        let count = wait.spec.count;
        if hosts > count as usize {
            let message = format!("{} has Count {count}, but {hosts} hosts signal it", wait.name);
            let effect = "the stack goes on while some hosts are still at work, and their failures are not seen";
            let help = format!("set Count to {hosts}, or to the expression that sizes the group");
            findings.add(stack.locate_property(wait.index, "Count"), [&message, effect, &help]);
        }
    }
}
