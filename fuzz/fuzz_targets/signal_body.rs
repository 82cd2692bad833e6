//! A body that is accepted means the same when it is written out again.
#![no_main]

use ros_signal::Signal;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(signal) = Signal::parse(body) else { return };
    let again =
        serde_json::json!({"status": signal.status, "id": signal.id, "reason": signal.reason});
    let again = Signal::parse(again.to_string().as_bytes()).unwrap();
    assert_eq!((again.status, again.id, again.reason), (signal.status, signal.id, signal.reason));
});
