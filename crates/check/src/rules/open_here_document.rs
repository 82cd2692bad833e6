use ros_shell::programs::program_among;
use ros_shell::{HereDocument, Notes};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::marks::Mark;
use crate::script::Script;
use crate::shell::{Traced, line_before, notes};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "open-here-document",
    severity: Severity::Error,
    summary: "A here-document runs past the line meant to end it; an error where it takes the signal",
    test: Test::Script(check),
};

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for (code, overrun) in overruns(script) {
        let wait = stack.starved_wait(script, swallows_signal).filter(|_| overrun.is_open);
        let (severity, effect) = match wait {
            Some(wait) => (Severity::Error, format!("the signal is never run: {}", wait.hangs())),
            None => (Severity::Warning, "the commands in it are taken as text, and not run".into()),
        };
        let message = match overrun.is_open {
            true => "this here-document is never closed, and takes the rest of the script",
            false => "this here-document runs past the line that seems to end it",
        };
        let help = match overrun.false_end {
            Some(at) => {
                let (_, position) = stack.locate(script, code.origin(at));
                format!("remove the white space around its delimiter on line {}", position.line)
            }
            None => "end it with a line that holds its delimiter and nothing else".into(),
        };
        let location = stack.locate(script, code.origin(overrun.at));
        findings.add_as(severity, location, [message, &effect, &help]);
    }
}

/// The here-documents that do not end where they seem to.
fn overruns(script: &Script) -> impl Iterator<Item = (&Traced, HereDocument)> {
    let all = script.behaviour.code.iter().filter(|code| code.text.contains("<<"));
    all.flat_map(|code| {
        let Notes { error, here_documents, .. } = notes(&code.text);
        let is_read = move |it: &HereDocument| {
            error.as_ref().is_none_or(|error| error.is_certain && it.is_open || it.at < error.at)
        };
        let overruns = here_documents.into_iter().filter(|it| it.is_open || it.false_end.is_some());
        overruns.filter(is_read).map(move |it| (code, it))
    })
}

/// Whether all uses of a handle are in text that `cat` or `tee` writes, past the line meant to end it.
fn swallows_signal(script: &Script, mark: usize) -> bool {
    overruns(script).any(|(code, HereDocument { at, false_end, is_open, .. })| {
        let line =
            code.text[at - line_before(&code.text, at).len()..].lines().next().unwrap_or_default();
        let words = Vec::from_iter(
            line.split([' ', '\t', '<', '>']).filter(|it| !it.is_empty()).map(str::as_bytes),
        );
        let is_written = program_among(&words)
            .is_some_and(|at| matches!(words[at], b"cat" | b"tee"))
            && !line.contains(['|', ';', '&', '(']);
        let mut uses = Mark::Handle.find(script.text.as_str()).filter(|&(_, it)| it == mark);
        let is_past = |end| uses.all(|(at, _)| at > code.origin(end));
        is_open && is_written && false_end.is_some_and(is_past)
    })
}
