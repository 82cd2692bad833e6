//! One event as one row of a log.

use console::Style;
use ros_signal::Status;

use ros_engine::{EventView, Happening, Operation, Phase, View};
use ros_model::text::{count, one_line};

/// Its name is its class on a page.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
    /// It was stopped, through no fault of its own.
    Faint,
}

pub(crate) struct Row {
    pub subject: String,
    /// A status such as CREATE_COMPLETE, or in lower case something that ROS would not show.
    pub label: String,
    /// Whole, and not yet fit for a terminal.
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    pub(crate) fn style(self) -> Style {
        match self {
            Self::Plain | Self::Faint => Style::new(),
            Self::Good => Style::new().green(),
            Self::Caution => Style::new().yellow(),
            Self::Bad => Style::new().red(),
        }
    }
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
        Happening::Status { status, reason, is_aborted, .. } => {
            let tone = match status.operation {
                _ if *is_aborted => Tone::Faint,
                Operation::Create | Operation::Update => status.phase.into(),
                Operation::Delete | Operation::CreateRollback | Operation::Rollback => Tone::Faint,
            };
            (status.to_string(), reason.to_string(), tone)
        }
        Happening::Signal { signal, replaced, sender } => {
            let from =
                sender.as_ref().map(|sender| format!(" from {}", sender.host)).unwrap_or_default();
            let remark = match (signal.is_late, replaced) {
                (true, _) => ", too late to count",
                (_, true) => ", which replaces an earlier signal with that id",
                _ => "",
            };
            let text = format!("id {:?}{from}{remark}: {}", signal.id.to_string(), signal.reason);
            let label =
                format!("{}signal {}", if signal.is_late { "late " } else { "" }, signal.status);
            (label, text, if remark.is_empty() { signal.status.into() } else { Tone::Caution })
        }
        Happening::Refused(reason, _) => {
            ("signal refused".into(), reason.to_string(), Tone::Caution)
        }
        Happening::Forgot(signals) => {
            ("update".into(), format!("deleted {}", count(*signals, "signal")), Tone::Plain)
        }
        Happening::Host(host, text) => ("host".into(), format!("{host}: {text}"), Tone::Plain),
        Happening::Warning(text) => ("warning".into(), text.to_string(), Tone::Caution),
    };
    let subject =
        if event.resource.is_empty() { stack.identity().name.as_str() } else { event.resource };
    Row { subject: one_line(subject, 100), label, text, tone }
}
