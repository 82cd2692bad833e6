//! No user data makes the agent panic, hang or run out of memory, in either mode.
#![no_main]

#[allow(dead_code)]
#[path = "../../agent/src/userdata/mod.rs"]
mod userdata;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for emulate in [false, true] {
        let _ = userdata::plan(data, emulate);
    }
});
