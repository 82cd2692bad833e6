//! No template makes reading, evaluating or checking it panic, hang or run out of memory.
#![no_main]

use ros_template::Template;

// The limits of Fn::Jq work by unwinding, which the fuzzer's own panic hook would turn into a crash.
// A panic that reaches the fuzzer still is one.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |text: &[u8]| {
    let _ = ros_template::parse_parameters(text);
    let _ = Template::parse(text).and_then(|template| ros_check::check(&template, &Default::default()));
});
