//! A stored stack is refused, or can be used and deleted.
#![no_main]

use ros_engine::{Environment, Input, Signer, Stack};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok((record, events)) = serde_json::from_slice::<(Value, Vec<Value>)>(text) else { return };
    let environment = Environment::new(&ros_template::DIALECT, Signer::new("", ""));
    let events = events.iter().map(Value::to_string);
    let restored = Stack::restore(&record.to_string(), events, Vec::new(), environment, 0);
    let Ok(mut stack) = restored else { return };
    stack.view().resources().for_each(|resource| _ = resource.attributes());
    stack.apply(Input::Delete, 1).unwrap();
    assert_eq!(stack.view().resources().count(), 0);
});
