use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::marks::UNKNOWN;
use crate::script::Script;
use crate::shell::{Body, Form};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "unescaped-json",
    severity: Severity::Warning,
    summary: "A shell value is pasted into a signal's JSON without escaping",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for site in &script.behaviour.sites {
        let Form::Raw(Some(Body { text: body, .. })) = &site.form else { continue };
        if body.text.trim_start().starts_with('{') && body.text.contains(UNKNOWN) {
            let message = "a shell value is pasted into this JSON without escaping";
            let outcome =
                stack.wait_of(site).map(|wait| format!(": {}", wait.hangs())).unwrap_or_default();
            let effect =
                format!("a quote, backslash or line break in it gets the signal refused{outcome}");
            let help = "pass it as `ros-notify send --data \"$value\"`, or build the body with `jq -n --arg`";
            findings.add(stack.locate(script, site.at), [message, &effect, help]);
        }
    }
}
