//! No script makes the reader of shell panic or hang, and the loops that it finds lie in order inside it.
#![no_main]

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    ros_shell::Reader::new(script).for_each(drop);
    let ends = ros_shell::quiet_loops(script).into_iter().flat_map(|it| [it.start, it.end]);
    assert!(ends.chain([script.len()]).is_sorted());
});
