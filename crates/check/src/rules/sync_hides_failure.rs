use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::guard::Guard;
use crate::script::Script;
use crate::shell::Status;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "sync-hides-failure",
    severity: Severity::Warning,
    summary: "A Sync command exits 0 whatever failed in it",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let behaviour = &script.behaviour;
    let Some(command) = stack.sync_runner(script) else { return };
    // A script that signals has its outcome there, and always-success looks at that.
    if behaviour.ignores_a_failure
        && !Guard::find(script.text.as_str()).is_some_and(|it| it.header.is_strict)
        && stack.waits_of(script).next().is_none()
        && behaviour.ends_only(|ending| ending.status == Status::Zero)
    {
        let message = format!("{} exits 0 whatever failed before its end", script.name);
        let effect = format!("{command} waits for it, but completes on a broken host too");
        let help = "use `ros-mock fix --strict` or `set -e`, or end with a check of the result";
        let end = script.text.as_str().trim_end();
        let last_line = end.len() - end.rsplit('\n').next().unwrap_or_default().trim_start().len();
        findings.add(stack.locate(script, last_line), [&message, &effect, help]);
    }
}
