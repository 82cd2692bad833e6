//! Text without the quotes, backslashes and colours that programs put in the middle of a secret.

use std::borrow::Cow;

use super::Span;

const ESCAPE: u8 = 0x1b;

pub(super) struct Plain<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    /// For each place where something was left out: its offset here, and that of what follows it in
    /// the original.
    gaps: Vec<(usize, usize)>,
    /// Where an escape sequence starts that the end of the original cuts short.
    pub(super) open_escape: Option<usize>,
}

impl<'a> Plain<'a> {
    pub(super) fn of(original: &'a [u8]) -> Self {
        let mut quotes = memchr::memchr3_iter(b'\'', b'"', b'\\', original).peekable();
        let mut escapes = memchr::memchr_iter(ESCAPE, original).peekable();
        let (mut bytes, mut gaps, mut open_escape) = (Vec::new(), Vec::new(), None);
        let mut from = 0;
        loop {
            let next_quote = quotes.peek().copied().unwrap_or(usize::MAX);
            let Some(at) = escapes.next_if(|&at| at < next_quote).or_else(|| quotes.next()) else {
                break;
            };
            if at < from {
                continue;
            }
            bytes.extend_from_slice(&original[from..at]);
            let length = if original[at] == ESCAPE { escape(&original[at..]) } else { Some(1) };
            open_escape = length.is_none().then_some(at);
            from = length.map_or(original.len(), |length| at + length);
            gaps.push((bytes.len(), from));
        }
        if gaps.is_empty() {
            return Self { bytes: original.into(), gaps, open_escape };
        }
        bytes.extend_from_slice(&original[from..]);
        Self { bytes: bytes.into(), gaps, open_escape }
    }

    /// Where the bytes of `span`, which is not empty, came from.
    pub(super) fn in_original(&self, span: Span) -> Span {
        let place = |at: usize| match self.gaps.partition_point(|&(gap, _)| gap <= at) {
            0 => at,
            after => self.gaps[after - 1].1 + at - self.gaps[after - 1].0,
        };
        place(span.start)..place(span.end - 1) + 1
    }
}

/// The length of the sequence at the start of `bytes`, such as `ESC [ 1 ; 3 1 m` or `ESC ( B`.
fn escape(bytes: &[u8]) -> Option<usize> {
    let middle = match bytes.get(1)? {
        b'[' => bytes[2..].iter().position(|byte| !matches!(byte, b'0'..=b'?'))?,
        b'(' => 0,
        _ => return Some(1),
    };
    Some(2 + middle + usize::from(bytes.get(2 + middle)?.is_ascii_alphabetic()))
}
