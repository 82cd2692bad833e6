//! A stack that is stored and taken up again.

use proptest::prelude::*;
use ros_engine::{Input, Options, RestoreError, Stack};
use serde_json::{Value, json};

use crate::driver::{Driver, cluster, complete_cluster, environment};

/// Its record and its events.
fn stored(driver: &Driver) -> Value {
    let snapshot = driver.stack.snapshot(0, 0);
    let parse = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let events = Vec::from_iter(snapshot.events().map(|it| parse(it.unwrap())));
    json!([parse(snapshot.record().unwrap().unwrap()), events])
}

/// One whose two hosts are running their user data, and which has one signal.
fn under_way() -> Value {
    let mut driver = Driver::create(&cluster(2, "install"), Options::default());
    driver.signal(json!({"data": "a"}));
    stored(&driver)
}

fn restore(stored: &Value) -> Result<Stack, RestoreError> {
    let events = stored[1].as_array().unwrap().iter().map(Value::to_string);
    Stack::restore(&stored[0].to_string(), events, Vec::new(), environment(), 1)
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(map) => map.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

#[test]
fn a_complete_stack_comes_back_whole() {
    let mut driver = complete_cluster(2);
    let hosts = driver.output();
    driver.stack = restore(&stored(&driver)).unwrap();
    assert_eq!((driver.status(), driver.output()), ("CREATE_COMPLETE".into(), hosts));
    assert_eq!(driver.stack.view().waits().next().unwrap().received, 2);
}

#[test]
fn an_operation_whose_hosts_have_died_fails() {
    let stack = restore(&under_way()).unwrap();
    assert_eq!(stack.view().reason(), "its simulated hosts died when ros-mock stopped");
}

#[test]
fn a_reference_to_nothing_is_refused() {
    let mut damaged = under_way();
    damaged[0]["scripts"] = json!([]);
    assert!(matches!(restore(&damaged), Err(RestoreError::Dangling("script"))));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn a_damaged_record_is_refused_or_comes_to_an_end(
        at: prop::sample::Index,
        number in prop_oneof![0..4u64, Just(u64::MAX)],
        text in "[A-Za-z]{0,3}|Group|Pending|Nested|Cold",
    ) {
        let mut stored = under_way();
        let mut leaves = leaves(&mut stored);
        let leaf = leaves.swap_remove(at.index(leaves.len()));
        *leaf = if leaf.is_string() { text.into() } else { number.into() };
        if let Ok(mut stack) = restore(&stored) {
            stack.apply(Input::Delete, 2).unwrap();
            prop_assert!(stack.view().resources().count() == 0 && stack.next_deadline().is_none());
        }
    }
}
