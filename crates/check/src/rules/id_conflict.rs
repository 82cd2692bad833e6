use ros_model::Spec;
use ros_model::spec::Handle;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::shell::Id;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "id-conflict",
    severity: Severity::Error,
    summary: "A handle with Count is sent ids that are not integers",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in &stack.waits {
        // In the mode Increment an update deletes every signal, whatever its id.
        let Some(Spec::Handle(Handle { increment: false, count: Some(_) })) =
            stack.spec(wait.handle)
        else {
            continue;
        };
        let handle = stack.name(wait.handle);
        for (script, site) in stack.sites(wait) {
            let (what, help) = match &site.id {
                Id::Generated => ("a generated id", "add --no-id, or remove the handle's Count"),
                Id::Fixed(id) if id.parse::<u64>().is_err() => (
                    "an id that is not an integer",
                    "send an integer id or none, or remove the handle's Count",
                ),
                _ => continue,
            };
            let message = format!("this signal has {what}, but {handle} has a Count");
            let effect = "the stack is created, but an update of the handle fails on that id";
            findings.add(stack.locate(script, site.at), [&message, effect, help]);
        }
    }
}
