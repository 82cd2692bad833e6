//! Whether a script's trouble is the simulation's doing rather than the template's.

use ros_protocol::InvocationStatus;

use ros_engine::{Happening, Phase, ScriptView, View};
use ros_model::text::last_lines;

/// These stubs run their command, so nothing is missing after them.
const PASS_THROUGH: [&str; 3] = ["sudo", "su", "runuser"];

/// What the output says when a script meets a way in which a host is no real server.
const GAPS: [(&str, &str); 5] = [
    // CentOS 7's python is Python 2, whose `print` needs no brackets.
    ("Missing parentheses in call to 'print'", "python is Python 3 here, whatever the image has"),
    ("Temporary failure in name resolution", "the host is offline"),
    ("Name or service not known", "the host is offline"),
    ("Network is unreachable", "the host is offline, and has only loopback"),
    ("command not found", "if the real image has that command, stand in for it with --stub"),
];

/// A note on the stub, or the gap in the simulation, from which the trouble follows or may.
pub(crate) fn note(stack: &View, script: &ScriptView, replaced: &[String]) -> Option<String> {
    use InvocationStatus::{Aborted, Error, Invalid};
    let was_not_run = script.ended.is_none() && !script.is_open;
    if was_not_run || matches!(script.ended, Some((_, Invalid | Error | Aborted))) {
        return None;
    }
    let on_host = stack.scripts().filter(|it| it.host == script.host).flat_map(|it| it.stubbed());
    let on_host = Vec::from_iter(on_host);
    let mut stubbed = Vec::from_iter(on_host.iter().map(String::as_str));
    if let Some(line) = stubbed.iter().rfind(|line| replaced.iter().any(|it| it == program(line))) {
        return Some(format!("this follows `{line}`, which --stub replaced"));
    }
    stubbed.retain(|line| !PASS_THROUGH.contains(&program(line)));

    let (failed, output) = (script.failed(), script.output());
    let output = last_lines(&output, 3).join(" ");
    let last_failed = failed.last().map_or("", String::as_str);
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
    if stubbed.is_empty()
        || stack.status().phase == Phase::Complete
        || works_elsewhere(stack, script)
    {
        return gap;
    }
    let starts = |line: &&&str| matches!(program(line), "systemctl" | "service" | "docker");
    Some(match (stubbed.iter().rfind(starts).filter(|_| script.is_open), gap) {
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
fn works_elsewhere(stack: &View, script: &ScriptView) -> bool {
    let has_signalled = |host| {
        let from_it = |what: &Happening| matches!(what, Happening::Signal { sender: Some(it), .. } if it.host == host);
        stack.events().any(|event| from_it(&event.what))
    };
    let mut twins =
        stack.scripts().filter(|it| it.resource == script.resource && it.host != script.host);
    twins.any(|it| it.failed_count == 0 && it.succeeded() && has_signalled(it.host))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    const COMMON: [&str; 8] =
        ["install", "update", "start", "restart", "enable", "root", "http", "https"];
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| {
        word.len() >= 3 && word.starts_with(char::is_alphabetic) && !COMMON.contains(word)
    })
}
