//! Hides NoEcho values and handles' signatures in users' text.
//!
//! The search is that of ros-notify. This adds the encodings that a template can give a secret.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ros_signal::text::without_escapes;
use serde_json::Value;

use crate::record::SHORTEST_SECRET;
use crate::sentence::Sentence;

pub const HIDDEN: &str = "******";
const SIGNATURE: &str = "signature=";
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A shorter run of its letters is too often a plain word.
const SHORTEST_BASE64: usize = 16;
/// A shorter piece of a secret gives little away, and would be found in every text.
const SHORTEST_PIECE: usize = 3;

pub(super) struct Mask {
    secrets: Vec<String>,
    search: ros_signal::Mask,
    /// Those that may stand in a text by chance, and those of several lines.
    exact_secrets: Vec<String>,
    /// Even from results.
    hides_all_handles: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Programs read it, so it loses whole secrets only: a user name may be a part of a password.
    Result,
    /// The same, and it loses handles' signatures too.
    Name,
    /// It also loses each part of a secret that is long enough to recognise, and is no plain word.
    Log,
}

/// Text that can only be had masked: by showing it.
#[derive(Clone, Copy)]
pub struct Masked<'a>(pub(super) Text<'a>, pub(super) &'a Mask);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Text<'a> {
    Own(&'a str),
    Quoted(&'a str),
    /// Of a host. To mask each `1` in those would leave no way to tell hosts apart.
    Name(&'a str),
    Sentence(&'a Sentence),
    /// How many signals a condition has, and how many it wants.
    Progress(usize, u32),
}

impl PartialEq for Masked<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl fmt::Display for Masked<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(text, mask) = *self;
        formatter.pad(&match text {
            Text::Own(words) => words.to_owned(),
            Text::Quoted(text) => mask.log(text),
            Text::Name(name) => mask.hide_plainly(name.to_owned(), Purpose::Name),
            Text::Sentence(sentence) => mask.sentence(sentence),
            Text::Progress(received, count) => format!("{received} of {count} received"),
        })
    }
}

impl Mask {
    /// `cuts` has the two sides of each place where the middle of some output was left out.
    pub(super) fn new<'a>(
        values: &[String],
        cuts: impl Iterator<Item = (&'a str, &'a str)>,
        hides_all_handles: bool,
    ) -> Self {
        let mut forms = Vec::new();
        for value in values {
            let quoted = Value::from(value.as_str()).to_string();
            // A key of many lines is often shown a line at a time.
            forms.extend(
                value
                    .lines()
                    .map(str::trim)
                    .filter(|it| it.len() >= SHORTEST_SECRET)
                    .map(str::to_owned),
            );
            forms.extend([value.clone(), quoted[1..quoted.len() - 1].to_owned()]);
            if value.len() >= SHORTEST_SECRET && is_no_plain_word(value.as_bytes()) {
                forms.extend([value.to_uppercase(), value.to_lowercase()]);
            }
            // As a template's functions can encode it.
            if value.len() >= SHORTEST_SECRET {
                let in_a_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
                let by_go =
                    quoted.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
                forms.extend([
                    BASE64_STANDARD.encode(value),
                    in_a_url.replace("%20", "+"),
                    in_a_url,
                ]);
                forms.push(by_go[1..by_go.len() - 1].to_owned());
            }
        }
        let (mut secrets, exact_secrets): (Vec<_>, _) =
            forms.into_iter().partition(|it| it.len() >= SHORTEST_SECRET && !it.contains('\n'));
        let pieces = cuts.flat_map(|(head, tail)| {
            [piece_at_end(head, &secrets), piece_at_start(tail, &secrets)]
        });
        let pieces =
            Vec::from_iter(pieces.filter(|it| it.len() >= SHORTEST_PIECE).map(str::to_owned));
        secrets.extend(pieces);
        secrets.sort();
        secrets.dedup();
        let search = ros_signal::Mask::default().with(&secrets);
        Self { secrets, search, exact_secrets, hides_all_handles }
    }

    /// For a result, in which a template may mean to give out a handle.
    pub(super) fn result(&self, text: impl Into<String>) -> String {
        self.hide(text.into(), Purpose::Result)
    }

    /// For logs and pages, where a handle has no business.
    pub(super) fn log(&self, text: &str) -> String {
        self.hide(text.to_owned(), Purpose::Log)
    }

    pub(super) fn sentence(&self, sentence: &Sentence) -> String {
        sentence
            .parts()
            .map(|(part, is_ours)| if is_ours { part.to_owned() } else { self.log(part) })
            .collect()
    }

    /// [`Mask::result`] throughout a value.
    pub(super) fn value(&self, value: Value) -> Value {
        let mut all = self.secrets.iter().chain(&self.exact_secrets).peekable();
        match value {
            Value::String(_) if all.peek().is_none() && !self.hides_all_handles => value,
            Value::String(text) => within_base64(&text, |it| self.result(it))
                .unwrap_or_else(|| self.result(text))
                .into(),
            Value::Number(number) if all.any(|it| *it == number.to_string()) => HIDDEN.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => {
                let entry = |(key, item): (String, Value)| {
                    // That is where InvokeResults holds a script's output, in Base64.
                    let output = item
                        .as_str()
                        .filter(|_| key == "Output")
                        .and_then(|it| within_base64(it, |it| self.log(&it)));
                    (self.result(key), output.map_or_else(|| self.value(item), Value::from))
                };
                map.into_iter().map(entry).collect()
            }
            other => other,
        }
    }

    fn hides_handles(&self, purpose: Purpose) -> bool {
        self.hides_all_handles || purpose != Purpose::Result
    }

    fn hide(&self, mut text: String, purpose: Purpose) -> String {
        if self.hides_handles(purpose) || !self.secrets.is_empty() {
            text = self.hide_in_base64(self.hide_plainly(text, purpose), purpose);
        }
        self.exact_secrets.iter().fold(text, |text, secret| hide_exactly(text, secret))
    }

    fn hide_in_base64(&self, text: String, purpose: Purpose) -> String {
        let is_outside = |it: char| !it.is_ascii_alphanumeric() && !"+/=".contains(it);
        let runs = text
            .split(is_outside)
            .map(|run| run.trim_end_matches('=').rfind('=').map_or(run, |at| &run[at + 1..]));
        let (mut masked, mut done) = (String::new(), 0);
        for run in runs.filter(|run| run.len() >= SHORTEST_BASE64) {
            if let Some(safe) = within_base64(run, |it| self.hide_plainly(it, purpose)) {
                let start = run.as_ptr().addr() - text.as_ptr().addr();
                masked.extend([&text[done..start], &safe]);
                done = start + run.len();
            }
        }
        if done == 0 { text } else { masked + &text[done..] }
    }

    fn hide_plainly(&self, mut text: String, purpose: Purpose) -> String {
        // Colour codes can stand in the middle of a secret, and are dropped when the text is shown.
        let has_colours = text.contains('\x1b');
        let plain = (has_colours && self.hides_handles(purpose)).then(|| without_escapes(&text));
        text = plain.filter(|it| it.contains(SIGNATURE)).unwrap_or(text);
        if self.hides_handles(purpose) && text.contains(SIGNATURE) {
            let mut pieces = text.split(SIGNATURE);
            let mut masked = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let rest = piece.trim_start_matches(|it: char| it.is_ascii_hexdigit());
                masked.extend([
                    SIGNATURE,
                    if rest.len() < piece.len() { HIDDEN } else { "" },
                    rest,
                ]);
            }
            text = masked;
        }
        // ros-notify cuts long output too, and does not know the stack's secrets.
        if let Some((head, tail)) = text.split_once(ros_signal::CUT) {
            let [last, first] =
                [piece_at_end(head, &self.secrets), piece_at_start(tail, &self.secrets)];
            let stars = |piece: &str| if piece.is_empty() { "" } else { HIDDEN };
            let (head, tail) = (&head[..head.len() - last.len()], &tail[first.len()..]);
            text = [head, stars(last), ros_signal::CUT, stars(first), tail].concat();
        }
        let with_parts = purpose == Purpose::Log || has_colours;
        self.search.replace(text, HIDDEN, with_parts.then_some(is_no_plain_word))
    }
}

