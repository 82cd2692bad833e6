//! The bytes of a signal, for ROS and for CloudFormation.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::text::{json_size, shorten};
use super::{InputError, Mask};
use crate::{MAX_BODY, Signal, Status};

/// The size to which we cut the text of a body. It is CloudFormation's limit; ROS documents none.
const COMPOSED_LIMIT: usize = 4096;
/// What a reason keeps when it has to share the body, and all that CloudFormation shows of one.
const REASON_LIMIT: usize = 1024;

/// The kind of service behind a handle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Protocol {
    /// Alibaba Cloud ROS, and OpenStack Heat
    #[default]
    Ros,
    /// An AWS CloudFormation wait condition
    Cfn,
}

/// A signal that has been checked and is ready to send.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub status: Status,
    pub(super) has_id: bool,
    pub(super) json: String,
}

impl Body {
    /// Writes `signal` with its secrets masked, and says whether text had to be cut. A reason is cut
    /// to fit [`COMPOSED_LIMIT`], and so is the text of a FAILURE. Other data goes whole or not at all.
    pub(super) fn compose(
        mut signal: Signal,
        protocol: Protocol,
        mask: &Mask,
    ) -> Result<(Self, bool), InputError> {
        signal.reason = signal.reason.map(|reason| mask.apply_to_log(&reason));
        mask.apply_to_data(&mut signal.data, signal.status);
        // The data of any other signal is the stack's to use.
        let may_cut_data = signal.status == Status::Failure && signal.data.is_string();
        if protocol == Protocol::Cfn {
            adapt_to_cfn(&mut signal)?;
        }
        let excess = |signal: &Signal| write(signal, protocol).len().saturating_sub(COMPOSED_LIMIT);
        let whole = signal.clone();

        let over = excess(&signal);
        if let Some(reason) = &mut signal.reason {
            *reason = shorten(reason, json_size(reason).saturating_sub(over).max(REASON_LIMIT));
        }
        let over = excess(&signal);
        if let Value::String(data) = &mut signal.data
            && may_cut_data
        {
            *data = shorten(data, json_size(data).saturating_sub(over));
        }
        let (json, cut) = (write(&signal, protocol), signal != whole);
        let limit = if protocol == Protocol::Cfn { COMPOSED_LIMIT } else { MAX_BODY };
        if json.len() > limit {
            return Err(InputError::Signal(format!(
                "the data makes a signal of {} bytes, which is over the limit of {limit}",
                json.len()
            )));
        }
        Ok((Self { status: signal.status, has_id: signal.id.is_some(), json }, cut))
    }

    /// Checks a body that the user wrote for ROS, and keeps its bytes. `id` is added if given.
    pub(super) fn verbatim(bytes: &[u8], id: Option<&str>) -> Result<Self, InputError> {
        let signal = Signal::parse(bytes)?;
        let mut json = String::from_utf8_lossy(bytes).into_owned();
        match (id, &signal.id) {
            (Some(given), Some(own)) if given != own => {
                return Err(InputError::Signal("the body has an id, and --id another".into()));
            }
            (Some(id), None) => {
                let open = json.trim_end().strip_suffix('}').unwrap_or("{").trim();
                let comma = if open == "{" { "" } else { ", " };
                json = format!("{open}{comma}\"id\": {}}}", Value::from(id));
            }
            _ => {}
        }
        Ok(Self { status: signal.status, has_id: id.is_some() || signal.id.is_some(), json })
    }

    /// [`Self::verbatim`] for Swift. Heat reads the object later, and takes a key or a status in
    /// another letter case for a success.
    pub(super) fn in_heats_case(bytes: &[u8], id: Option<&str>) -> Result<Self, InputError> {
        Self::verbatim(write(&Signal::parse(bytes)?, Protocol::Ros).as_bytes(), id)
    }

    /// Rewrites for CloudFormation a body that the user wrote for either service. Nothing is cut.
    pub(super) fn translated(bytes: &[u8], fallback_id: String) -> Result<Self, InputError> {
        let mut signal = match serde_json::from_slice(bytes) {
            Ok(Value::Object(mut object)) => {
                if let Some(id) = object.remove("UniqueId") {
                    object.insert("id".into(), id);
                }
                Signal::parse(Value::Object(object).to_string().as_bytes())?
            }
            _ => Signal::parse(bytes)?,
        };
        signal.id.get_or_insert(fallback_id);
        match Self::compose(signal, Protocol::Cfn, &Mask::default())? {
            (body, false) => Ok(body),
            (_, true) => Err(InputError::Signal(format!(
                "the body is over CloudFormation's limit of {COMPOSED_LIMIT} bytes"
            ))),
        }
    }
}

/// CloudFormation knows no WARNING, needs an id, and takes only strings.
fn adapt_to_cfn(signal: &mut Signal) -> Result<(), InputError> {
    if signal.status == Status::Warning {
        return Err(InputError::Signal("CloudFormation has no WARNING status".into()));
    }
    signal.data = match signal.data.take() {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    };
    signal.reason = signal.reason.as_deref().map(|reason| shorten(reason, REASON_LIMIT));
    Ok(())
}

fn write(signal: &Signal, protocol: Protocol) -> String {
    match protocol {
        Protocol::Ros => serde_json::to_string(signal).expect("a signal's keys are strings"),
        Protocol::Cfn => {
            // Any other character makes the stack show an error in place of the reason.
            let printable = |c| match c {
                ' '..='~' => c,
                '\n' | '\t' => ' ',
                _ => '?',
            };
            let reason: String =
                signal.reason.iter().flat_map(|r| r.chars()).map(printable).collect();
            let Signal { status, id, data, .. } = signal;
            json!({"Status": status, "UniqueId": id, "Data": data, "Reason": reason}).to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_id_is_added_without_touching_the_rest() {
        let with_id = |body: &str| Body::verbatim(body.as_bytes(), Some("a\"")).unwrap().json;
        assert_eq!(with_id(""), r#"{"id": "a\""}"#);
        assert_eq!(with_id(" { } "), r#"{"id": "a\""}"#);
        assert_eq!(with_id(r#"{"Data":1.10}"#), r#"{"Data":1.10, "id": "a\""}"#);
        assert!(Body::verbatim(br#"{"id": 1}"#, Some("2")).is_err());
    }

    proptest! {
        #[test]
        fn any_text_fits(reason in "(?s).{0,9}", data in "(?s).{0,9}", n in 0..900usize, cfn: bool) {
            let protocol = if cfn { Protocol::Cfn } else { Protocol::Ros };
            let signal = Signal {
                status: Status::Failure,
                id: Some("id".into()),
                reason: Some(reason.repeat(n)),
                data: data.repeat(n).into(),
            };
            let (body, cut) = Body::compose(signal.clone(), protocol, &Mask::default()).unwrap();
            prop_assert!(body.json.len() <= COMPOSED_LIMIT);
            prop_assert!(cfn || cut != (Signal::parse(body.json.as_bytes()).unwrap() == signal));
        }
    }
}
