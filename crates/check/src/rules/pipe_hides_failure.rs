use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::guard::MUST;
use crate::script::Script;
use crate::shell::Last;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "pipe-hides-failure",
    severity: Severity::Warning,
    summary: "A script acts on a pipeline's exit code, which is that of `tee` or its like",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let last = stack.deciding_commands(script).filter_map(|last| match last {
        Last::Pipe(at) => Some(at),
        Last::Test(_) => None,
    });
    let is_cured = |at: usize| script.text.as_str().get(..at).is_some_and(|it| it.ends_with(MUST));
    let all = script.behaviour.heeded_pipes.iter().copied().chain(last);
    // One `set -o pipefail` fixes them all.
    if let Some(at) = all.filter(|&at| !is_cured(at)).min() {
        let texts = [
            "if this command fails, the pipeline still succeeds",
            "a pipeline has the exit code of its last command, so the failure goes unseen",
            "put `set -o pipefail` before it, or run the script under `ros-notify run --strict`",
        ];
        findings.add(stack.locate(script, at), texts);
    }
}
