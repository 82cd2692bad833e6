//! No command line makes the reader of curl's arguments panic.
#![no_main]

use ros_signal::curl;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let _ = curl::split(line).and_then(|words| curl::parse(&words));
});
