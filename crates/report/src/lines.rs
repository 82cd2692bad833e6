//! One event as one row of a log.

use ros_signal::Status;

use ros_engine::{EventView, Happening, Phase, View};
use ros_model::text::{count, one_line};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
}

pub(crate) struct Row {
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

pub(crate) fn row(stack: &View, event: &EventView) -> Row {
    let (label, text, tone) = match &event.what {
        Happening::Status { status, reason, .. } => {
            (status.to_string(), reason.to_string(), status.phase.into())
        }
        Happening::Signal { id, status, reason, replaced, sender } => {
            let from =
                sender.as_ref().map(|sender| format!(" from {}", sender.host)).unwrap_or_default();
            let again =
                if *replaced { ", which replaces an earlier signal with that id" } else { "" };
            let text = format!("id {:?}{from}{again}: {reason}", id.to_string());
            (
                format!("signal {status}"),
                text,
                if *replaced { Tone::Caution } else { (*status).into() },
            )
        }
        Happening::Refused(reason) => ("signal refused".into(), reason.to_string(), Tone::Bad),
        Happening::Forgot(signals) => {
            ("update".into(), format!("deleted {}", count(*signals, "signal")), Tone::Plain)
        }
        Happening::Host(host, text) => ("host".into(), format!("{host}: {text}"), Tone::Plain),
        Happening::Warning(text) => ("warning".into(), text.to_string(), Tone::Caution),
    };
    let subject =
        if event.resource.is_empty() { stack.identity().name.as_str() } else { event.resource };
    Row { subject: one_line(subject, 100), label, text: one_line(&text, 400), tone }
}