/// A number, or a letter or two, is a secret only where it stands alone. Stars in `8505` would spoil
/// the port, and tell that the secret is `5`.
fn hide_exactly(text: String, secret: &str) -> String {
    if !text.contains(secret) {
        return text;
    }
    let is_common = secret.len() < SHORTEST_PIECE || secret.bytes().all(|it| it.is_ascii_digit());
    let goes_on = |next: &mut dyn Iterator<Item = char>| {
        let letter =
            next.next().and_then(|it| if ".-".contains(it) { next.next() } else { Some(it) });
        letter.is_some_and(|it| it.is_ascii_alphanumeric())
    };
    let (mut masked, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let (before, after) = (&text[..at], &text[at + secret.len()..]);
        if !is_common || !goes_on(&mut before.chars().rev()) && !goes_on(&mut after.chars()) {
            masked.extend([&text[done..at], HIDDEN]);
            done = at + secret.len();
        }
    }
    masked + &text[done..]
}

/// Stars in `postgresql` would spoil our advice, and tell that the password is `postgres123`.
fn is_no_plain_word(part: &[u8]) -> bool {
    !part.iter().all(u8::is_ascii_alphabetic) && !part.iter().all(u8::is_ascii_digit)
}

/// `None` unless `encoded` is Base64 of a text that `hide` changes.
fn within_base64(encoded: &str, hide: impl Fn(String) -> String) -> Option<String> {
    // What is not Base64 mostly shows that at once, before room is made for all of it.
    encoded.bytes().next().filter(|it| it.is_ascii_alphanumeric() || b"+/".contains(it))?;
    let text = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    Some(hide(text.clone())).filter(|it| *it != text).map(|it| BASE64_STANDARD.encode(it))
}

