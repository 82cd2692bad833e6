use ros_model::Spec;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "unused-command",
    severity: Severity::Warning,
    summary: "A stack makes servers and a command, and nothing runs the command",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    // Without servers, the command itself may be what the stack is for.
    if !stack.all_specs().any(|(_, it)| matches!(it, Spec::Instances(_))) {
        return;
    }
    for script in stack.scripts.iter().filter(|it| !it.is_user_data && it.runs.is_empty()) {
        let texts = [
            &format!("{} never runs, since nothing invokes it", script.name),
            "the stack completes without its work",
            "add an invocation that names it and its servers",
        ];
        findings.add((&script.name, stack.plan.resources()[script.owner].position), texts);
    }
}
