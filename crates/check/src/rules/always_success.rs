use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Cause;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "always-success",
    severity: Severity::Note,
    summary: "A script sends SUCCESS whatever failed before",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let behaviour = &script.behaviour;
    let Some(site) = behaviour.sites.iter().rfind(|site| site.handle.is_some()) else {
        return;
    };
    let can_fail = behaviour.sites.iter().any(|site| site.may_fail);
    // A script that can stop short does not report success whatever happens.
    let can_stop = behaviour.endings.iter().any(|ending| {
        matches!(ending.cause, Cause::ErrExit(_))
            || site.handle.is_some_and(|h| !ending.signalled.contains(&h))
    });
    if !can_fail && !can_stop && !script.shell_guard().is_some_and(|it| it.header.is_strict) {
        let message = "SUCCESS is sent whatever failed before it";
        let effect = "a broken host leaves the stack CREATE_COMPLETE";
        let help =
            "guard it with `ros-mock fix --strict`, or run it under `ros-notify run --strict`";
        findings.add(stack.locate(script, site.at), [message, effect, help]);
    }
}
