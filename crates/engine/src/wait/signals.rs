//! The signals that one handle holds.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexSet;
use ros_model::Gathered;
use ros_signal::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arrival::{Arrival, OVERHEAD};
use crate::sentence::Sentence;

/// How many signals a handle takes in its life, replaced ones included.
pub(crate) const MAX_SIGNALS: usize = 1_000_000;
/// How many bytes of ids, reasons and data it takes.
pub(crate) const MAX_BYTES: usize = 64 << 20;

/// A signal with its defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Received {
    pub id: Box<str>,
    pub status: Status,
    pub reason: Box<str>,
    /// JSON text, which takes a fraction of the memory of a parsed value.
    pub data: Box<str>,
    /// It came after the stack had failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_late: bool,
}

impl Received {
    /// The number that we gave it, if its reason is the default one.
    pub(crate) fn default_number(&self) -> Option<&str> {
        let number = self.reason.strip_prefix("Signal ")?.strip_suffix(" received")?;
        number.parse::<u32>().is_ok().then_some(number)
    }

    fn reason(&self) -> Sentence {
        match self.default_number() {
            Some(_) => Sentence::own(&*self.reason),
            None => Sentence::quoting(&*self.reason),
        }
    }

    fn length(&self) -> usize {
        self.id.len() + self.reason.len() + self.data.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        OVERHEAD + self.length()
    }

    /// The data for people to read: a string without its quotes, and nothing for null.
    pub(crate) fn data_text(&self) -> Option<String> {
        match serde_json::from_str(&self.data) {
            Ok(Value::Null) => None,
            Ok(Value::String(text)) => Some(text),
            _ => Some(self.data.to_string()),
        }
    }
}

/// Which signals outlive a stack update.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Keep {
    None,
    IdsUpTo(u32),
}

/// Equal to any other with its id.
#[derive(Debug)]
struct ById(Arc<Received>);

impl PartialEq for ById {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for ById {}

impl Hash for ById {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.id.hash(hasher);
    }
}

/// Signals by id, in order of arrival. The tallies keep a verdict's cost constant.
#[derive(Debug, Default)]
pub(crate) struct Signals {
    by_id: IndexSet<ById>,
    failures: usize,
    warnings: usize,
    taken: usize,
    /// Since the last update, how many have taken the place of one with the same id.
    pub(crate) replaced: usize,
    bytes: usize,
}

impl Signals {
    pub(crate) fn is_full(&self) -> bool {
        self.taken >= MAX_SIGNALS || self.bytes >= MAX_BYTES
    }

    /// Fills in a signal's defaults.
    pub(crate) fn complete(&self, signal: Arrival, is_late: bool) -> Received {
        let number = self.by_id.len() + 1;
        Received {
            id: signal.id.unwrap_or_else(|| number.to_string()).into(),
            status: signal.status,
            reason: signal.reason.unwrap_or_else(|| format!("Signal {number} received")).into(),
            data: signal.data,
            is_late,
        }
    }

    /// Those of all the signals that it has taken.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Stores a signal, and says whether it replaced one with the same id.
    pub(crate) fn store(&mut self, signal: Arc<Received>) -> bool {
        self.taken += 1;
        self.bytes += signal.length();
        self.failures += usize::from(signal.status == Status::Failure);
        self.warnings += usize::from(signal.status == Status::Warning);
        let Some(ById(earlier)) = self.by_id.replace(ById(signal)) else { return false };
        self.replaced += 1;
        self.failures -= usize::from(earlier.status == Status::Failure);
        self.warnings -= usize::from(earlier.status == Status::Warning);
        true
    }

    /// Forgets the signals that an update deletes, and says how many they were.
    pub(crate) fn retain(&mut self, keep: Keep) -> usize {
        let before = self.by_id.len();
        self.replaced = 0;
        self.by_id.retain(|ById(signal)| match keep {
            Keep::None => false,
            Keep::IdsUpTo(last) => signal.id.parse::<i128>().is_ok_and(|id| id <= i128::from(last)),
        });
        self.failures = self.with(Status::Failure).count();
        self.warnings = self.with(Status::Warning).count();
        before - self.by_id.len()
    }

