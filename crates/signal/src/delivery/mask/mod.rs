//! Keeps secrets out of logs and of the bodies that we compose.
//!
//! Text that a user chose to send loses whole secrets only, since a user name may well be a part of
//! its password. In all other text, a part that is long enough to recognise is masked too: output
//! gets split, coloured and cut.

mod parts;
mod plain;
mod stream;

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem::Finder;
use serde_json::{Map, Value};

use parts::Parts;
use plain::Plain;
pub use stream::MaskedStream;

const STARS: &str = "***";
const SIGNATURE: &str = "signature=";
/// Fewer hexadecimal digits than this are not taken for the signature of a handle.
const SHORTEST_SIGNATURE: usize = 8;

type Span = Range<usize>;

/// A set of secrets.
#[derive(Clone, Default)]
pub struct Mask {
    whole: Vec<Finder<'static>>,
    parts: Parts,
}

impl Mask {
    /// Adds `secrets`. One that has several lines is masked line by line, whatever ends its lines.
    #[must_use]
    pub fn with(mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for secret in secrets {
            let lines = secret.as_ref().lines().map(str::trim).filter(|line| !line.is_empty());
            for spelling in lines.flat_map(spellings) {
                self.parts.add(&Plain::of(spelling.as_bytes()).bytes);
                self.whole.push(Finder::new(&spelling).into_owned());
            }
        }
        self
    }

    /// `text` with each whole secret replaced by stars.
    pub fn apply(&self, text: &str) -> String {
        starred_text(text, &merged(self.whole_spans(text.as_bytes())))
    }

    /// [`Self::apply`] for each key, string and number in `json`.
    pub fn apply_to_json(&self, json: &mut Value) {
        mask_json(json, &|text| self.apply(text));
    }

    /// [`Self::apply`] for text that nobody chose to send, where parts of secrets and the signature
    /// of any other ROS handle are masked too.
    pub fn apply_to_log(&self, text: &str) -> String {
        let mut spans = self.spans(text.as_bytes(), &Plain::of(text.as_bytes()));
        for (at, _) in text.match_indices(SIGNATURE) {
            let start = at + SIGNATURE.len();
            let length = text[start..].bytes().take_while(u8::is_ascii_hexdigit).count();
            spans.extend((length >= SHORTEST_SIGNATURE).then_some(start..start + length));
        }
        starred_text(text, &merged(spans))
    }

    /// [`Self::apply`] for what a user sends to explain a failure, which is often a piece of a log.
    pub(super) fn apply_to_parts(&self, text: &str) -> String {
        starred_text(text, &self.spans(text.as_bytes(), &Plain::of(text.as_bytes())))
    }

    pub(super) fn apply_to_parts_in_json(&self, json: &mut Value) {
        mask_json(json, &|text| self.apply_to_parts(text));
    }

    fn whole_spans(&self, bytes: &[u8]) -> Vec<Span> {
        let mut spans = Vec::new();
        for secret in &self.whole {
            spans.extend(secret.find_iter(bytes).map(|at| at..at + secret.needle().len()));
        }
        spans
    }

    /// Where the secrets and their parts are in `bytes`, whose plain form is `plain`.
    fn spans(&self, bytes: &[u8], plain: &Plain<'_>) -> Vec<Span> {
        let mut spans = self.whole_spans(bytes);
        let parts = self.parts.find(&plain.bytes).into_iter();
        spans.extend(parts.map(|span| whole_characters(bytes, plain.in_original(span))));
        merged(spans)
    }
}

/// `secret` as it is, as the system may print it, and as bash's `set -x` writes it: between single quotes, or as `$'...'`.
fn spellings(secret: &str) -> Vec<String> {
    let escape = |byte| match byte {
        b'\t' => r"\t".to_owned(),
        b'\'' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let mut all = vec![secret.to_owned()];
    all.extend(super::system::damaged_by_printing(secret));
    all.extend(secret.contains('\'').then(|| secret.replace('\'', r"'\''")));
    let is_printable = secret.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    all.extend((!is_printable).then(|| secret.bytes().map(escape).collect()));
    all
}

fn mask_json(json: &mut Value, mask: &dyn Fn(&str) -> String) {
    match json {
        Value::String(text) => *text = mask(text),
        Value::Number(number) => {
            let digits = number.to_string();
            let masked = mask(&digits);
            if masked != digits {
                *json = masked.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(item, mask)),
        Value::Object(map) => {
            let mut masked = Map::new();
            for (key, mut value) in std::mem::take(map) {
                let mut key = mask(&key);
                // Two secrets as keys must not cost one of the values.
                while masked.contains_key(&key) {
                    key.push('*');
                }
                mask_json(&mut value, mask);
                masked.insert(key, value);
            }
            *map = masked;
        }
        _ => {}
    }
}

/// `span`, widened so that it cuts no UTF-8 character.
fn whole_characters(bytes: &[u8], span: Span) -> Span {
    let continues = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let before = (1..=span.start).rev().take(3).take_while(continues).count();
    let after = (span.end..).take(3).take_while(continues).count();
    span.start - before..span.end + after
}

/// `spans` in order, with those that overlap joined.
fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, earlier| {
        let overlaps = next.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(next.end);
        }
        overlaps
    });
    spans
}

fn starred<'a>(bytes: &'a [u8], spans: &[Span]) -> Cow<'a, [u8]> {
    if spans.is_empty() {
        return bytes.into();
    }
    let mut masked = Vec::with_capacity(bytes.len());
    let mut from = 0;
    for span in spans {
        masked.extend(&bytes[from..span.start]);
        masked.extend(STARS.as_bytes());
        from = span.end;
    }
    masked.extend(&bytes[from..]);
    masked.into()
}

fn starred_text(text: &str, spans: &[Span]) -> String {
    String::from_utf8_lossy(&starred(text.as_bytes(), spans)).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_log_loses_the_signature_of_any_handle_and_data_does_not() {
        let url = format!("http://h/?signature={}&x=1", "a1".repeat(20));
        assert_eq!(Mask::default().apply_to_log(&url), "http://h/?signature=***&x=1");
        assert_eq!(Mask::default().apply(&url), url);
    }

    #[test]
    fn chosen_text_keeps_what_is_only_a_part_of_a_secret() {
        let mask = Mask::default().with(["admin'2024"]);
        assert_eq!(mask.apply(r"admin 'admin'\''2024'"), "admin '***'");
        assert_eq!(mask.apply_to_log(r"admin 'admin'\''2024'"), "*** '***'");
    }

    #[test]
    fn keys_and_numbers_are_masked_and_no_value_is_lost() {
        let mut data = json!({"first-key": 1, "other-key": [774411, 2]});
        Mask::default().with(["first-key", "other-key", "774411"]).apply_to_json(&mut data);
        assert_eq!(data, json!({"***": 1, "****": ["***", 2]}));
    }

    #[test]
    fn a_part_takes_whole_characters() {
        assert_eq!(
            Mask::default().with(["密码是秘密"]).apply_to_log("我的密码是私有"),
            "我的***有"
        );
    }
}
