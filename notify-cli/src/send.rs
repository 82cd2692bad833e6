//! The forms that send one signal now.

use std::path::Path;

use ros_signal::{
    Destination, InputError, MAX_BODY, Signal, Status, exact_text, read_data, read_input, text,
};
use ros_supervise::{announcements, inherit};
use ros_usage::notify::{Fields, Verbatim};
use serde_json::Value;

use crate::Error;
use crate::answer::Exchange;

/// The most that `--data-file` reads for a FAILURE. Only its head and tail are sent.
const MAX_LOG: usize = 64 * 1024 * 1024;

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
    let body = to.verbatim(&without_secrets(bytes))?;
    let format = given.write_out.as_deref().unwrap_or_default();
    let format = match format.strip_prefix('@') {
        Some(path) => text::clean(&read_input(Path::new(path), MAX_BODY)?).replace('\n', ""),
        None => format.into(),
    };

    let started = ros_clock::now();
    let result = announcements::deliver(to, &body).await;
    let exchange = Exchange { result: &result, took: ros_clock::now() - started };
    // Trouble with showing the answer says nothing of whether the signal has arrived.
    match exchange.print(&to.handle, &given, &format) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            tracing::warn!("cannot write the server's answer: {error}");
        }
        _ => {}
    }
    Ok(result.map(drop)?)
}

/// `body`, rewritten only if its reason or its data holds a secret.
fn without_secrets(body: Vec<u8>) -> Vec<u8> {
    let Ok(Signal { status, .. }) = Signal::parse(&body) else { return body };
    let Ok(Value::Object(original)) = serde_json::from_slice(&body) else { return body };
    let (mask, mut masked) = (inherit::mask(None, &[], &[]), original.clone());
    for (key, value) in &mut masked {
        if key.eq_ignore_ascii_case("reason") || key.eq_ignore_ascii_case("data") {
            mask.apply_to_data(value, status);
        }
    }
    if masked == original { body } else { Value::Object(masked).to_string().into() }
}

/// `send`.
pub(crate) async fn composed(to: &Destination, fields: Fields) -> Result<(), Error> {
    let failed = fields.exit_code.filter(|&code| code != 0);
    let status = fields.status.unwrap_or(failed.map_or(Status::Success, |_| Status::Failure));
    let data = data(&fields, status)?;
    let reason = fields.reason.map(|reason| text::clean(reason.as_encoded_bytes())).or_else(|| {
        failed.map(|code| format!("{}: failed with exit code {code}", ros_signal::host_name()))
    });
    inherit::warn_of_unset(&fields.mask_env);
    let mask = inherit::mask(Some(&to.handle), &fields.mask, &fields.mask_env);
    let (body, cut) = to.compose(Signal { status, id: None, reason, data }, &mask)?;
    if cut {
        tracing::warn!("the text that explains the signal was cut to keep it within 4 KiB");
    }
    announcements::deliver(to, &body).await?;
    Ok(())
}

/// The text of a FAILURE is for people, so it is cleaned. Any other data is the stack's to use.
fn data(fields: &Fields, status: Status) -> Result<Value, InputError> {
    let is_log = status == Status::Failure;
    Ok(match (&fields.data, &fields.data_file) {
        (Some(data), _) if is_log => text::clean(data.as_encoded_bytes()).into(),
        (Some(data), _) => exact_text(data.as_encoded_bytes(), "--data")?.into(),
        (_, Some(path)) if is_log => {
            text::clean(&read_input(path, MAX_LOG)?).trim_end_matches('\n').into()
        }
        (_, Some(path)) => read_data(path)?.into(),
        _ => fields.data_json.clone().unwrap_or_default(),
    })
}
