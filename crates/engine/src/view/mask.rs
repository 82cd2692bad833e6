//! Hides NoEcho values and handles' signatures.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub const HIDDEN: &str = "******";

pub(super) struct Mask {
    /// Longest first, so that one that holds another goes whole.
    secrets: Vec<String>,
    /// Even from results.
    hides_all_handles: bool,
}

/// Users' text, which can only be had masked: by showing it.
#[derive(Clone, Copy)]
pub struct Masked<'a>(pub(super) &'a str, pub(super) &'a Mask);

impl PartialEq for Masked<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl fmt::Display for Masked<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.1.log(self.0))
    }
}

impl Mask {
    pub(super) fn new(values: &[String], hides_all_handles: bool) -> Self {
        let mut secrets = Vec::new();
        for value in values {
            let quoted = Value::from(value.as_str()).to_string();
            // As `set -x` shows it.
            secrets.push(value.replace('\'', r"'\''"));
            // A key of many lines is often shown a line at a time.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 8);
            secrets.extend(
                [value, &quoted[1..quoted.len() - 1]].into_iter().chain(lines).map(str::to_owned),
            );
        }
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.dedup();
        Self { secrets, hides_all_handles }
    }

    /// For a result, in which a template may mean to give out a handle.
    pub(super) fn result(&self, text: &str) -> String {
        if self.hides_all_handles { self.log(text) } else { self.without_secrets(text) }
    }

    fn without_secrets(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// For logs and pages, where a handle has no business.
    pub(super) fn log(&self, text: &str) -> String {
        let mut pieces = text.split("signature=");
        let mut masked = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_hexdigit());
            masked.extend(["signature=", if rest.len() < piece.len() { HIDDEN } else { "" }, rest]);
        }
        self.without_secrets(&masked)
    }

    /// [`Mask::result`] throughout a value. InvokeResults holds output in Base64, so that is read too.
    pub(super) fn value(&self, value: Value) -> Value {
        let holds_secret = |text: &str| self.secrets.iter().any(|secret| text.contains(secret));
        match value {
            Value::String(text) => match BASE64_STANDARD.decode(&text).map(String::from_utf8) {
                Ok(Ok(decoded)) if holds_secret(&decoded) => {
                    BASE64_STANDARD.encode(self.result(&decoded)).into()
                }
                _ => self.result(&text).into(),
            },
            Value::Number(number) if self.secrets.contains(&number.to_string()) => HIDDEN.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => {
                map.into_iter().map(|(key, item)| (self.result(&key), self.value(item))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_in_every_form() {
        let mask = Mask::new(&["pa\"ss".into(), "pa\"ssword".into()], false);
        assert_eq!(
            mask.log(r#"pa"ssword {"1": "pa\"ss"} ?signature=0a1f&x"#),
            r#"****** {"1": "******"} ?signature=******&x"#
        );
        let encoded = |text| BASE64_STANDARD.encode(text);
        assert_eq!(
            mask.value(json!([{"Output": encoded("a pa\"ss")}])),
            json!([{"Output": encoded("a ******")}])
        );
    }
}
