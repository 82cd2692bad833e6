use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "counted-twice",
    severity: Severity::Warning,
    summary: "A script under `ros-notify run` keeps its own curl line, so both send a SUCCESS",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for script in &stack.scripts {
        for site in &script.behaviour.unseen_successes {
            let Some(wait) = stack.wait_of(site) else { continue };
            // A Count that needs every signal has allowed for both.
            if stack.most_signals(wait, |_| true) <= wait.spec.count {
                continue;
            }
            let message = "`ros-notify run` cannot see this curl's SUCCESS, and adds its own";
            let effect = format!(
                "each host counts twice toward {}, which can then complete while another is at work or about to fail",
                wait.name
            );
            let help =
                "put `ros-notify` in place of the curl command, or give `run` --only-failure";
            findings.add(&script.name, stack.locate(script, site.at), [message, &effect, help]);
        }
    }
}
