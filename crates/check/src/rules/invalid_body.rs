use ros_signal::{BodyError, Signal, Status};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::marks::{JSON_SAFE, UNKNOWN};
use crate::script::Script;
use crate::shell::{Body, Form, StrayBody, Traced};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "invalid-body",
    severity: Severity::Error,
    summary: "A signal's body is not sent, is not JSON, or has an unknown key or status",
    test: Test::Script(check),
};

/// What a part that we do not know might be: a value, a status, a key, more members or a whole body.
const FILLS: [&str; 6] = ["0", "SUCCESS", "data", "", "\"data\":0", "{}"];
const MAX_GAPS: u32 = 4;

fn check(stack: &Stack, script: &Script, findings: &mut Findings) {
    for stray in &script.behaviour.stray_bodies {
        report_stray(stack, script, stray, findings);
    }
    for site in &script.behaviour.sites {
        let Form::Raw(Some(Body { text: body, is_joined })) = &site.form else { continue };
        let Some(error) = fault(script, body) else { continue };
        let effect = match stack.wait_of(site) {
            Some(wait) => {
                format!("the signal is refused, and if no other comes, {}", wait.hangs())
            }
            None => "the signal is refused".into(),
        };
        let help = match error {
            _ if *is_joined => "curl joins the bodies of several -d with `&`: write one object",
            _ if !body.text.contains(['{', '}']) => {
                "a body is a JSON object: to send plain text, use `ros-notify send --data TEXT`"
            }
            BodyError::Json(_) if !body.text.contains('"') => {
                "the shell removes these quotes: put the whole body in single quotes"
            }
            BodyError::Json(_) if !body.text.contains('}') => {
                "the body ends early: the shell splits a value at its blanks unless it is in double quotes"
            }
            _ => {
                "write a body such as '{\"status\": \"SUCCESS\"}', or let `ros-notify send` write it"
            }
        };
        findings.add(stack.locate(script, body.origin(0)), [&error.to_string(), &effect, help]);
    }
}

fn report_stray(stack: &Stack, script: &Script, stray: &StrayBody, findings: &mut Findings) {
    let says_only_success =
        Signal::parse(stray.body.text.as_bytes()) == Ok(Signal::new(Status::Success));
    let (severity, effect) = match (stray.is_refused, says_only_success) {
        (true, _) => (Severity::Error, "ros-notify refuses the argument, and sends nothing"),
        (false, true) => {
            (Severity::Warning, "curl posts no body, then fails on this as a second URL")
        }
        (false, false) => {
            (Severity::Error, "curl posts no body, which counts as SUCCESS whatever this one says")
        }
    };
    let texts = ["this body has no -d before it", effect, "put -d before it"];
    findings.add_as(severity, stack.locate(script, stray.body.origin(0)), texts);
}

/// Why the body is refused, if it is whatever the shell and the parameters put in it.
fn fault(script: &Script, body: &Traced) -> Option<BodyError> {
    let mut parts = vec![String::new()];
    let mut in_gap = false;
    for (offset, c) in body.text.char_indices() {
        let is_gap =
            [UNKNOWN, JSON_SAFE].contains(&c) || !script.text.is_literal(body.origin(offset));
        if is_gap && !in_gap {
            parts.push(String::new());
        } else if !is_gap {
            parts.last_mut()?.push(c);
        }
        in_gap = is_gap;
    }
    let gaps = u32::try_from(parts.len() - 1).ok().filter(|&gaps| gaps <= MAX_GAPS)?;
    // A value that was set on a branch may be the rest of the body.
    let is_open =
        |part: Option<&String>| gaps > 0 && part.is_some_and(|part| part.trim().is_empty());
    if is_open(parts.first()) || (is_open(parts.last()) && !body.text.trim_end().ends_with('}')) {
        return None;
    }
    let errors = (0..FILLS.len().pow(gaps)).map(|choice| {
        let fill = |gap: u32| FILLS[choice / FILLS.len().pow(gap) % FILLS.len()];
        let filled: String =
            (0..).zip(&parts[1..]).flat_map(|(gap, part)| [fill(gap), part]).collect();
        Signal::parse(format!("{}{filled}", parts[0]).as_bytes()).err()
    });
    errors.collect::<Option<Vec<_>>>()?.into_iter().next()
}
