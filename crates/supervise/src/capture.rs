//! The head and the tail of a stream, in constant memory.

use std::collections::VecDeque;
use std::time::Duration;

use ros_signal::{decode_output, text};

/// Together these are Cloud Assistant's limit on a command's output, split about as it splits it.
const HEAD: usize = 6 * 1024;
const TAIL: usize = 18 * 1024;

/// How long output may trail the script's end, as it does behind `exec > >(tee log)`.
pub(crate) const LINGER: Duration = Duration::from_millis(200);
/// How long a signal waits for a stalled reader to take the last of the output.
pub(crate) const READER_STALL: Duration = Duration::from_secs(1);

/// The first 6 KiB and the last 18 KiB of some output.
#[derive(Debug, Clone, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let room = if self.dropped == 0 { HEAD - self.head.len() } else { 0 };
        let (head, rest) = bytes.split_at(room.min(bytes.len()));
        self.head.extend_from_slice(head);
        let (passed, kept) = rest.split_at(rest.len().saturating_sub(TAIL));
        let stale = (self.tail.len() + kept.len()).saturating_sub(TAIL);
        self.tail.drain(..stale);
        self.tail.extend(kept);
        self.dropped += (passed.len() + stale) as u64;
    }

    /// Notes that the next `count` bytes are lost.
    pub fn skip(&mut self, count: u64) {
        self.dropped += count + self.tail.len() as u64;
        self.tail.clear();
    }

    /// How many bytes lie between the head and the tail.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// The head and the tail, as they came.
    pub fn bytes(&self) -> Vec<u8> {
        self.head.iter().chain(&self.tail).copied().collect()
    }

    /// The head and the tail as clean text, with any gap marked.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(text::CUT.as_bytes());
        }
        bytes.extend(&self.tail);
        text::clean(decode_output(&bytes).as_bytes()).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]

        #[test]
        fn it_keeps_both_ends_and_counts_the_rest(length in 0..60_000usize, size in 1..30_000usize) {
            let all: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
            let mut capture = Capture::default();
            all.chunks(size).for_each(|piece| capture.push(piece));
            let (head, dropped) = (length.min(HEAD), length.saturating_sub(HEAD + TAIL));
            prop_assert_eq!(capture.dropped(), dropped as u64);
            prop_assert!(capture.bytes() == [&all[..head], &all[head + dropped..]].concat());
        }
    }
}
