use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "counted-twice",
    severity: Severity::Warning,
    summary: "A SUCCESS with no id is sent again after a lost answer",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for site in &script.behaviour.repeated_successes {
        let Some(wait) = stack.wait_of(site).filter(|wait| wait.spec.count > 1) else {
            continue;
        };
        let message = "this SUCCESS has no id, and is sent again even if it may have arrived";
        let effect = format!(
            "a host can count twice toward {}, which can then complete while another is at work or about to fail",
            wait.name
        );
        let help = "give it an id that is the host's own, or send it with `ros-notify send`";
        findings.add(stack.locate(script, site.at), [message, &effect, help]);
    }
}
