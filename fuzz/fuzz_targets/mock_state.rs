//! A stored stack is refused, or can be used and deleted.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../control-mock/src/ids.rs"]
mod ids;
#[path = "../../control-mock/src/stack/mod.rs"]
mod stack;
#[path = "../../control-mock/src/time.rs"]
mod time;
#[path = "../../control-mock/src/wait/mod.rs"]
mod wait;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok((record, events)) = serde_json::from_slice(text) else { return };
    let Ok(mut stack) = stack::Stack::restore(record, events, wait::Signer::new("", ""), 0) else {
        return;
    };
    for resource in stack.resources.values() {
        stack.attributes(resource);
    }
    stack.delete(1);
    assert!(stack.resources.is_empty());
});
