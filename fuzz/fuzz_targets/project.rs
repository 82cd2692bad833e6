//! No config.yaml makes reading or checking its project panic, hang or run out of memory.
#![no_main]

const TEMPLATE: &str = include_str!("../../examples/project/.computenest/ros_templates/template.yaml");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = [("config.yaml".into(), text.into()), ("template.yaml".into(), TEMPLATE.into())];
    let bundle = ros_dialects::project::pack(0, files);
    let _ = ros_dialects::open(bundle.as_bytes()).and_then(|it| ros_check::check(&*it, &Default::default()));
});
