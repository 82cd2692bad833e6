//! What a script has told its supervisor about its own signals.

use ros_signal::{Body, Status};
use serde::{Deserialize, Serialize};

/// One message.
#[derive(Serialize, Deserialize)]
pub(crate) enum News {
    /// The sender is about to signal.
    Signalling,
    /// This process is sending the signal that it announced.
    Sending(u32),
    /// The signal that it announced has arrived, and was a FAILURE.
    Failed,
    /// The signal that it announced did not get through, and is now the supervisor's to send.
    HandedOver(Body),
    /// The signal that it announced will never arrive, for this reason.
    Withdrawn(String),
    /// It announced nothing, and has sent nothing, for this reason.
    Rejected(String),
}

/// A signal that a script has sent by other means than ros-notify, such as curl.
pub enum OwnSignal {
    /// This command has sent one, or may have.
    Sent(String),
    /// It cannot have arrived, for this reason.
    Lost(String),
}

/// What a script has done about the handle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The signals that it has sent, or set out to send.
    signals: u32,
    /// Those of them that it could not deliver, and left to us.
    pub undelivered: Vec<Body>,
    /// Why the first of its calls that came to nothing did so.
    failed_call: Option<String>,
    #[serde(default)]
    delivered_failure: bool,
}

impl Claims {
    pub fn signalled(&self) -> bool {
        self.signals > 0
    }

    /// Whether one of the script's own signals is a FAILURE.
    pub fn include_a_failure(&self) -> bool {
        self.delivered_failure || self.undelivered.iter().any(|body| body.status == Status::Failure)
    }

    /// Why the script's calls came to nothing, if it made some and all of them did.
    pub(crate) fn failure(&self) -> Option<&str> {
        self.failed_call.as_deref().filter(|_| !self.signalled())
    }

    pub fn add(&mut self, signals: &[OwnSignal]) {
        for signal in signals {
            self.note(match signal {
                OwnSignal::Sent(command) => {
                    tracing::info!(
                        "{command} has the handle, so the script is taken to send its own signal"
                    );
                    News::Signalling
                }
                OwnSignal::Lost(why) => News::Rejected(why.clone()),
            });
        }
    }

    pub(crate) fn note(&mut self, news: News) {
        match news {
            News::Signalling => self.signals = self.signals.saturating_add(1),
            News::Sending(_) => {}
            News::Failed => self.delivered_failure = true,
            News::HandedOver(body) => self.undelivered.push(body),
            News::Withdrawn(why) => {
                self.signals = self.signals.saturating_sub(1);
                self.failed_call.get_or_insert(why);
            }
            News::Rejected(why) => _ = self.failed_call.get_or_insert(why),
        }
    }
}
