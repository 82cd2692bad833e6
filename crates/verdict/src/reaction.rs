//! What a stack did when one of its steps was made to go wrong.

use std::ops::RangeInclusive;

use ros_engine::{Phase, ScriptKind, View};
use ros_hosts::Rehearsal;
use ros_model::text::last_lines;
use ros_protocol::InvocationStatus;
use serde::Serialize;

/// A console may cut the rest of a reason.
const READ_CHARACTERS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reaction {
    /// The stack fails before its Timeout, and its reason names the step.
    Named,
    /// It fails in time. Only a Sync command's output names the step, and ROS may not show that.
    OutputOnly,
    /// It completes.
    Unnoticed,
    /// It fails in time, but does not name the step.
    Unnamed,
    /// It waits out a Timeout.
    Silent,
}

impl Reaction {
    /// With what the stack said. `lines` are those of the step in its script. `None` if the run did
    /// not come to the step, or to no end.
    pub fn of(stack: &View, program: &str, lines: RangeInclusive<usize>) -> Option<(Self, String)> {
        let hit = Vec::from_iter(stack.scripts().filter(|it| it.has_used(Rehearsal::MARK)));
        let reason = stack.reason();
        match stack.status().phase {
            _ if hit.is_empty() => return None,
            Phase::InProgress => return None,
            Phase::Complete => return Some((Self::Unnoticed, reason)),
            Phase::Failed => {}
        }
        let has_failed = |path| {
            let status = stack.resource(path).and_then(|it| it.status);
            status.is_some_and(|it| it.phase == Phase::Failed)
        };
        let commands = || stack.scripts().filter(|it| it.kind == ScriptKind::Command);
        let ended = |status| {
            commands()
                .find(|it| it.ended.is_some_and(|it| it.1 == status) && has_failed(it.resource))
        };
        let limit = stack.options().timeout_minutes.map(|it| u64::from(it) * 60_000);
        let is_past_its_limit =
            limit.is_some_and(|it| stack.status_since() >= stack.created() + it);
        if stack.waits().any(|it| it.has_timed_out)
            || ended(InvocationStatus::Timeout).is_some()
            || stack.resources().any(|it| it.has_stopped_waiting())
            || is_past_its_limit
        {
            return Some((Self::Silent, reason));
        }
        // All that a Sync command can say is in its output.
        let output = ended(InvocationStatus::Failed).map(|it| it.output()).unwrap_or_default();
        let said = [reason.as_str()].into_iter().chain(last_lines(&output, 1));
        let reaction = match said.clone().position(|text| names(text, program, &lines)) {
            Some(0) => Self::Named,
            Some(_) => Self::OutputOnly,
            None => Self::Unnamed,
        };
        Some((reaction, Vec::from_iter(said).join("\n")))
    }

    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn is_a_fault(self, is_strict: bool) -> bool {
        self > Self::Unnoticed || is_strict && self == Self::Unnoticed
    }
}

/// A text that gives lines must give the step's, since a script may call one program many times.
fn names(text: &str, program: &str, lines: &RangeInclusive<usize>) -> bool {
    let text = String::from_iter(text.chars().take(READ_CHARACTERS));
    let number = |rest: &str| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let cited = Vec::from_iter(text.split("line ").skip(1).filter_map(number));
    let mut words = text.split(|it: char| !it.is_alphanumeric() && !"._-+".contains(it));
    match cited.is_empty() {
        true => words.any(|word| word.trim_end_matches('.') == program),
        false => cited.iter().any(|line| lines.contains(line)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_named_by_its_line_or_else_by_its_program() {
        let named = |text| names(text, "yum", &(4..=5));
        assert!(named("exited 1; line 5: x") && named("cannot run /usr/bin/yum."));
        assert!(!named("line 45: yum exited 1") && !named("yum-utils failed"));
    }
}
