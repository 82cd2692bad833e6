use ros_shell::Quoting;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::secrets;
use crate::shell::notes;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "unquoted-password",
    severity: Severity::Warning,
    summary: "A NoEcho value is pasted where the shell changes characters that it may hold",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for secret in secrets::pasted_into(stack, script) {
        // One finding is enough for each script, since one variable fixes all its uses.
        let first = script.behaviour.code.iter().find_map(|code| {
            let reading = notes(&code.text);
            secret.places(script, code).find_map(|at| {
                let (special, place) = special(reading.quoting(at))?;
                let allowed = special.chars().find(|&c| secret.may_hold(c))?;
                Some((code.origin(at), allowed, place))
            })
        });
        let Some((at, allowed, place)) = first else { continue };
        let texts = [
            &format!("{} is pasted {place}, and may hold `{allowed}`", secret.name),
            "the shell then changes the value, or runs a part of it, or cannot parse the script",
            "paste it once in single quotes, as in pw='${Name}', and use \"$pw\"; or narrow its AllowedPattern",
        ];
        findings.add(stack.locate(script, at), texts);
    }
}

/// The characters that the shell acts on in such a place, and the place in words.
fn special(quoting: Quoting) -> Option<(&'static str, &'static str)> {
    match quoting {
        Quoting::Bare => Some(("$(&;|<>)'\"\\`", "with no quotes")),
        Quoting::Double => Some(("$\"`\\", "in double quotes")),
        Quoting::Document => Some(("$`\\", "into a here-document that the shell expands")),
        Quoting::Literal => None,
    }
}
