//! A call that was bad input. Its parser has given up, so the handle and the secrets have to be
//! picked out of the bare words.

use std::ffi::OsString;
use std::path::Path;

use ros_signal::{Handle, text};

use super::{MAX_CAUSE, tell_all};
use crate::claims::News;
use crate::secrets::mask;

const COMMANDS: [&str; 4] = ["send", "run", "curl", "submit"];

/// Tells any supervisor above us that `call`, our command line, was bad input and sent nothing. It
/// may have been meant as a FAILURE. `handle` is its handle, if it was read that far.
pub fn reject(call: &[OsString], handle: Option<&Handle>, error: &str) {
    let words: Vec<String> = call.iter().map(|word| word.to_string_lossy().into()).collect();
    let Some(handle) = handle.cloned().or_else(|| handle_in(&words)) else { return };

    let mask = mask(Some(&handle), &values(&words, "--mask"), &values(&words, "--mask-env"));
    let error = mask.apply_to_log(error);
    // clap goes on with advice after a blank line.
    let cause = error.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let why = format!("its call of `{}` was rejected: {cause}", name(&words));
    tell_all(&handle, &News::Rejected(text::one_line(&why, MAX_CAUSE)));
}

fn handle_in(words: &[String]) -> Option<Handle> {
    // A pipe cannot be read a second time.
    let readable = |text: &String| text.strip_prefix('@').is_none_or(|it| Path::new(it).is_file());
    let named = values(words, "--handle").into_iter().chain(std::env::var("ROS_HANDLE"));
    named.filter(readable).find_map(|text| Handle::load(&text).ok())
}

/// Each value of `option`, given as the next word or after `=`.
fn values(words: &[String], option: &str) -> Vec<String> {
    let value = |(at, word): (usize, &String)| match word.strip_prefix(option)? {
        "" => words.get(at + 1).cloned(),
        rest => rest.strip_prefix('=').map(String::from),
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// Such as `ros-notify send`. The arguments stay out: they may hold passwords.
fn name(words: &[String]) -> String {
    let program = words
        .first()
        .and_then(|path| path.rsplit(std::path::is_separator).next())
        .unwrap_or_default();
    match words.iter().find(|word| COMMANDS.contains(&word.as_str())) {
        Some(command) => format!("{program} {command}"),
        None => program.to_owned(),
    }
}
