//! Hides NoEcho values and handles' signatures.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::stack::Stack;

pub(crate) struct Mask {
    /// Longest first, so that one that holds another goes whole.
    secrets: Vec<String>,
}

impl Mask {
    pub(crate) const HIDDEN: &str = "******";

    pub(crate) fn of(stack: &Stack) -> Self {
        Self::new(&stack.secrets)
    }

    fn new(values: &[String]) -> Self {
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
        Self { secrets }
    }

    /// For a result, in which a template may mean to give out a handle.
    pub(crate) fn result(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, Self::HIDDEN))
    }

    /// For logs and pages, where a handle has no business.
    pub(crate) fn log(&self, text: &str) -> String {
        let mut pieces = text.split("signature=");
        let mut masked = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_hexdigit());
            masked.extend([
                "signature=",
                if rest.len() < piece.len() { Self::HIDDEN } else { "" },
                rest,
            ]);
        }
        self.result(&masked)
    }

    /// [`Mask::result`] throughout a value. InvokeResults holds output in Base64, so that is read too.
    pub(crate) fn value(&self, value: Value) -> Value {
        let holds_secret = |text: &str| self.secrets.iter().any(|secret| text.contains(secret));
        match value {
            Value::String(text) => match BASE64_STANDARD.decode(&text).map(String::from_utf8) {
                Ok(Ok(decoded)) if holds_secret(&decoded) => {
                    BASE64_STANDARD.encode(self.result(&decoded)).into()
                }
                _ => self.result(&text).into(),
            },
            Value::Number(number) if self.secrets.contains(&number.to_string()) => {
                Self::HIDDEN.into()
            }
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
        let mask = Mask::new(&["pa\"ss".into(), "pa\"ssword".into()]);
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
