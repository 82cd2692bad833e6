use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Misuse;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "bad-option",
    severity: Severity::Error,
    summary: "ros-notify or ros-agent is given an option or a value that it refuses",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for Misuse { word, why, help } in &script.behaviour.misuses {
        // A parameter's value may be one that we made up.
        if !(0..word.text.len()).all(|offset| script.text.is_literal(word.origin(offset))) {
            continue;
        }
        let mut effect = String::from("it exits 2, and runs and sends nothing");
        if let Some(wait) = stack.waits_of(script).next() {
            effect += &format!("; if no other signal comes, {}", wait.hangs());
        }
        findings.add(stack.locate(script, word.origin(0)), [why, &effect, help]);
    }
}
