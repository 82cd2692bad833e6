//! One event, as it may be shown.

use ros_model::time::Millis;
use ros_model::{Kind, ResourcePath};

use super::mask::Text;
use super::{Masked, View};
use crate::types::{Event, Phase, ScriptId, Sender, Status, StatusChange, What};
use crate::wait::Received;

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
        /// It failed only because something else did.
        is_aborted: bool,
    },
    Signal {
        signal: SignalView<'a>,
        replaced: bool,
        sender: Option<SenderView<'a>>,
    },
    /// A handle turned a request away, which this script had sent.
    Refused(Masked<'a>, Option<ScriptId>),
    /// An update deleted this many of a handle's signals.
    Forgot(usize),
    /// What happened on a host, which ROS itself would not show.
    Host(Masked<'a>, Masked<'a>),
    Warning(Masked<'a>),
}

#[derive(Clone, Copy)]
pub struct SignalView<'a> {
    view: &'a View<'a>,
    signal: &'a Received,
    pub id: Masked<'a>,
    pub status: ros_signal::Status,
    pub reason: Masked<'a>,
    /// It came after the stack had failed.
    pub is_late: bool,
}

impl<'a> SignalView<'a> {
    pub(super) fn new(view: &'a View, signal: &'a Received) -> Self {
        let shown =
            |text, is_ours| view.masked(if is_ours { Text::Own(text) } else { Text::Quoted(text) });
        let number = signal.default_number();
        let (id, reason) = (
            shown(&signal.id, number == Some(&signal.id)),
            shown(&signal.reason, number.is_some()),
        );
        Self { view, signal, id, status: signal.status, reason, is_late: signal.is_late }
    }

    /// A string without its quotes, and nothing for null.
    pub fn data(&self) -> String {
        self.view.mask().result(self.signal.data_text().unwrap_or_default())
    }
}

/// The host that sent a signal, and how its script had fared until then.
#[derive(Clone, Copy)]
pub struct SenderView<'a> {
    /// Its name.
    pub host: Masked<'a>,
    pub script: Option<ScriptId>,
    pub failed: usize,
    pub stubbed: usize,
}

impl<'a> EventView<'a> {
    pub(super) fn new(view: &'a View, event: &'a Event) -> Self {
        let dialect = view.cx.environment.dialect;
        let what = match &event.what {
            What::Status(change) => {
                let StatusChange { status, reason, r#type, physical_id } = &**change;
                Happening::Status {
                    status: *status,
                    reason: view.masked(Text::Sentence(reason)),
                    r#type,
                    kind: dialect.types.kind(r#type),
                    physical_id,
                    is_aborted: status.phase == Phase::Failed
                        && reason.parts().any(|(part, _)| part == status.operation.aborted()),
                }
            }
            &What::Progress { status, received, count } => Happening::Status {
                status,
                reason: view.masked(Text::Progress(received, count)),
                r#type: dialect.wait_type,
                kind: Kind::Wait,
                physical_id: "",
                is_aborted: false,
            },
            What::Signal { signal, replaced, sender } => Happening::Signal {
                signal: SignalView::new(view, signal),
                replaced: *replaced,
                sender: sender.as_deref().map(|Sender { host, script, failed, stubbed }| {
                    SenderView {
                        host: view.host_name(host),
                        script: *script,
                        failed: *failed,
                        stubbed: *stubbed,
                    }
                }),
            },
            What::Refused { reason, script } => {
                Happening::Refused(view.masked(Text::Quoted(reason)), *script)
            }
            What::Forgot { signals, .. } => Happening::Forgot(*signals),
            What::Host { host, text } => {
                Happening::Host(view.host_name(host), view.masked(Text::Sentence(text)))
            }
            What::Warning { text } => Happening::Warning(view.masked(Text::Sentence(text))),
        };
        Self { at: event.at, resource: &event.resource, what }
    }
}