/// The longest start of a secret with which `text` ends.
fn piece_at_end<'a>(text: &'a str, secrets: &[String]) -> &'a str {
    let starts = secrets.iter().flat_map(|it| it.char_indices().map(|(at, _)| &it[..at]));
    let longest = starts.filter(|it| text.ends_with(it)).map(str::len).max();
    &text[text.len() - longest.unwrap_or(0)..]
}

/// The longest end of a secret with which `text` starts.
fn piece_at_start<'a>(text: &'a str, secrets: &[String]) -> &'a str {
    let ends = secrets.iter().flat_map(|it| it.char_indices().skip(1).map(|(at, _)| &it[at..]));
    &text[..ends.filter(|it| text.starts_with(it)).map(str::len).max().unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_in_every_form() {
        let mask = Mask::new(&["pa\"ss".into(), "pa\"ssword".into()], [].into_iter(), false);
        assert_eq!(
            mask.log(r#"pa"ssword {"1": "pa\"ss"} ?signature=0a1f&x"#),
            r#"****** {"1": "******"} ?signature=******&x"#
        );
        let encoded = |text| BASE64_STANDARD.encode(text);
        assert_eq!(
            mask.value(json!([{"Output": encoded("a pa\"ss")}])),
            json!([{"Output": encoded("a ******")}])
        );
        assert_eq!(mask.log("\x1b[1mpa\x1b[m\"ss"), "\x1b[1m******");
        assert_eq!(
            mask.log(&format!("URL={} x", encoded("http://a/?signature=0a1f"))),
            format!("URL={} x", encoded("http://a/?signature=******"))
        );
    }

    #[test]
    fn both_halves_of_a_cut_secret_go() {
        let mask = Mask::new(
            &["Admin@2024Secret".into()],
            [("a Admin@2", "4Secret b")].into_iter(),
            false,
        );
        assert_eq!(mask.log("\x1b[31mAdmin@2\x1b[m024Secret"), "\x1b[31m******");
        assert_eq!([mask.log("a in@2024S"), mask.result("a in@2024S")], ["a ******", "a in@2024S"]);
        assert_eq!(mask.log("a Admin@24Secret b"), "a ****** b");
        assert_eq!(mask.log("a Ad\n[... cut ...]\nt b"), "a ******\n[... cut ...]\n****** b");
    }

    #[test]
    fn a_word_or_a_number_that_is_a_part_of_a_secret_stays() {
        let mask = Mask::new(&["postgres5432".into()], [].into_iter(), false);
        assert_eq!(mask.log("postgresql on 5432, gres5432"), "postgresql on 5432, ******");
    }

    #[test]
    fn our_own_words_and_the_names_of_hosts_keep_a_short_secret() {
        let mask = Mask::new(&["1".into()], [].into_iter(), false);
        let sentence =
            Sentence::own("1 of 1: ").then(Sentence::quoting("pin 1")).then(Sentence::own(" 1"));
        assert_eq!(mask.sentence(&sentence), "1 of 1: pin ****** 1");
        assert_eq!(Masked(Text::Name("web-1"), &mask).to_string(), "web-1");
        assert_eq!(mask.result("8101 10.1.0.2 pin=1."), "8101 10.1.0.2 pin=******.");
    }
}
