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
    /// The script has called curl with the handle.
    Curled(CurlCall),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CurlCall {
    pub(crate) status: Status,
    pub(crate) id: Option<String>,
    /// Two tries at one signal have the same.
    pub(crate) gist: String,
    /// The script could see that by the exit code.
    pub(crate) has_failed: bool,
    pub(crate) result: CurlResult,
}

/// Each text says what happened to curl, as in `got HTTP 503`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum CurlResult {
    Arrived,
    /// It may have arrived, and a second one would count twice.
    Unsure(String),
    /// The body, where we know it, can be sent again with no harm.
    Lost(String, Option<Body>),
}

/// A signal that a script has sent by other means than ros-notify, such as curl.
pub enum OwnSignal {
    /// This command has sent one, or may have.
    Sent(String),
    /// The same for a command that calls curl, of which we may have heard more.
    SentByCurl(String),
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
    /// The latest call of curl for each signal, until the script has ended.
    #[serde(skip)]
    curl_calls: Vec<CurlCall>,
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

    /// Call it once the script has ended, with the signals that its text was found to send.
    pub fn add(&mut self, signals: &[OwnSignal]) {
        let calls = std::mem::take(&mut self.curl_calls);
        let mut has_another_client = false;
        for signal in signals {
            match signal {
                OwnSignal::SentByCurl(_) if !calls.is_empty() => {}
                OwnSignal::Sent(command) | OwnSignal::SentByCurl(command) => {
                    tracing::info!(
                        "{command} has the handle, so the script is taken to send its own signal"
                    );
                    has_another_client = true;
                    self.note(News::Signalling);
                }
                OwnSignal::Lost(why) => self.note(News::Rejected(why.clone())),
            }
        }
        for CurlCall { status, result, .. } in calls {
            match result {
                // The other client may have been the script's second try.
                CurlResult::Lost(_, Some(body))
                    if status == Status::Failure || !has_another_client =>
                {
                    self.note(News::Signalling);
                    self.note(News::HandedOver(body));
                }
                CurlResult::Lost(how, _) => {
                    let why = format!("its own signal was not delivered: curl {how}");
                    self.note(News::Rejected(why));
                }
                CurlResult::Unsure(how) => tracing::warn!(
                    "the script's curl {how}. Its signal is not sent again, because it may have \
                     arrived, and with no id it would count twice"
                ),
                CurlResult::Arrived => {}
            }
        }
    }

    fn note_curl(&mut self, call: CurlCall) {
        // A script that tries again by itself must not be counted twice.
        self.forget_curl_calls(|earlier| {
            let is_a_second_try = earlier.has_failed || earlier.gist == call.gist;
            earlier.id == call.id && earlier.status == call.status && is_a_second_try
                || call.status == Status::Failure && earlier.status != Status::Failure
        });
        if !matches!(call.result, CurlResult::Lost(..)) {
            self.signals = self.signals.saturating_add(1);
            self.delivered_failure |= call.status == Status::Failure;
        }
        self.curl_calls.push(call);
    }

    fn forget_curl_calls(&mut self, is_replaced: impl Fn(&CurlCall) -> bool) {
        for call in self.curl_calls.extract_if(.., |it| is_replaced(it)) {
            if let CurlResult::Lost(how, _) = call.result {
                tracing::warn!("the script's curl {how}; its next signal is taken to replace that");
            }
        }
    }

    pub(crate) fn note(&mut self, news: News) {
        match news {
            News::Signalling => {
                self.signals = self.signals.saturating_add(1);
                self.forget_curl_calls(|it| it.status != Status::Failure);
            }
            News::Sending(_) => {}
            News::Curled(call) => self.note_curl(call),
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
