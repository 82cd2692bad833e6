//! Whatever a Windows program prints, and in whatever pieces, each byte is handed on once and in order.
#![no_main]

#[path = "../../crates/signal/src/delivery/system/lines.rs"]
mod lines;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&size, output)) = data.split_first() else { return };
    let (mut lines, mut seen) = (lines::Lines::default(), Vec::new());
    let mut take = |line: &[u8], is_wide: bool| {
        assert!(!is_wide || line.len() % 2 == 0);
        seen.extend_from_slice(line);
    };
    output.chunks(usize::from(size) + 1).for_each(|piece| lines.push(piece, &mut take));
    lines.finish(take);
    assert_eq!(seen, output);
});
