//! No stored job makes the agent panic when it reads it back.
#![no_main]
#![allow(dead_code)]

#[path = "../../agent/src/config.rs"]
mod config;
#[path = "../../agent/src/store/record.rs"]
mod record;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(spec) = serde_json::from_str::<record::JobSpec>(text) {
        spec.secrets().apply_to_log(text);
    }
    let _ = serde_json::from_str::<record::State>(text);
});
