use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "always-fails",
    severity: Severity::Error,
    summary: "On every path, a Sync command exits with an error, or a script sends FAILURE before any success",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    const HELP: &str = "put it under the test for the failure that it reports, or remove it";
    let (behaviour, since) = (&script.behaviour, script.behaviour.since());
    // A number from a parameter may be one that we made up.
    let exit = behaviour.failing_exit().filter(|&at| script.text.is_literal(at));
    if let (Some(command), Some(at), true) =
        (stack.awaiter(script), exit, behaviour.always_exits_badly())
    {
        let message = format!("every path through {} ends with an error{since}", script.name);
        let effect = match script.builds_an_image() {
            true => format!("{command} fails"),
            false => format!("{command} is Sync, so it fails, and the stack with it"),
        };
        findings.add(stack.locate(script, at), [&message, &effect, HELP]);
        return;
    }
    // A script with no success in it is never-signalled's finding, or count-too-high's.
    let is_lost = |script: &Script, mark| {
        script.behaviour.may_signal(mark) && script.behaviour.fails_first(mark)
    };
    let Some(wait) = stack.starved_wait(script, is_lost) else { return };
    let sent = behaviour.failures.get(&wait.mark).copied();
    let Some(at) = sent.filter(|&at| is_written_out(stack, script, at)).or(exit) else {
        return;
    };
    let message =
        format!("{} sends {} a FAILURE before any success{since}", script.name, wait.name);
    let effect = format!("{} fails, and the stack with it", wait.name);
    findings.add(stack.locate(script, at), [&message, &effect, HELP]);
}

/// Whether the status at `at` cannot have come from a value that we made up.
fn is_written_out(stack: &Stack, script: &Script, at: usize) -> bool {
    let text = script.text.as_str().to_ascii_uppercase();
    !stack.is_guessed(script.owner, script.property)
        || script.text.is_literal(at)
        || text.match_indices("FAILURE").all(|(at, _)| script.text.is_literal(at))
}
