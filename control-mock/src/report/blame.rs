//! Whether a script's trouble is the simulation's doing rather than the template's.

use ros_protocol::InvocationStatus;

use crate::sim::Override;
use crate::stack::{Phase, Script, Stack, What};
use crate::text::last_lines;

/// These stubs run their command, so nothing is missing after them.
const PASS_THROUGH: [&str; 3] = ["sudo", "su", "runuser"];

/// What the output says when a script meets a way in which a host is no real server.
const GAPS: [(&str, &str); 5] = [
    ("Missing parentheses in call to 'print'", "python is Python 3 here, whatever the image has"),
    ("Temporary failure in name resolution", "the host is offline"),
    ("Name or service not known", "the host is offline"),
    ("Network is unreachable", "the host is offline, and has only loopback"),
    ("command not found", "if the real image has that command, stand in for it with --stub"),
];

/// A note on the stub, or the gap in the simulation, from which the trouble follows or may.
pub(super) fn note(stack: &Stack, script: &Script, overrides: &[Override]) -> Option<String> {
    use InvocationStatus::{Aborted, Error, Invalid};
    let cut_off =
        script.ending.as_ref().is_some_and(|it| matches!(it.status, Invalid | Error | Aborted));
    if cut_off || script.not_run.is_some() {
        return None;
    }
    let on_host = stack.host_scripts(&script.host).flat_map(|script| &script.stubbed.listed);
    let mut stubbed: Vec<_> = on_host.map(String::as_str).collect();
    if let Some(line) =
        stubbed.iter().rfind(|line| overrides.iter().any(|it| it.name == program(line)))
    {
        return Some(format!("this follows `{line}`, which --stub replaced"));
    }
    stubbed.retain(|line| !PASS_THROUGH.contains(&program(line)));

    let output = last_lines(&script.output, 3).join(" ");
    let last_failed = script.failed.listed.last().map_or("", String::as_str);
    // Our own programs are real here, whatever their arguments may mention.
    if last_failed
        .split(' ')
        .any(|word| word.ends_with("ros-notify") || word.ends_with("ros-agent"))
    {
        return None;
    }
    let trouble: Vec<_> = words(last_failed).chain(words(&output)).collect();
    if let Some(line) = stubbed.iter().rfind(|line| supplies(line, &trouble)) {
        return Some(format!("this follows from a stub: offline, nothing came of `{line}`"));
    }
    let gap = GAPS.iter().find(|(sign, _)| output.contains(sign)).map(|(_, gap)| (*gap).to_owned());
    if stubbed.is_empty() || stack.status.phase == Phase::Complete || works_elsewhere(stack, script)
    {
        return gap;
    }
    let starts = |line: &&&str| matches!(program(line), "systemctl" | "service" | "docker");
    Some(match (stubbed.iter().rfind(starts).filter(|_| script.is_open()), gap) {
        (Some(line), _) => format!(
            "this may follow from a stub: it may be waiting for what `{line}` did not start"
        ),
        (None, Some(gap)) => format!("this may follow from a stub, which installs nothing; {gap}"),
        (None, None) => {
            "this may follow from a stub: offline, nothing is installed, fetched or started".into()
        }
    })
}

fn program(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}

/// Whether the last part of an argument, such as a package, a service or a download, is in `trouble`.
fn supplies(line: &str, trouble: &[&str]) -> bool {
    let arguments = line.split(' ').skip(1).filter(|argument| !argument.starts_with('-'));
    let mut supplied = arguments.filter_map(|argument| words(argument.rsplit('/').next()?).next());
    supplied.any(|word| trouble.contains(&word))
}

/// Whether the same script signalled from another host, where the same stubs did no harm.
fn works_elsewhere(stack: &Stack, script: &Script) -> bool {
    let has_signalled = |host: &str| {
        let from_it =
            |what: &What| matches!(what, What::Signal { sender: Some(it), .. } if it.host == host);
        stack.events().iter().any(|event| from_it(&event.what))
    };
    let mut twins =
        stack.scripts.iter().filter(|it| it.resource == script.resource && it.host != script.host);
    twins.any(|it| it.failed.count == 0 && it.succeeded() && has_signalled(&it.host))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    const COMMON: [&str; 8] =
        ["install", "update", "start", "restart", "enable", "root", "http", "https"];
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| {
        word.len() >= 3 && word.starts_with(char::is_alphabetic) && !COMMON.contains(word)
    })
}
