use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::{Broken, notes};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "syntax-error",
    severity: Severity::Error,
    summary: "Bash cannot parse a script",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let Some(Broken { code, fault, .. }) = script.behaviour.broken.as_deref() else { return };
    let effect = proved_effect(stack, script);
    findings.are_proofs = effect.is_some();
    let effect = effect.unwrap_or("the script ends there, with exit code 2".into());
    let severity =
        if surely_broken(stack, script).is_some() { Severity::Error } else { Severity::Warning };
    let message =
        format!("{} of {} has a syntax error: {}", script.property, script.name, fault.why);
    let help = "look here and above; `ros-mock render` prints the script, for `bash -n` to try";
    let location = stack.locate(script, code.origin(fault.at));
    findings.add_as(severity, location, [&message, &effect, help]);
}

fn proved_effect(stack: &Stack, script: &Script) -> Option<String> {
    let before = &surely_broken(stack, script)?.before;
    if let Some(command) = stack.awaiter(script).filter(|_| before.always_exits_badly()) {
        return Some(format!("the script ends there, so {command} fails, and the stack with it"));
    }
    let is_lost = |script: &Script, mark| {
        surely_broken(stack, script)
            .is_some_and(|it| !it.before.may_signal(mark) || it.before.fails_first(mark))
    };
    let wait = stack.starved_wait(script, is_lost)?;
    Some(match before.fails_first(wait.mark) {
        true => format!("the script ends there, and {} is sent a FAILURE", wait.name),
        false => format!("the script ends before it signals: {}", wait.hangs()),
    })
}

/// The script's fault, unless a value that we made up may be the cause of it.
fn surely_broken<'a>(stack: &Stack, script: &'a Script) -> Option<&'a Broken> {
    let broken = script.behaviour.broken.as_deref()?;
    if !stack.is_guessed(script.owner, script.property) {
        return Some(broken);
    }
    // An empty value leaves no trace in the text, but may be a command that is yet to be given.
    let read = stack.parameters_in(script.owner, script.property);
    let may_be_filled =
        stack.plan.parameters().iter().any(|it| it.value.is_null() && read.contains(&it.name));
    if may_be_filled && may_follow_a_gap(&broken.code.text[broken.fault.at..]) {
        return None;
    }
    let code = &broken.code;
    let written = |(at, c)| if script.text.is_literal(code.origin(at)) { c } else { 'x' };
    let bare: String = code.text.char_indices().map(written).collect();
    notes(&bare).error.is_some_and(|it| it.is_certain).then_some(broken)
}

/// Where a command or a word is missing, the error shows at the operator or the keyword beside it.
fn may_follow_a_gap(rest: &str) -> bool {
    let keywords = ["then", "elif", "else", "fi", "do", "}", ")", "]]", "\n"];
    rest.starts_with([';', '&', '|', '<', '>']) || keywords.iter().any(|it| rest.starts_with(it))
}
