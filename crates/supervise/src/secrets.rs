//! The secrets that the user names, to us or to our supervisors.

use std::env;

use ros_signal::{Handle, Mask, suspects};

/// One secret on each line.
pub(crate) const SECRETS: &str = "ROS_NOTIFY_MASK";

/// `texts`, the values of `variables`, and the secrets that were named to our supervisors.
pub fn secrets(texts: &[String], variables: &[String]) -> Vec<String> {
    let names = variables.iter().map(String::as_str).chain([SECRETS]);
    let values = names.filter_map(env::var_os).map(|value| value.to_string_lossy().into_owned());
    texts.iter().cloned().chain(values).collect()
}

/// Masks the secrets of `handle`, the [`secrets`] that were named, and those in our environment.
pub fn mask(handle: Option<&Handle>, texts: &[String], variables: &[String]) -> Mask {
    let of_the_handle = handle.map(Handle::mask).unwrap_or_default();
    of_the_handle.with(secrets(texts, variables)).suspecting(suspects::in_environment())
}

/// Warns of each of `variables` that holds no secret, since its name is likely to be misspelt.
pub fn warn_of_unset<'a>(variables: impl IntoIterator<Item = &'a String>) {
    for name in variables {
        if env::var_os(name).is_none_or(|value| value.is_empty()) {
            // What was given may be the secret itself, as in `--mask-env $PASSWORD`.
            let is_name = name.bytes().all(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
            let name = if is_name { name } else { "***" };
            tracing::warn!("--mask-env {name}: the variable is empty or not exported here");
        }
    }
}
