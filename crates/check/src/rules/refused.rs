//! The rules for commands that the real program would refuse. `ros_shell::refusals` knows which those are.

use ros_shell::refusals::Fault;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::shell::Refused;
use crate::stack::Stack;

pub(super) const NEEDS_INPUT: Rule = Rule {
    name: "needs-input",
    severity: Severity::Error,
    summary: "A command asks a question or needs a terminal, and a script has neither",
    test: Test::Stack(|stack, findings| check(Fault::NeedsInput, stack, findings)),
};

pub(super) const MISSING_PROGRAM: Rule = Rule {
    name: "missing-program",
    severity: Severity::Error,
    summary: "A script calls a program that its image lacks, and that nothing installs",
    test: Test::Stack(|stack, findings| check(Fault::MissingProgram, stack, findings)),
};

pub(super) const BAD_UNIT: Rule = Rule {
    name: "bad-unit",
    severity: Severity::Error,
    summary: "A script starts a systemd unit that does not exist, or that cannot run",
    test: Test::Stack(|stack, findings| check(Fault::Unit, stack, findings)),
};

pub(super) const BAD_COMPOSE_FILE: Rule = Rule {
    name: "bad-compose-file",
    severity: Severity::Error,
    summary: "Docker Compose cannot find or read the file that a script has written",
    test: Test::Stack(|stack, findings| check(Fault::ComposeFile, stack, findings)),
};

pub(super) const BAD_COMMAND: Rule = Rule {
    name: "bad-command",
    severity: Severity::Error,
    summary: "A subcommand is misspelt, or a file, a user or a daemon that it needs is not there yet",
    test: Test::Stack(|stack, findings| check(Fault::Command, stack, findings)),
};

pub(super) const LOST_BACKSLASH: Rule = Rule {
    name: "lost-backslash",
    severity: Severity::Warning,
    summary: "A line starts with an option, since the line above it does not end in a backslash",
    test: Test::Stack(|stack, findings| check(Fault::LostBackslash, stack, findings)),
};

fn check(fault: Fault, stack: &Stack, findings: &mut Findings) {
    for script in &stack.scripts {
        let all = script.behaviour.refused.iter().filter(|it| it.refusal.fault == fault);
        for Refused { at, refusal, is_conditional } in all {
            let effect = match (fault, refusal.code) {
                (Fault::LostBackslash, _) => "the command above runs without these options. A signal with no body is a SUCCESS".into(),
                _ if refusal.may_be_in_the_image => "the command fails, unless the real image has it, as one that Compute Nest builds may".into(),
                (_, 0) => "the command succeeds, and the service then dies".into(),
                (_, code) if *is_conditional => format!("if the script comes here, the command exits {code} with its work undone"),
                (_, code) => format!("the command exits {code} with its work undone"),
            };
            let severity = if *is_conditional || refusal.may_be_in_the_image {
                Severity::Warning
            } else {
                findings.severity
            };
            findings.add_as(
                severity,
                stack.locate(script, *at),
                [&crate::marks::shown(&refusal.why), &effect, &crate::marks::shown(&refusal.help)],
            );
        }
    }
}
