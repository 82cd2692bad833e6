use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::{Encoding, Script};
use crate::shell::{Flaw, Start, Unread};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "not-a-script",
    severity: Severity::Error,
    summary: "User data or a command cannot start",
    test: Test::Script(check),
};

const MAX_QUOTED: usize = 60;
/// `#!` and `#cloud`.
const BASE64_STARTS: [&str; 2] = ["IyE", "I2Nsb3Vk"];

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    let Some(Problem { is_proved, at, why, help }) = problem(stack, script) else { return };
    let never_runs = |script: &Script, _| problem(stack, script).is_some_and(|it| it.is_proved);
    let starved = stack.starved_wait(script, never_runs);
    findings.are_proofs = starved.is_some();
    let is_certain = is_proved
        || match script.behaviour.unread {
            Some((_, Unread::MapInRuncmd { .. } | Unread::NotYaml)) => {
                !stack.is_guessed(script.owner, script.property)
            }
            _ => false,
        };
    let (severity, effect) = match (starved, stack.waits_of(script).next()) {
        (Some(wait), _) => (Severity::Error, format!("the script never runs: {}", wait.hangs())),
        _ if is_certain => (Severity::Error, "the host does not run it".into()),
        (_, Some(wait)) => (Severity::Warning, format!("if it cannot run, {}", wait.hangs())),
        _ => (Severity::Warning, "the host may not run all of it".into()),
    };
    let message = format!("{} of {} {why}", script.property, script.name);
    findings.add_as(severity, stack.locate(script, at), [&message, &effect, help]);
}

struct Problem {
    /// Whether the script surely does not run.
    is_proved: bool,
    at: usize,
    why: String,
    help: &'static str,
}

fn problem(stack: &Stack, script: &Script) -> Option<Problem> {
    if script.encoding == Encoding::LeftEncoded && stack.ros().is_none() {
        let (why, help) =
            ("is encoded twice, and the cloud decodes it once".into(), "remove one base64encode()");
        return Some(Problem { is_proved: true, at: 0, why, help });
    }
    // ROS's documentation asks for plain text, but its schemas for Base64, so it may take both.
    if script.encoding == Encoding::LeftEncoded {
        let why = "is Base64, but may be taken as plain text".into();
        return Some(Problem { is_proved: false, at: 0, why, help: "remove Fn::Base64Encode" });
    }
    let Start::Broken(flaw) = script.start else {
        let (at, unread) = script.behaviour.unread?;
        let (is_proved, why, help) = explain(unread);
        return Some(Problem { is_proved, at, why: why.into(), help });
    };
    let line = first_line(script);
    let is_base64 =
        flaw == Flaw::NoFirstLine && BASE64_STARTS.iter().any(|it| line.starts_with(it));
    let (why, help) = match flaw {
        _ if is_base64 => ("is Base64, but may be taken as plain text".into(), "write it out"),
        Flaw::NoFirstLine => (
            format!("is not a script: it starts with {line:?}"),
            "start it with #!/bin/bash, or remove it",
        ),
        Flaw::Indented => {
            ("has white space before its #!".into(), "make #! its first two characters")
        }
        Flaw::CarriageReturn => ("has Windows line ends".into(), "end its lines with \\n alone"),
        Flaw::Interpreter | Flaw::Argument => (
            format!("has a broken first line: {line:?}"),
            "keep the first line to a shell and one word of flags, and end it with a line break",
        ),
    };
    // A parameter may hold the whole script, and we have only a stand-in for it.
    script.text.is_literal(0).then_some(Problem { is_proved: !is_base64, at: 0, why, help })
}

/// Whether the script surely does not run, what is wrong with it, and how to fix that.
fn explain(unread: Unread) -> (bool, &'static str, &'static str) {
    const IN_A_BLOCK: &str = "write the entry as a block: `- |`, and the command on the next line";
    match unread {
        Unread::NotShell => (
            false,
            "is in a form that our shell parser cannot read",
            "try it with `bash -n`; no other rule has looked into this script",
        ),
        Unread::TooComplex => (
            false,
            "is too long or nests too deep to be followed",
            "simplify it, or allow this rule; no other rule has looked into this script",
        ),
        Unread::NotYaml => (
            false,
            "is a #cloud-config that does not parse as YAML",
            "look for a `: ` or a quote in this line, and write such an entry as a block, with `- |`",
        ),
        Unread::CurlCliInYaml => (
            true,
            "is not YAML once the CurlCli, with its quotes and colons, is put in",
            IN_A_BLOCK,
        ),
        Unread::MapInRuncmd { loses_signals } => (
            loses_signals,
            "has a runcmd entry that YAML reads as a map, for the `: ` in it",
            IN_A_BLOCK,
        ),
    }
}

/// Without what parameters put in it, which may be secret.
fn first_line(script: &Script) -> String {
    let line = script.text.as_str().lines().next().unwrap_or_default();
    let written = line.char_indices().take_while(|&(at, _)| script.text.is_literal(at));
    written.take(MAX_QUOTED).map(|(_, c)| c).collect()
}