    pub(crate) fn non_integer_id(&self) -> Option<&str> {
        self.all().map(|signal| &*signal.id).find(|id| id.parse::<i128>().is_err())
    }

    /// The signals that count toward Count: all but the FAILUREs.
    pub(crate) fn counted(&self) -> usize {
        self.by_id.len() - self.failures
    }

    pub(crate) fn any_failure(&self) -> bool {
        self.failures > 0
    }

    pub(crate) fn only_warnings(&self) -> bool {
        self.warnings == self.by_id.len()
    }

    /// The reasons of the signals with this status, and then any JoinedErrorData.
    pub(crate) fn blame(&self, status: Status) -> Sentence {
        let join = |all: Sentence, next| all.then(Sentence::own(";")).then(next);
        let reasons = self.with(status).map(Received::reason).reduce(join).unwrap_or_default();
        match self.joined_error_data() {
            data if data.is_empty() => reasons,
            data => reasons.then(Sentence::own(":")).then(Sentence::quoting(data)),
        }
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &Received> + Clone {
        self.all().filter(move |signal| signal.status == status)
    }

    pub(crate) fn gather(&self) -> Gathered {
        Gathered {
            data: object(self.all().filter(|signal| signal.status != Status::Failure)),
            error_data: object(self.with(Status::Failure)),
            joined_error_data: self.joined_error_data(),
        }
    }

    fn joined_error_data(&self) -> String {
        self.with(Status::Failure).filter_map(Received::data_text).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &Received> + Clone {
        self.by_id.iter().map(|ById(signal)| &**signal)
    }
}

/// One line, spaced as Python writes it, since scripts cut it with `awk` as well as `jq`.
fn object<'a>(signals: impl Iterator<Item = &'a Received> + Clone) -> String {
    // It can be as large as all the signals together, so it is not left to grow by doubling.
    let length: usize =
        signals.clone().map(|it| it.id.len() + it.data.len() + r#""": , "#.len()).sum();
    let mut text = String::with_capacity(length + 2) + "{";
    for (index, signal) in signals.enumerate() {
        let comma = if index > 0 { ", " } else { "" };
        text.extend([comma, &Value::from(&*signal.id).to_string(), ": ", &signal.data]);
    }
    text + "}"
}

#[cfg(test)]
mod tests {
    use ros_signal::Signal;

    use super::*;

    fn arrival(body: &str) -> Arrival {
        Arrival::new(Default::default(), Signal::parse(body.as_bytes()).unwrap(), None)
    }

    fn holding(bodies: &[&str]) -> Signals {
        let mut signals = Signals::default();
        for body in bodies {
            signals.store(Arc::new(signals.complete(arrival(body), false)));
        }
        signals
    }

    #[test]
    fn attributes_split_failures_from_the_rest() {
        let signals = holding(&[
            r#"{"data": "a\nb"}"#,
            r#"{"status": "FAILURE", "data": "no disk"}"#,
            r#"{"status": "FAILURE"}"#,
            r#"{"status": "FAILURE", "id": "x\"", "data": [1]}"#,
            "",
        ]);
        let expected = Gathered {
            data: r#"{"1": "a\nb", "5": null}"#.into(),
            error_data: r#"{"2": "no disk", "3": null, "x\"": [1]}"#.into(),
            joined_error_data: "no disk\n[1]".into(),
        };
        assert_eq!(signals.gather(), expected);
    }

    #[test]
    fn an_update_keeps_ids_up_to_the_handles_count() {
        let mut signals = holding(&["", "", r#"{"status": "FAILURE"}"#]);
        assert_eq!(signals.retain(Keep::IdsUpTo(2)), 1);
        assert_eq!((signals.counted(), signals.any_failure()), (2, false));
        assert_eq!(signals.retain(Keep::None), 2);
    }

    #[test]
    fn a_full_handle_refuses() {
        let large = format!(r#"{{"id": "same", "data": "{}"}}"#, "x".repeat(1_000_000));
        let mut signals = Signals::default();
        let stored = Arc::new(signals.complete(arrival(&large), false));
        for _ in 0..68 {
            signals.store(stored.clone());
        }
        assert!(signals.is_full());
    }
}
