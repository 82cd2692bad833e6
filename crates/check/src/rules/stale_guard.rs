use super::{Rule, Test};
use crate::deadline::Deadline;
use crate::facts::{self, ScriptFacts};
use crate::finding::{Findings, Severity};
use crate::guard::{Guard, VERSION};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "stale-guard",
    severity: Severity::Warning,
    summary: "A guard is old or edited, or its deadline does not fit",
    test: Test::Script(check),
};

const RENEW: &str = "run `ros-mock fix --write`";

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let text = script.text.as_str();
    let found = match Guard::find(text) {
        Some(it) => problem(&it, &facts::of(stack, script, false)).zip(Some(it.span.start)),
        None => Guard::remains(text).map(|it| ((it, "restore the guard from version control"), 0)),
    };
    if let Some(((message, help), at)) = found {
        let effect = "it may fail a script that works, or not name one that hangs";
        findings.add(stack.locate(script, at), [&message, effect, help]);
    }
}

fn problem(guard: &Guard, script: &ScriptFacts) -> Option<(String, &'static str)> {
    if guard.version < VERSION {
        return Some((
            format!("the guard is of version {}, and not {VERSION}", guard.version),
            RENEW,
        ));
    }
    if !guard.is_intact {
        return Some(("the guard has been edited".into(), RENEW));
    }
    let seconds = guard.header.deadline?;
    let limits = Deadline::limits(script.told_wait(), script.command.as_ref().map(|it| it.timeout));
    let first = limits
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .into_iter()
        .flatten()
        .min_by_key(|it| it.seconds);
    if let Some(Deadline { seconds: wanted, before: Some((timeout, owner)) }) = first
        && (seconds >= timeout || seconds < wanted && !guard.header.is_deadline_chosen)
    {
        let message =
            format!("the guard's deadline of {seconds} s does not fit the {timeout} s of {owner}");
        return Some((message, "run `ros-mock fix --write --deadline auto`"));
    }
    Deadline::misfits(seconds, script).into_iter().next()
}
