use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Last;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "last-line-is-a-test",
    severity: Severity::Warning,
    summary: "A script whose exit code counts ends with `TEST && COMMAND`",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for last in stack.deciding_commands(script) {
        if let Last::Test(at) = last {
            let texts = [
                "the script ends with this test, so it exits 1 where the test is false",
                "the stack then fails, though no command has",
                "write it as `if TEST; then COMMAND; fi`",
            ];
            findings.add(stack.locate(script, at), texts);
        }
    }
}
