use std::collections::HashSet;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Given;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "not-installed",
    severity: Severity::Warning,
    summary: "ros-notify or ros-agent is called, but never fetched",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for script in stack.scripts.iter().filter(|_| !stack.preinstalled) {
        // With no handle it is a placeholder left in, which has a rule of its own.
        let Some(call) = script.behaviour.calls.iter().find(|call| call.handle == Given::Yes)
        else {
            continue;
        };
        if stack.scripts.iter().any(|other| other.behaviour.fetches && shares_a_host(script, other))
        {
            continue;
        }
        let message =
            format!("{} is called but never fetched, and no stock image holds it", call.program);
        let effect = match stack.waits_of(script).next() {
            Some(wait) => format!("the command is not found: {}", wait.hangs()),
            None => "the command is not found".into(),
        };
        let help = "download it first; if the image holds it, say so with --preinstalled";
        findings.add(stack.locate(script, call.at), [&message, &effect, help]);
    }
}

fn shares_a_host(a: &Script, b: &Script) -> bool {
    let hosts: HashSet<_> = a.hosts().collect();
    a.owner == b.owner || b.hosts().any(|host| hosts.contains(host))
}
