//! The condition and its handle against a model that keeps a plain list and recounts it.

use std::sync::Arc;

use proptest::prelude::*;
use ros_signal::{Signal, Status};
use serde_json::{Map, Value, json};

use super::{Condition, Signals};

#[derive(Debug, Clone)]
enum Stage {
    Start,
    Pass { millis: u64 },
    Send { status: Status, id: Option<u8>, data: Option<u8> },
}

fn step() -> impl Strategy<Value = Stage> {
    let status = prop_oneof![6 => Just(Status::Success), 2 => Just(Status::Warning), 1 => Just(Status::Failure)];
    let send = (status, prop::option::of(1..5u8), prop::option::of(any::<u8>()));
    prop_oneof![
        2 => Just(Stage::Start),
        3 => (0..4u64).prop_map(|halves| Stage::Pass { millis: halves * 500 }),
        5 => send.prop_map(|(status, id, data)| Stage::Send { status, id, data }),
    ]
}

struct Entry {
    id: String,
    status: Status,
    reason: String,
    data: Value,
}

#[derive(Default)]
struct Model {
    entries: Vec<Entry>,
    deadline: Option<u64>,
    /// `Some(None)` is complete.
    outcome: Option<Option<String>>,
}

impl Model {
    fn add(&mut self, status: Status, id: Option<u8>, data: Option<u8>) {
        let number = self.entries.len() + 1;
        let id = id.map_or(number, usize::from).to_string();
        let entry =
            Entry { id, status, reason: format!("Signal {number} received"), data: json!(data) };
        match self.entries.iter().position(|earlier| earlier.id == entry.id) {
            Some(index) => self.entries[index] = entry,
            None => self.entries.push(entry),
        }
    }

    fn part(&self, failed: bool) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| (entry.status == Status::Failure) == failed).collect()
    }

    fn joined(&self) -> String {
        let present = self.part(true).into_iter().filter(|entry| !entry.data.is_null());
        present.map(|entry| entry.data.to_string()).collect::<Vec<_>>().join("\n")
    }

    fn look(&mut self, count: usize, now: u64) {
        let (Some(deadline), None) = (self.deadline, &self.outcome) else { return };
        let (good, bad) = (self.part(false), self.part(true));
        let blame = |entries: &[&Entry]| {
            let reasons: Vec<_> = entries.iter().map(|entry| entry.reason.clone()).collect();
            let data = if self.joined().is_empty() { "" } else { ":" };
            format!(
                "WaitConditionFailure: resources.W: {}{data}{}",
                reasons.join(";"),
                self.joined()
            )
        };
        self.outcome = if now >= deadline {
            let received = good.len();
            Some(Some(format!("WaitConditionTimeout: resources.W: {received} of {count} received")))
        } else if !bad.is_empty() {
            Some(Some(blame(&bad)))
        } else if good.len() >= count {
            Some(good.iter().all(|entry| entry.status == Status::Warning).then(|| blame(&good)))
        } else {
            None
        };
    }
}

fn pairs(json: &str) -> Vec<(String, Value)> {
    serde_json::from_str::<Map<_, _>>(json).unwrap().into_iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn agrees_with_the_model(count in 1..5u32, timeout in 1..4u32, steps in prop::collection::vec(step(), 0..20)) {
        let (mut signals, mut condition) = (Signals::default(), None::<Condition>);
        let (mut model, mut now) = (Model::default(), 0);
        for step in steps {
            match step {
                Stage::Start => {
                    condition.get_or_insert(Condition::start(count, timeout, now));
                    model.deadline.get_or_insert(now + u64::from(timeout) * 1000);
                }
                Stage::Pass { millis } => now += millis,
                Stage::Send { status, id, data } => {
                    let signal = Signal { status, id: id.map(|id| id.to_string()), reason: None, data: json!(data) };
                    signals.store(Arc::new(signals.complete(super::Arrival::new(Default::default(), signal, None), false)));
                    model.add(status, id, data);
                }
            }
            model.look(count as usize, now);
            let outcome = condition.as_mut().and_then(|condition| {
                condition.observe(&signals, now)?;
                Some(condition.failure("W").map(|it| it.to_string()))
            });
            prop_assert_eq!(&outcome, &model.outcome);

            let gathered = signals.gather();
            for (json, failed) in [(&gathered.data, false), (&gathered.error_data, true)] {
                let expected: Vec<_> = model.part(failed).iter().map(|e| (e.id.clone(), e.data.clone())).collect();
                prop_assert_eq!(pairs(json), expected);
            }
            prop_assert_eq!(gathered.joined_error_data, model.joined());
            prop_assert_eq!(signals.counted(), model.part(false).len());
        }
    }
}
