//! No user data makes the agent panic, hang or run out of memory.
#![no_main]

#[allow(dead_code)]
#[path = "../../agent/src/userdata/mod.rs"]
mod userdata;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = userdata::plan(data);
});
