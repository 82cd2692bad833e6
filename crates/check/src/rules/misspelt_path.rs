use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::CertainFailure;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "misspelt-path",
    severity: Severity::Error,
    summary: "A script makes a folder, and enters it under a misspelt name",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for failure in &script.behaviour.certain_failures {
        let CertainFailure::Misspelt { at, typed, made } = failure else { continue };
        let message =
            format!("{} enters {typed}, but the folder that it made is {made}", script.name);
        let effect = "the script stops there, or goes on in the wrong folder";
        let help = "spell the two alike";
        findings.add(stack.locate(script, *at), [&message, effect, help]);
    }
}
