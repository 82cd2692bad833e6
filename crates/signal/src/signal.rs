//! The JSON body that a handle takes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The largest body that a handle takes, in bytes.
pub const MAX_BODY: usize = 1024 * 1024;

/// Stands where the middle of a text was left out.
pub const CUT: &str = "\n[... cut ...]\n";

/// How much of a sender's text an error quotes, in characters.
const QUOTED: usize = 60;

/// What a signal says of the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Success,
    Failure,
    Warning,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Warning => "WARNING",
        })
    }
}

impl FromStr for Status {
    type Err = BodyError;

    /// Takes any letter case, and ignores blanks around the word.
    fn from_str(text: &str) -> Result<Self, BodyError> {
        match text.trim().to_ascii_uppercase().as_str() {
            "SUCCESS" => Ok(Self::Success),
            "FAILURE" => Ok(Self::Failure),
            "WARNING" => Ok(Self::Warning),
            _ => Err(BodyError::UnknownStatus(excerpt(text))),
        }
    }
}

/// One signal. It serializes as the body that ROS takes, without the fields that are absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub status: Status,
    /// Signals that share an id count once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Null where the sender gave none.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

/// Why a body is not a signal.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BodyError {
    #[error("the body is over the limit of {MAX_BODY} bytes")]
    TooLarge,
    #[error("the body starts with a byte order mark, which JSON does not allow")]
    ByteOrderMark,
    /// The text ends with the line and the column.
    #[error("the body is not valid JSON: {0}")]
    Json(String),
    #[error("the body must be a JSON object, such as {{\"status\": \"SUCCESS\"}}")]
    NotAnObject,
    #[error("unknown key {0:?}: a signal has status, id, reason and data")]
    UnknownKey(String),
    #[error("the key {0:?} is given twice, in different letter case and with different values")]
    AmbiguousKey(&'static str),
    #[error("unknown status {0:?}: use SUCCESS, FAILURE or WARNING")]
    UnknownStatus(String),
    #[error("the id must be a string or a number")]
    BadId,
}

impl Signal {
    /// A signal that holds only its status.
    pub fn new(status: Status) -> Self {
        Self { status, id: None, reason: None, data: Value::Null }
    }

    /// Reads a body. Keys and status may be in any letter case; no body, or no status, is SUCCESS.
    pub fn parse(body: &[u8]) -> Result<Self, BodyError> {
        if body.len() > MAX_BODY {
            return Err(BodyError::TooLarge);
        }
        if body.starts_with("\u{feff}".as_bytes()) {
            return Err(BodyError::ByteOrderMark);
        }
        if body.trim_ascii().is_empty() {
            return Ok(Self::new(Status::Success));
        }
        let value = serde_json::from_slice(body).map_err(|e| BodyError::Json(e.to_string()))?;
        let Value::Object(object) = value else { return Err(BodyError::NotAnObject) };

        let mut fields = [("status", None), ("id", None), ("reason", None), ("data", None)];
        for (key, value) in object {
            let field = fields.iter_mut().find(|(name, _)| key.eq_ignore_ascii_case(name));
            let (name, slot) = field.ok_or_else(|| BodyError::UnknownKey(excerpt(&key)))?;
            if slot.as_ref().is_some_and(|earlier| *earlier != value) {
                return Err(BodyError::AmbiguousKey(name));
            }
            *slot = Some(value);
        }
        let [status, id, reason, data] = fields.map(|(_, value)| value.unwrap_or(Value::Null));
        if id.is_array() || id.is_object() || id.is_boolean() {
            return Err(BodyError::BadId);
        }
        let status = text(status).map_or(Ok(Status::Success), |status| status.parse())?;
        Ok(Self { status, id: text(id), reason: text(reason), data })
    }
}

fn text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

fn excerpt(text: &str) -> String {
    text.chars().take(QUOTED).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn parse(body: &str) -> Result<Signal, BodyError> {
        Signal::parse(body.as_bytes())
    }

    #[test]
    fn no_body_or_no_status_is_success() {
        for body in ["", " \r\n", "{}", r#"{"status": null}"#] {
            assert_eq!(parse(body), Ok(Signal::new(Status::Success)), "{body:?}");
        }
    }

    #[test]
    fn letter_case_and_blanks_do_not_matter_and_a_numeric_id_is_a_string() {
        let signal = parse(r#" {"Status": " Failure ", "ID": 7, "Data": [1]}"#).unwrap();
        let id = Some("7".into());
        assert_eq!(signal, Signal { status: Status::Failure, id, reason: None, data: json!([1]) });
    }

    #[test]
    fn each_refusal_names_its_cause() {
        for (body, cause) in [
            (r#"{"status":"#, "line 1 column 10"),
            (r#"{"state": 1}"#, r#"unknown key "state""#),
            (r#"{"status": "OK"}"#, r#"unknown status "OK""#),
            (r#"{"status": ""}"#, r#"unknown status """#),
            (r#"{"status": "SUCCESS", "Status": "FAILURE"}"#, "twice"),
            (r#"{"id": []}"#, "string or a number"),
            ("[]", "JSON object"),
            ("\u{feff}{}", "byte order mark"),
            (&"[".repeat(100_000), "recursion limit"),
        ] {
            let error = parse(body).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert_eq!(parse(&" ".repeat(MAX_BODY + 1)), Err(BodyError::TooLarge));
    }

    proptest! {
        #[test]
        fn what_is_written_reads_back(id: Option<String>, reason: Option<String>, data: String) {
            let signal = Signal { status: Status::Warning, id, reason, data: data.into() };
            let body = serde_json::to_vec(&signal).unwrap();
            prop_assert_eq!(Signal::parse(&body), Ok(signal));
            prop_assert!(Signal::parse(&body[..body.len() - 1]).is_err());
        }
    }
}
