//! No template makes `fix` panic, and a second `fix` changes nothing.
#![no_main]

use ros_fix::{Options, fix};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let options = Options { strict: text.len() % 2 == 0, ..Default::default() };
    let guard = |file: &[u8]| fix(file, ros_dialects::open, Default::default(), &options);
    if let Ok(once) = guard(text) {
        assert!(guard(&once.file).is_ok_and(|twice| twice.file == once.file));
    }
});
