//! No template makes reading, evaluating or checking it panic, hang or run out of memory.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = ros_template::parse_parameters(text);
    let _ =
        ros_dialects::open(text).and_then(|template| ros_check::check(&*template, &Default::default()));
});
