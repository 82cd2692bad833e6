//! Masks output that comes in pieces.

use super::{Mask, Plain, Secrets, merged, starred, whole_characters};

/// Secrets that overlap without end, or an endless run of quotes, must not be held without end.
const MOST_HELD: usize = 4096;

/// Masks the named secrets in output that comes in pieces. It holds back only what could be the start of a secret, or of
/// a part of one.
pub struct MaskedStream {
    secrets: Secrets,
    held: Vec<u8>,
}

impl MaskedStream {
    pub fn new(mask: Mask) -> Self {
        Self { secrets: mask.named, held: Vec::new() }
    }

    /// Takes the next piece, and hands `emit` what is safe to pass on.
    pub fn push(&mut self, piece: &[u8], emit: impl FnOnce(&[u8])) {
        if self.secrets.whole.is_empty() {
            return emit(piece);
        }
        let mut joined = std::mem::take(&mut self.held);
        let bytes = if joined.is_empty() {
            piece
        } else {
            joined.extend_from_slice(piece);
            &joined
        };
        let plain = Plain::of(bytes);
        let mut spans = self.secrets.spans(bytes, &plain);
        let mut safe = self.start_of_unfinished(bytes, &plain);
        let open = spans.partition_point(|span| span.end <= safe);
        safe = spans.get(open).map_or(safe, |span| safe.min(span.start));
        if bytes.len() - safe > MOST_HELD {
            safe = bytes.len();
        } else {
            spans.truncate(open);
        }
        emit(&starred(&bytes[..safe], &spans));
        self.held = bytes[safe..].to_vec();
    }

    /// What was held back, now that nothing follows. A timeout may have cut a secret short.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let plain = Plain::of(&held);
        let mut spans = self.secrets.spans(&held, &plain);
        if let length @ 1.. = self.secrets.parts.cut_short(&plain.bytes) {
            spans.push(plain.in_original(plain.bytes.len() - length..plain.bytes.len()));
        }
        starred(&held, &merged(spans)).into()
    }

    fn start_of_unfinished(&self, bytes: &[u8], plain: &Plain<'_>) -> usize {
        let longest = |secret: &[u8]| (1..secret.len()).rfind(|&n| bytes.ends_with(&secret[..n]));
        let of_whole =
            self.secrets.whole.iter().filter_map(|secret| longest(secret.needle())).max();
        let mut start = bytes.len() - of_whole.unwrap_or(0);
        if let length @ 1.. = self.secrets.parts.unfinished(&plain.bytes) {
            let span = plain.in_original(plain.bytes.len() - length..plain.bytes.len());
            start = start.min(whole_characters(bytes, span).start);
        }
        plain.open_escape.map_or(start, |escape| start.min(escape))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn in_pieces(mask: &Mask, text: &str, size: usize) -> String {
        let mut stream = MaskedStream::new(mask.clone());
        let mut passed = Vec::new();
        for piece in text.as_bytes().chunks(size) {
            stream.push(piece, |safe| passed.extend_from_slice(safe));
        }
        passed.extend(stream.finish());
        String::from_utf8(passed).unwrap()
    }

    #[test]
    fn a_secret_that_the_end_cuts_short_is_masked() {
        let mask = Mask::default().with(["Tr0ub4dor&3xyz"]);
        assert_eq!(in_pieces(&mask, "key: Tr0u", 3), "key: ***");
        assert_eq!(in_pieces(&mask, "key: Tr", 3), "key: Tr");
    }

    proptest! {
        #[test]
        fn where_the_pieces_end_makes_no_difference(
            secrets in prop::collection::vec("[abc']{1,14}", 0..3),
            text in "([abc '\\\\]|\x1b\\[1m){0,60}\n",
            size in 1..9usize,
        ) {
            let mask = Mask::default().with(&secrets);
            let passed = in_pieces(&mask, &text, size);
            prop_assert!(secrets.iter().all(|secret| !passed.contains(secret)));
            prop_assert_eq!(passed, mask.apply_to_log(&text));
        }

        #[test]
        fn no_recognisable_part_survives(
            secret in "[!-~]{8,48}",
            breaks in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize), 0..6),
            end: prop::sample::Index,
            size in 1..40usize,
        ) {
            let mut pieces: Vec<String> = secret.chars().map(String::from).collect();
            for (at, kind) in breaks {
                *at.get_mut(&mut pieces) += ["\x1b[1;31m", "\x1b(B\x1b[m", "'\\''", " \n"][kind];
            }
            let text = [&pieces[..], &[" ".into()], &pieces[..end.index(pieces.len())]].concat();
            let passed = in_pieces(&Mask::default().with([&secret]), &text.concat(), size);
            let (secret, passed) = (Plain::of(secret.as_bytes()), Plain::of(passed.as_bytes()));
            let length = if secret.bytes.len() < 32 { 6 } else { 8 };
            let shows = |part: &[u8]| passed.bytes.windows(length).any(|seen| seen == part);
            prop_assert!(!secret.bytes.windows(length).any(shows));
        }
    }
}
