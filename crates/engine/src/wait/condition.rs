//! The wait condition: a state machine over a handle's signals and the time.

use ros_signal::Status;
use serde::{Deserialize, Serialize};

use super::Signals;
use crate::sentence::Sentence;
use ros_model::time::{Millis, SECOND};

/// One wait, from the moment its clock starts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub count: u32,
    pub started: Millis,
    pub deadline: Millis,
    verdict: Option<Verdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Complete,
    Failure {
        text: Sentence,
        /// Format 1 lacks it.
        #[serde(default)]
        received: Option<usize>,
    },
    Timeout {
        received: usize,
    },
}

impl Condition {
    pub(crate) fn start(count: u32, timeout_seconds: u32, now: Millis) -> Self {
        let deadline = now + Millis::from(timeout_seconds) * SECOND;
        Self { count, started: now, deadline, verdict: None }
    }

    /// Looks at the handle's signals. The first verdict stands.
    ///
    /// Call it before a signal is stored as well as after, so that a late one is not counted.
    pub(crate) fn observe(&mut self, signals: &Signals, now: Millis) -> Option<&Verdict> {
        if self.verdict.is_none() {
            self.verdict = self.decide(signals, now);
        }
        self.verdict.as_ref()
    }

    pub(crate) fn timeout_seconds(&self) -> u64 {
        self.deadline.saturating_sub(self.started) / SECOND
    }

    pub(crate) fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// How many signals had counted when it failed.
    pub(crate) fn received_at_failure(&self) -> Option<usize> {
        match self.verdict.as_ref()? {
            Verdict::Complete => None,
            Verdict::Failure { received, .. } => *received,
            Verdict::Timeout { received } => Some(*received),
        }
    }

    /// The status reason of the condition called `name`, if it has failed.
    pub(crate) fn failure(&self, name: &str) -> Option<Sentence> {
        match self.verdict.as_ref()? {
            Verdict::Complete => None,
            Verdict::Failure { text, .. } => Some(
                Sentence::own(format!("WaitConditionFailure: resources.{name}: "))
                    .then(text.clone()),
            ),
            Verdict::Timeout { received } => Some(Sentence::own(format!(
                "WaitConditionTimeout: resources.{name}: {received} of {} received",
                self.count
            ))),
        }
    }

    fn decide(&self, signals: &Signals, now: Millis) -> Option<Verdict> {
        if now >= self.deadline {
            Some(Verdict::Timeout { received: signals.counted() })
        } else if signals.any_failure() {
            Some(failure(signals, Status::Failure))
        } else if signals.counted() < self.count as usize {
            None
        } else if signals.only_warnings() {
            Some(failure(signals, Status::Warning))
        } else {
            Some(Verdict::Complete)
        }
    }
}

fn failure(signals: &Signals, blamed: Status) -> Verdict {
    Verdict::Failure { text: signals.blame(blamed), received: Some(signals.counted()) }
}
