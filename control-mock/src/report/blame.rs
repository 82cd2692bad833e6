//! Whether a script's trouble is the simulation's doing rather than the template's.

use ros_protocol::InvocationStatus;

use crate::sim::Override;
use crate::stack::{Phase, Script, Stack, What};
use crate::text::last_lines;

/// A note on the stub from which the trouble follows, or may.
pub(super) fn stub_to_blame(
    stack: &Stack,
    script: &Script,
    overrides: &[Override],
) -> Option<String> {
    let ran = script.ending.as_ref().is_none_or(|it| {
        !matches!(
            it.status,
            InvocationStatus::Invalid | InvocationStatus::Error | InvocationStatus::Aborted
        )
    });
    let on_host = stack.host_scripts(&script.host).flat_map(|script| &script.stubbed.listed);
    let stubbed: Vec<_> = on_host.filter(|_| ran && script.not_run.is_none()).collect();
    let is_override =
        |line: &&&String| overrides.iter().any(|it| line.split(' ').next() == Some(&it.name));
    if let Some(line) = stubbed.iter().rfind(is_override) {
        return Some(format!("note:    this follows `{line}`, which --stub replaced"));
    }
    let last_failed = script.failed.listed.last().map_or("", String::as_str);
    let trouble = format!("{last_failed} {}", last_lines(&script.output, 3).join(" "));
    let trouble: Vec<_> = words(&trouble).collect();
    // The last part of each argument: a package, a service or a downloaded file.
    let supplies = |line: &&&String| {
        let arguments = line.split(' ').skip(1).filter(|argument| !argument.starts_with('-'));
        arguments
            .filter_map(|argument| words(argument.rsplit('/').next()?).next())
            .any(|word| trouble.contains(&word))
    };
    // Then the same stubs did no harm on another host.
    let works_elsewhere = || {
        let clean = |other: &&Script| {
            other.failed.count == 0
                && other.ending.as_ref().is_some_and(|it| it.status == InvocationStatus::Success)
        };
        let has_signalled = |other: &Script| {
            stack.events().iter().any(|event| matches!(&event.what, What::Signal { sender: Some(it), .. } if it.host == other.host))
        };
        stack
            .scripts
            .iter()
            .filter(|other| other.resource == script.resource && other.host != script.host)
            .filter(clean)
            .any(has_signalled)
    };
    match stubbed.iter().rfind(supplies) {
        Some(line) => Some(format!("note:    this follows from a stub: offline, nothing came of `{line}`")),
        None if stubbed.is_empty() || stack.status.phase == Phase::Complete || works_elsewhere() => None,
        None => Some("note:    this may follow from a stub: offline, nothing is installed, fetched or started".into()),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    const COMMON: [&str; 8] =
        ["install", "update", "start", "restart", "enable", "root", "http", "https"];
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| {
        word.len() >= 3 && word.starts_with(char::is_alphabetic) && !COMMON.contains(word)
    })
}
