use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Cause;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "never-returns",
    severity: Severity::Error,
    summary: "A command runs until it is killed; an error where the stack waits for what follows",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for ending in &script.behaviour.endings {
        let Cause::Blocks(at) = ending.cause else { continue };
        let (endless, is_conditional) = script.behaviour.endless[&at];
        let waits = || stack.waits_of(script);
        let wait = waits().find(|it| !ending.signalled.contains(&it.mark)).map(|it| it.hangs());
        let command =
            stack.awaiter(script).map(|it| format!("{it} times out, and the stack fails"));
        let (severity, effect) = match command.or(wait) {
            Some(effect) if endless.is_certain && !is_conditional => (Severity::Error, effect),
            Some(effect) => (Severity::Warning, effect),
            // Once it has signalled, a script may well stay on as the service.
            None if waits().next().is_some() || !endless.is_certain => continue,
            None => {
                (Severity::Warning, "the script never ends, and nothing after this runs".into())
            }
        };
        let message = if endless.is_certain {
            "this command never returns"
        } else {
            "this command returns only when its container ends"
        };
        findings.add_as(severity, stack.locate(script, at), [message, &effect, endless.help]);
    }
}
