//! Keeps secrets out of logs and of the bodies that we compose.

use std::borrow::Cow;

use memchr::memmem::Finder;
use serde_json::Value;

const STARS: &str = "***";
const SIGNATURE: &str = "signature=";
/// The hexadecimal digits in the signature of a ROS handle.
const SIGNATURE_LENGTH: usize = 40;

/// A set of secrets.
#[derive(Clone, Default)]
pub struct Mask {
    secrets: Vec<Finder<'static>>,
}

impl Mask {
    /// Adds `secrets`. One that has several lines is masked line by line, whatever ends its lines.
    #[must_use]
    pub fn with(mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for secret in secrets {
            let lines = secret.as_ref().lines().map(str::trim).filter(|line| !line.is_empty());
            self.secrets.extend(lines.map(|line| Finder::new(line).into_owned()));
        }
        self
    }

    /// `text` with each secret replaced by stars.
    pub fn apply(&self, text: &str) -> String {
        String::from_utf8_lossy(&starred(text.as_bytes(), &self.spans(text.as_bytes()))).into()
    }

    /// [`Self::apply`] for each string among the values of `json`.
    pub fn apply_to_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.apply(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_to_json(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.apply_to_json(item)),
            _ => {}
        }
    }

    /// [`Self::apply`] for text that nobody chose to send, where the signature of any other ROS
    /// handle is masked too.
    pub fn apply_to_log(&self, text: &str) -> String {
        let signatures = text.split(SIGNATURE).skip(1).filter_map(|rest| {
            rest.get(..SIGNATURE_LENGTH).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()))
        });
        self.clone().with(signatures).apply(text)
    }

    /// Where the secrets are, in order, with those that overlap merged.
    fn spans(&self, bytes: &[u8]) -> Vec<(usize, usize)> {
        let mut spans = Vec::new();
        for secret in &self.secrets {
            spans.extend(secret.find_iter(bytes).map(|at| (at, at + secret.needle().len())));
        }
        spans.sort_unstable();
        spans.dedup_by(|next, earlier| {
            let overlaps = next.0 < earlier.1;
            if overlaps {
                earlier.1 = earlier.1.max(next.1);
            }
            overlaps
        });
        spans
    }

    /// How many bytes at the end of `bytes` could be the start of a secret.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let longest = |secret: &[u8]| (1..secret.len()).rfind(|&n| bytes.ends_with(&secret[..n]));
        self.secrets.iter().filter_map(|secret| longest(secret.needle())).max().unwrap_or(0)
    }
}

fn starred<'a>(bytes: &'a [u8], spans: &[(usize, usize)]) -> Cow<'a, [u8]> {
    if spans.is_empty() {
        return bytes.into();
    }
    let mut masked = Vec::with_capacity(bytes.len());
    let mut from = 0;
    for &(start, end) in spans {
        masked.extend(&bytes[from..start]);
        masked.extend(STARS.as_bytes());
        from = end;
    }
    masked.extend(&bytes[from..]);
    masked.into()
}

/// Masks output that comes in pieces. It holds back only what could be the start of a secret.
pub struct MaskedStream {
    mask: Mask,
    held: Vec<u8>,
}

impl MaskedStream {
    pub fn new(mask: Mask) -> Self {
        Self { mask, held: Vec::new() }
    }

    /// Takes the next piece, and hands `emit` what is safe to pass on.
    pub fn push(&mut self, piece: &[u8], emit: impl FnOnce(&[u8])) {
        let mut joined = std::mem::take(&mut self.held);
        let bytes = if joined.is_empty() {
            piece
        } else {
            joined.extend_from_slice(piece);
            &joined
        };
        let mut spans = self.mask.spans(bytes);
        let mut safe = bytes.len() - self.mask.unfinished(bytes);
        while let Some((start, _)) = spans.pop_if(|(_, end)| *end > safe) {
            safe = safe.min(start);
        }
        // Secrets that overlap without end must not be held without end.
        if bytes.len() - safe > crate::MAX_BODY {
            (spans, safe) = (self.mask.spans(bytes), bytes.len());
        }
        emit(&starred(&bytes[..safe], &spans));
        self.held = bytes[safe..].to_vec();
    }

    /// What was held back, now that nothing follows.
    pub fn finish(self) -> Vec<u8> {
        starred(&self.held, &self.mask.spans(&self.held)).into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_log_loses_the_signature_of_any_handle_and_data_does_not() {
        let url = format!("http://h/?signature={}&x=1", "a1".repeat(20));
        assert_eq!(Mask::default().apply_to_log(&url), "http://h/?signature=***&x=1");
        assert_eq!(Mask::default().apply(&url), url);
    }

    proptest! {
        #![proptest_config(super::super::seeded())]

        #[test]
        fn where_the_pieces_end_makes_no_difference(
            secrets in prop::collection::vec("[abc]{1,5}", 0..3),
            text in "[abc ]{0,60}",
            size in 1..9usize,
        ) {
            let mask = Mask::default().with(&secrets);
            let mut stream = MaskedStream::new(mask.clone());
            let mut passed = Vec::new();
            for piece in text.as_bytes().chunks(size) {
                stream.push(piece, |safe| passed.extend_from_slice(safe));
            }
            passed.extend(stream.finish());
            let passed = String::from_utf8(passed).unwrap();
            prop_assert!(secrets.iter().all(|secret| !passed.contains(secret)));
            prop_assert_eq!(passed, mask.apply(&text));
        }
    }
}
