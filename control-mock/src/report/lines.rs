//! One event as one row of a log.

use ros_signal::Status;

use super::Mask;
use crate::stack::{Event, Phase, Stack, What};
use crate::text::{count, one_line};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
}

pub(super) struct Row {
    pub subject: String,
    /// A status such as CREATE_COMPLETE, or in lower case something that ROS would not show.
    pub label: String,
    pub text: String,
    pub tone: Tone,
}

impl From<Phase> for Tone {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::InProgress => Self::Plain,
            Phase::Complete => Self::Good,
            Phase::Failed => Self::Bad,
        }
    }
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Success => Self::Good,
            Status::Warning => Self::Caution,
            Status::Failure => Self::Bad,
        }
    }
}

pub(super) fn row(stack: &Stack, mask: &Mask, event: &Event) -> Row {
    let (label, text, tone) = match &event.what {
        What::Status { status, reason, .. } => {
            (status.to_string(), reason.clone(), status.phase.into())
        }
        What::Signal { signal, replaced, sender } => {
            let from =
                sender.as_ref().map(|sender| format!(" from {}", sender.host)).unwrap_or_default();
            let again =
                if *replaced { ", which replaces an earlier signal with that id" } else { "" };
            let text = format!("id {:?}{from}{again}: {}", signal.id, signal.reason);
            (
                format!("signal {}", signal.status),
                text,
                if *replaced { Tone::Caution } else { signal.status.into() },
            )
        }
        What::Refused { reason } => ("signal refused".into(), reason.clone(), Tone::Bad),
        What::Forgot { signals, .. } => {
            ("update".into(), format!("deleted {}", count(*signals, "signal")), Tone::Plain)
        }
        What::Host { host, text } => ("host".into(), format!("{host}: {text}"), Tone::Plain),
        What::Warning { text } => ("warning".into(), text.clone(), Tone::Caution),
    };
    let subject = if event.resource.is_empty() { &stack.identity.name } else { &event.resource };
    Row { subject: one_line(subject, 100), label, text: one_line(&mask.log(&text), 400), tone }
}
