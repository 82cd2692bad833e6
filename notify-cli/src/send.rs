//! The forms that send one signal now.

use std::io::Write;
use std::path::Path;

use ros_signal::{Destination, MAX_BODY, Mask, Signal, Status, read_input, text};
use ros_supervise::{claim, inherit};
use serde_json::Value;

use crate::Error;
use ros_usage::notify::{Fields, Verbatim};

/// The most that `--data-file` reads. Only its head and tail are sent.
const MAX_DATA_FILE: usize = 64 * 1024 * 1024;

/// The bare form and the curl form.
pub(crate) async fn verbatim(to: &Destination, given: Verbatim) -> Result<(), Error> {
    let argument = given.data.as_ref().or(given.data_binary.as_ref());
    let bytes = match argument.map(|argument| (argument, argument.strip_prefix('@'))) {
        None => Vec::new(),
        Some((body, None)) => body.clone().into_bytes(),
        Some((_, Some(path))) => {
            let mut bytes = text::without_bom(&read_input(Path::new(path), MAX_BODY)?).to_vec();
            if given.data.is_some() {
                bytes.retain(|byte| !b"\r\n".contains(byte));
            }
            bytes
        }
    };
    if argument.is_some() && bytes.trim_ascii().is_empty() {
        tracing::warn!("the body is empty, which means SUCCESS");
    }
    let answer = claim::deliver(to, &to.verbatim(&without_named_secrets(bytes))?).await?;
    let answer = to.handle.mask().apply(&text::clean(&answer));
    // The signal has arrived, so trouble with showing the answer must not read as a failure.
    let shown = match given.output.filter(|path| path != Path::new("-")) {
        Some(path) => std::fs::write(path, answer),
        None if answer.is_empty() => Ok(()),
        None => writeln!(std::io::stdout(), "{}", answer.trim_end()),
    };
    shown.unwrap_or_else(|error| tracing::warn!("cannot write the server's answer: {error}"));
    Ok(())
}

/// `body`, rewritten only if its reason or data holds a secret that was named to our supervisor.
fn without_named_secrets(body: Vec<u8>) -> Vec<u8> {
    let secrets = inherit::secrets(&[], &[]);
    if secrets.is_empty() {
        return body;
    }
    let Ok(Value::Object(original)) = serde_json::from_slice(&body) else { return body };
    let (mask, mut masked) = (Mask::default().with(secrets), original.clone());
    for (key, value) in &mut masked {
        if key.eq_ignore_ascii_case("reason") || key.eq_ignore_ascii_case("data") {
            mask.apply_to_json(value);
        }
    }
    if masked == original { body } else { Value::Object(masked).to_string().into() }
}

/// `send`.
pub(crate) async fn composed(to: &Destination, fields: Fields) -> Result<(), Error> {
    let failed = fields.exit_code.filter(|&code| code != 0);
    let status = fields.status.unwrap_or(failed.map_or(Status::Success, |_| Status::Failure));
    let reason = fields.reason.map(|reason| text::clean(reason.as_encoded_bytes())).or_else(|| {
        failed.map(|code| format!("{}: failed with exit code {code}", ros_signal::host_name()))
    });
    let data: Value = match (fields.data, fields.data_file) {
        (Some(data), _) => text::clean(data.as_encoded_bytes()).into(),
        (_, Some(path)) => {
            text::clean(&read_input(&path, MAX_DATA_FILE)?).trim_end_matches('\n').into()
        }
        _ => fields.data_json.unwrap_or_default(),
    };
    inherit::warn_of_unset(&fields.mask_env);
    let mask = to.handle.mask().with(inherit::secrets(&fields.mask, &fields.mask_env));
    let (body, cut) = to.compose(Signal { status, id: None, reason, data }, &mask)?;
    if cut {
        tracing::warn!("the text was cut to keep the signal within 4 KiB");
    }
    claim::deliver(to, &body).await?;
    Ok(())
}
