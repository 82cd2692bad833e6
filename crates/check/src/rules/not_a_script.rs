use ros_template::Spec;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::{Encoding, Script};
use crate::shell::{Flaw, Start, Unread};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "not-a-script",
    severity: Severity::Error,
    summary: "User data or a command cannot start; an error where it is meant to signal",
    test: Test::Stack(check),
};

const MAX_QUOTED: usize = 60;

fn check(stack: &Stack, findings: &mut Findings) {
    for script in &stack.scripts {
        let subject = format!("{} of {}", script.property, script.name);
        let wait = stack.waits_of(script).next();
        let mut report = |is_proved: bool, at, message: &str, help: &str| {
            let (severity, effect) = match (wait, is_proved) {
                (Some(wait), true) => {
                    (Severity::Error, format!("the script never runs: {}", wait.hangs()))
                }
                (Some(wait), false) => {
                    (Severity::Warning, format!("if it cannot run, {}", wait.hangs()))
                }
                (None, true) => (Severity::Warning, "the host does not run it".into()),
                (None, false) => (Severity::Warning, "the host may not run all of it".into()),
            };
            findings.add_as(
                severity,
                &script.name,
                stack.locate(script, at),
                [message, &effect, help],
            );
        };
        if script.encoding == Encoding::LeftEncoded {
            // One outdated page of the documentation asks for Base64 in a scaling configuration.
            let is_scaled = matches!(stack.spec(script.owner), Some(Spec::ScalingConfiguration(_)));
            report(
                !is_scaled,
                0,
                &format!("{subject} is Base64, but is taken as plain text"),
                "remove Fn::Base64Encode",
            );
        } else if let Start::Broken(flaw) = script.start {
            let line = first_line(script);
            let (why, help) = match flaw {
                Flaw::NoFirstLine => (
                    format!("is not a script: it starts with {line:?}"),
                    "start it with #!/bin/bash, or remove it",
                ),
                Flaw::Indented => {
                    ("has white space before its #!".into(), "make #! its first two characters")
                }
                Flaw::CarriageReturn => {
                    ("has Windows line ends".into(), "end its lines with \\n alone")
                }
                Flaw::Interpreter | Flaw::Argument => (
                    format!("has a broken first line: {line:?}"),
                    "keep the first line to a shell and one word of flags, and end it with a line break",
                ),
            };
            // A parameter may hold the whole script, and we have only a stand-in for it.
            if script.text.is_literal(0) {
                report(true, 0, &format!("{subject} {why}"), help);
            }
        } else if let Some((at, unread)) = script.behaviour.unread {
            let (is_proved, why, help) = explain(unread);
            report(is_proved, at, &format!("{subject} {why}"), help);
        }
    }
}

/// Whether the script surely does not run, what is wrong with it, and how to mend that.
fn explain(unread: Unread) -> (bool, &'static str, &'static str) {
    const IN_A_BLOCK: &str = "write the entry as a block: `- |`, and the command on the next line";
    match unread {
        Unread::NotShell => (
            false,
            "does not parse as a shell script",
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
            "try it with `cloud-init schema -c`; no other rule has looked into it",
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
