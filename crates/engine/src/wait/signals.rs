//! The signals that one handle holds.

use std::sync::Arc;

use indexmap::IndexMap;
use ros_model::Gathered;
use ros_signal::{Signal, Status};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many signals a handle takes in its life, replaced ones included.
const MAX_SIGNALS: usize = 1_000_000;
/// How many bytes of ids, reasons and data it takes.
const MAX_BYTES: usize = 64 << 20;

/// A signal with its defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Received {
    pub id: String,
    pub status: Status,
    pub reason: String,
    /// JSON text, which takes a fraction of the memory of a parsed value.
    pub data: String,
}

impl Received {
    /// The data for people to read: a string without its quotes, and nothing for null.
    pub(crate) fn data_text(&self) -> Option<String> {
        match serde_json::from_str(&self.data) {
            Ok(Value::Null) => None,
            Ok(Value::String(text)) => Some(text),
            _ => Some(self.data.clone()),
        }
    }
}

/// Which signals outlive a stack update.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Keep {
    None,
    IdsUpTo(u32),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a handle takes at most {MAX_SIGNALS} signals and {} MiB", MAX_BYTES >> 20)]
pub(crate) struct Full;

/// Signals by id, in order of arrival. The tallies keep a verdict's cost constant.
#[derive(Debug, Default)]
pub(crate) struct Signals {
    by_id: IndexMap<String, Arc<Received>>,
    failures: usize,
    warnings: usize,
    taken: usize,
    bytes: usize,
}

impl Signals {
    /// Fills in a signal's defaults, unless the handle is full.
    pub(crate) fn admit(&self, signal: Signal) -> Result<Received, Full> {
        if self.taken >= MAX_SIGNALS || self.bytes >= MAX_BYTES {
            return Err(Full);
        }
        let number = self.by_id.len() + 1;
        Ok(Received {
            id: signal.id.unwrap_or_else(|| number.to_string()),
            status: signal.status,
            reason: signal.reason.unwrap_or_else(|| format!("Signal {number} received")),
            data: signal.data.to_string(),
        })
    }

    /// Stores a signal, and says whether it replaced one with the same id.
    pub(crate) fn store(&mut self, signal: Arc<Received>) -> bool {
        self.taken += 1;
        self.bytes += signal.id.len() + signal.reason.len() + signal.data.len();
        self.failures += usize::from(signal.status == Status::Failure);
        self.warnings += usize::from(signal.status == Status::Warning);
        let Some(earlier) = self.by_id.insert(signal.id.clone(), signal) else { return false };
        self.failures -= usize::from(earlier.status == Status::Failure);
        self.warnings -= usize::from(earlier.status == Status::Warning);
        true
    }

    /// Forgets the signals that an update deletes, and says how many they were.
    pub(crate) fn retain(&mut self, keep: Keep) -> usize {
        let before = self.by_id.len();
        self.by_id.retain(|id, _| match keep {
            Keep::None => false,
            Keep::IdsUpTo(last) => id.parse::<i128>().is_ok_and(|id| id <= i128::from(last)),
        });
        self.failures = self.with(Status::Failure).count();
        self.warnings = self.with(Status::Warning).count();
        before - self.by_id.len()
    }

    pub(crate) fn non_integer_id(&self) -> Option<&str> {
        self.by_id.keys().map(String::as_str).find(|id| id.parse::<i128>().is_err())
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

    pub(crate) fn with(&self, status: Status) -> impl Iterator<Item = &Received> {
        self.all().filter(move |signal| signal.status == status)
    }

    pub(crate) fn gather(&self) -> Gathered {
        Gathered {
            data: object(self.all().filter(|signal| signal.status != Status::Failure)),
            error_data: object(self.with(Status::Failure)),
            joined_error_data: self.joined_error_data(),
        }
    }

    pub(crate) fn joined_error_data(&self) -> String {
        self.with(Status::Failure).filter_map(Received::data_text).collect::<Vec<_>>().join("\n")
    }

    fn all(&self) -> impl Iterator<Item = &Received> {
        self.by_id.values().map(Arc::as_ref)
    }
}

/// One line, spaced as Python writes it, since scripts cut it with `awk` as well as `jq`.
fn object<'a>(signals: impl Iterator<Item = &'a Received>) -> String {
    let entry = |signal: &Received| format!("{}: {}", Value::from(&*signal.id), signal.data);
    format!("{{{}}}", signals.map(entry).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(bodies: &[&str]) -> Signals {
        let mut signals = Signals::default();
        for body in bodies {
            let signal = signals.admit(Signal::parse(body.as_bytes()).unwrap()).unwrap();
            signals.store(Arc::new(signal));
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
        let signal = Signal::parse(large.as_bytes()).unwrap();
        let mut signals = Signals::default();
        let stored = Arc::new(signals.admit(signal.clone()).unwrap());
        for _ in 0..68 {
            signals.store(stored.clone());
        }
        assert_eq!(signals.admit(signal), Err(Full));
    }
}
