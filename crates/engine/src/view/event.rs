//! One event, as it may be shown.

use ros_model::time::Millis;
use ros_model::{Kind, ResourcePath};

use super::{Masked, View};
use crate::types::{Event, ScriptId, Sender, Status, What};

pub struct EventView<'a> {
    pub at: Millis,
    /// Empty for the stack itself.
    pub resource: &'a ResourcePath,
    pub what: Happening<'a>,
}

pub enum Happening<'a> {
    /// A row of the ROS console's event list.
    Status {
        status: Status,
        reason: Masked<'a>,
        r#type: &'a str,
        kind: Kind,
        physical_id: &'a str,
    },
    Signal {
        id: Masked<'a>,
        status: ros_signal::Status,
        reason: Masked<'a>,
        replaced: bool,
        sender: Option<SenderView<'a>>,
    },
    /// A handle turned a request away.
    Refused(Masked<'a>),
    /// An update deleted this many of a handle's signals.
    Forgot(usize),
    /// What happened on a host, which ROS itself would not show.
    Host(Masked<'a>, Masked<'a>),
    Warning(Masked<'a>),
}

/// The simulated host that sent a signal, and how its script had fared until then.
#[derive(Clone, Copy)]
pub struct SenderView<'a> {
    pub host: Masked<'a>,
    pub script: Option<ScriptId>,
    pub failed: usize,
    pub stubbed: usize,
}

impl<'a> EventView<'a> {
    pub(super) fn new(view: &'a View, event: &'a Event) -> Self {
        let what = match &event.what {
            What::Status { status, reason, r#type, physical_id } => {
                let kind = view.cx.environment.dialect.kind(r#type);
                Happening::Status {
                    status: *status,
                    reason: view.masked(reason),
                    r#type,
                    kind,
                    physical_id,
                }
            }
            What::Signal { signal, replaced, sender } => Happening::Signal {
                id: view.masked(&signal.id),
                status: signal.status,
                reason: view.masked(&signal.reason),
                replaced: *replaced,
                sender: sender.as_deref().map(|Sender { host, script, failed, stubbed }| {
                    SenderView {
                        host: view.masked(host),
                        script: *script,
                        failed: *failed,
                        stubbed: *stubbed,
                    }
                }),
            },
            What::Refused { reason } => Happening::Refused(view.masked(reason)),
            What::Forgot { signals, .. } => Happening::Forgot(*signals),
            What::Host { host, text } => Happening::Host(view.masked(host), view.masked(text)),
            What::Warning { text } => Happening::Warning(view.masked(text)),
        };
        Self { at: event.at, resource: &event.resource, what }
    }
}
