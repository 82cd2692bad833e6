use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::shell::Id;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "count-too-high",
    severity: Severity::Error,
    summary: "Count is above the number of signals that can arrive",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in stack.waits.iter().filter(|wait| !stack.is_guessed(wait.index, "Count")) {
        let (count, most) = (wait.spec.count, stack.most_signals(wait, |_| true));
        if most == 0 || most >= count {
            continue;
        }
        let signals = if most == 1 { "signal" } else { "signals" };
        let message =
            format!("{} has Count {count}, but at most {most} {signals} can arrive", wait.name);
        let shares_id = stack.sites(wait).any(|(script, site)| {
            matches!(site.id, Id::Fixed(_)) && script.runs.iter().any(|run| run.most_hosts > 1)
        });
        let help = match shares_id {
            true => {
                "signals with the same id count once: give each host its own id, or none".into()
            }
            false => format!("set Count to {most}, or to the expression that sizes the group"),
        };
        findings.add(stack.locate_property(wait.index, "Count"), [&message, &wait.hangs(), &help]);
    }
}
