use ros_template::inspect::Functions;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "fixed-count",
    severity: Severity::Note,
    summary: "Count does not follow a group size that is a parameter",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in &stack.waits {
        if stack.property(wait.index, "Count").is_some_and(|count| count.call().is_some()) {
            continue;
        }
        let runs = stack
            .sites(wait)
            .filter(|(_, site)| site.may_succeed)
            .flat_map(|(script, _)| &script.runs);
        let sizes = runs.flat_map(|run| &run.sized_by);
        let parameters = sizes.flat_map(|&(group, key)| stack.parameters_in(group, key));
        if let Some(parameter) = parameters.min() {
            let message = format!(
                "{} has a fixed Count, but {parameter} sets how many hosts signal",
                wait.name
            );
            let effect = "with more hosts the wait ends early, and with fewer it times out";
            let help = format!("compute Count from {parameter}");
            findings.add(stack.locate_property(wait.index, "Count"), [&message, effect, &help]);
        }
    }
}
