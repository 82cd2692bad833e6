use ros_model::{Kind, Spec};
use ros_template::Plan;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::{Stack, seconds};

pub(super) const RULE: Rule = Rule {
    name: "stack-timeout",
    severity: Severity::Warning,
    summary: "A Timeout lies beyond that of the whole stack",
    test: Test::Ros(check),
};

fn check(stack: &Stack, _: &Plan, findings: &mut Findings) {
    let Some(limit) = stack.nesting.time_limit else { return };
    let mut report = |index, key, timeout: u32| {
        if timeout <= limit || stack.is_guessed(index, key) || stack.is_refused(index, key) {
            return;
        }
        let (name, minutes) = (stack.name(index), timeout.div_ceil(60));
        let (source, help) = match stack.nesting.level {
            0 => ("by default", format!("create the stack with TimeoutInMinutes above {minutes}")),
            _ => {
                ("by its TimeoutMins", format!("give the nested stack TimeoutMins above {minutes}"))
            }
        };
        let texts = [
            &format!(
                "{name} may take {}, but the stack has {} {source}",
                seconds(timeout),
                seconds(limit)
            ),
            "in a slow run the stack times out first, and names no resource as the cause",
            &format!("lower {key}, or {help} and allow this rule"),
        ];
        findings.add(stack.locate_property(index, key), texts);
    };
    for index in 0..stack.specs.len() {
        match stack.spec(index) {
            Some(Spec::WaitCondition(wait)) => report(index, "Timeout", wait.timeout),
            Some(Spec::RunCommand(command, invocation)) if invocation.sync => {
                report(index, "Timeout", command.timeout);
            }
            Some(Spec::Invocation(invocation)) if invocation.sync => {
                let mut runs = stack.scripts.iter().flat_map(|script| &script.runs);
                let timeout = runs.find(|run| run.starter == index).and_then(|run| run.timeout);
                report(index, "Timeout", timeout.or(invocation.timeout).unwrap_or(0));
            }
            _ if stack.kind(index) == Kind::Stack
                && stack.property(index, "TimeoutMins").is_some() =>
            {
                report(index, "TimeoutMins", stack.time_limit_of(index).unwrap_or(0));
            }
            _ => {}
        }
    }
}
