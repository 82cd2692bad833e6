use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "handle-leak",
    severity: Severity::Warning,
    summary: "`set -x` prints a handle's URL",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    if let Some(&at) = script.behaviour.traces.first() {
        let message = "`set -x` is on, so this line prints the handle's signed URL";
        let effect = "whoever reads the script's output can complete or fail the wait";
        findings.add(stack.locate(script, at), [message, effect, "put `set +x` before it"]);
    }
}
