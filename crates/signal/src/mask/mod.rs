//! Keeps secrets out of logs and of the bodies that we compose.
//!
//! Text that a user chose to send loses whole secrets only, since a user name may well be a part of
//! its password. In all other text, a part that is long enough to recognise is masked too: output
//! gets split, coloured and cut.
//!
//! A secret is either named to us or only suspected. A suspicion may be wrong, so it changes our
//! own reports alone, and never a script's output or the data that a stack will use.

mod parts;
mod plain;
mod stream;
pub mod suspects;

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem::Finder;
use serde_json::{Map, Value};

use parts::Parts;
use plain::Plain;
pub use stream::MaskedStream;

use crate::Status;

const STARS: &str = "***";

type Span = Range<usize>;

/// The secrets that are to be masked.
#[derive(Clone, Default)]
pub struct Mask {
    named: Secrets,
    suspected: Secrets,
}

impl Mask {
    /// Adds `secrets`. One that has several lines is masked line by line, whatever ends its lines.
    #[must_use]
    pub fn with(mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.named.extend(secrets);
        self
    }

    /// Adds `secrets` for [`Self::apply_to_log`] alone.
    #[must_use]
    pub fn suspecting(mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.suspected.extend(secrets);
        self
    }

    /// The secrets that were named, one on each line, for another process to mask.
    pub fn named_secrets(&self) -> &str {
        &self.named.lines
    }

    /// `text` with each whole secret that was named replaced by stars.
    pub fn apply(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.apply_to_bytes(text.as_bytes())).into()
    }

    /// [`Self::apply`] for what may not be text.
    pub fn apply_to_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        starred(bytes, &merged(self.named.whole_spans(bytes)))
    }

    /// `text` with `stars` for each named secret, and for each part of one that `is_telling`.
    pub fn replace(
        &self,
        text: String,
        stars: &str,
        is_telling: Option<fn(&[u8]) -> bool>,
    ) -> String {
        let bytes = text.as_bytes();
        let mut spans = self.named.whole_spans(bytes);
        if let Some(is_telling) = is_telling {
            let parts = self.named.spans(bytes, &Plain::of(bytes));
            spans.extend(parts.into_iter().filter(|part| is_telling(&bytes[part.clone()])));
        }
        let spans = merged(spans);
        // A text can be as large as all of a handle's Data, and most hold no secret.
        if spans.is_empty() {
            text
        } else {
            String::from_utf8_lossy(&replaced(bytes, &spans, stars)).into()
        }
    }

    /// [`Self::apply`] for text that explains a failure. Parts of secrets are masked too, and so are
    /// those that we suspect, and whatever looks like one.
    pub fn apply_to_log(&self, text: &str) -> String {
        let (bytes, plain) = (text.as_bytes(), Plain::of(text.as_bytes()));
        let mut suspected = self.suspected.spans(bytes, &plain);
        // Stars in "Installation" would spoil the error, and tell that the password is "Install@123".
        suspected.retain(|span| !is_the_start_of_a_word(bytes, span));
        suspected.extend(self.suspected.whole_spans(bytes));
        let spans =
            merged([self.named.spans(bytes, &plain), suspected, suspects::spans(text)].concat());
        String::from_utf8_lossy(&starred(bytes, &spans)).into()
    }

    /// Masks each key, string and number in the data of a signal that has this status.
    pub fn apply_to_data(&self, data: &mut Value, status: Status) {
        match status {
            Status::Failure => mask_json(data, &|text| self.apply_to_log(text)),
            _ => mask_json(data, &|text| self.apply(text)),
        }
    }
}

#[derive(Clone, Default)]
struct Secrets {
    lines: String,
    whole: Vec<Finder<'static>>,
    parts: Parts,
}

impl Secrets {
    fn extend(&mut self, secrets: impl IntoIterator<Item = impl AsRef<str>>) {
        for secret in secrets {
            let lines = secret.as_ref().lines().map(str::trim).filter(|line| !line.is_empty());
            for line in lines {
                self.lines.extend([line, "\n"]);
                for spelling in spellings(line) {
                    self.parts.add(&Plain::of(&spelling).bytes);
                    self.whole.push(Finder::new(&spelling).into_owned());
                }
            }
        }
        self.parts.sort();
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

/// `secret` as it is, as the system prints it, and as bash's `set -x` writes it: between single
/// quotes, or as `$'...'`.
fn spellings(secret: &str) -> Vec<Vec<u8>> {
    let escape = |byte| match byte {
        b'\t' => r"\t".to_owned(),
        b'\'' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let mut all = vec![secret.into()];
    #[cfg(all(windows, feature = "delivery"))]
    all.extend(crate::system::other_spellings(secret));
    if secret.contains('\'') {
        all.push(secret.replace('\'', r"'\''").into());
    }
    if !secret.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        all.push(secret.bytes().map(escape).collect::<String>().into());
    }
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

fn is_the_start_of_a_word(bytes: &[u8], span: &Span) -> bool {
    let rest = bytes.get(span.start + 1..=span.end).unwrap_or(b"?");
    bytes[span.start].is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase)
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
    replaced(bytes, spans, STARS)
}

fn replaced<'a>(bytes: &'a [u8], spans: &[Span], stars: &str) -> Cow<'a, [u8]> {
    if spans.is_empty() {
        return bytes.into();
    }
    let mut masked = Vec::with_capacity(bytes.len());
    let mut from = 0;
    for span in spans {
        masked.extend(&bytes[from..span.start]);
        masked.extend(stars.as_bytes());
        from = span.end;
    }
    masked.extend(&bytes[from..]);
    masked.into()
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
        let mask = Mask::default().with(["first-key", "other-key", "774411"]);
        mask.apply_to_data(&mut data, Status::Success);
        assert_eq!(data, json!({"***": 1, "****": ["***", 2]}));
    }

    #[test]
    fn a_suspicion_changes_only_what_explains_a_failure() {
        let mask = Mask::default().suspecting(["hunter2"]);
        assert_eq!(mask.apply_to_log("a hunter2"), "a ***");
        assert_eq!(mask.apply("a hunter2"), "a hunter2");
        assert_eq!(mask.apply_to_log("hunting hunte xhunter2x"), "hunting *** x***x");
    }

    #[test]
    fn a_part_takes_whole_characters() {
        assert_eq!(
            Mask::default().with(["密码是秘密"]).apply_to_log("我的密码是私有"),
            "我的***有"
        );
    }
}
