//! Whether an edit has given a script its guard, and changed nothing else.

use ros_check::guard::Guard;
use ros_check::survey::ScriptFacts;

use crate::form::{CLI, REGION};
use crate::saved_answer;
use crate::spot::first_line;

/// What stands before a CurlCli, so that ros-notify sends it. With the id that ROS would have given
/// it, a signal can be sent again after a lost answer.
pub(crate) fn prefix(has_the_only_signal: bool) -> &'static str {
    if has_the_only_signal { "ros-notify --id 1 " } else { "ros-notify " }
}

/// Whether `new` is `old` with `guard`. `handle` is the one that the guard signals.
pub(crate) fn has_gained(
    old: &ScriptFacts,
    new: &ScriptFacts,
    (guard, handle): (&str, &str),
    region: &str,
) -> bool {
    let Some(Guard { span, is_shell, outlasts_reboots, .. }) = &new.guard else { return false };
    let wait = old.waits.iter().find(|it| it.handle == handle);
    let curl_cli = wait.map_or("", |it| &it.curl_cli);
    let wanted = guard.replace(CLI, curl_cli).replace(REGION, region);
    let (text, line) = (new.text.as_str(), first_line(old.text.as_str()));
    let bare = |script| without_guard(script).replace(saved_answer::OPTION, "");
    let mut body = bare(new);
    let has_receipts = |script: &ScriptFacts| {
        let mut waits = script.waits.iter().filter(|it| it.handle == handle);
        waits.any(|wait| saved_answer::places(script, wait).is_ok_and(|missing| missing.is_empty()))
    };
    if *outlasts_reboots && !has_receipts(new) {
        return false;
    }
    if let Some(wait) = wait.filter(|_| !is_shell && old.guard.is_none()) {
        let is_whole = |prefixed: &String| body.matches(prefixed).count() == wait.own_signals.len();
        let mut forms = [wait.has_the_only_signal, false].map(prefix).into_iter();
        let Some(prefixed) = forms.find_map(|it| Some(format!("{it}{curl_cli}")).filter(is_whole))
        else {
            return false;
        };
        body = body.replace(&prefixed, curl_cli);
    }
    let repeats_the_line =
        body.trim_start().starts_with(line) && body.trim() == old.text.as_str().trim();
    text[span.clone()].lines().map(str::trim).eq(wanted.lines().map(str::trim))
        && text[..span.start].trim() == line
        && (line.is_empty() || text[..span.start].ends_with('\n'))
        && text[span.end..].lines().next().unwrap_or_default().trim().is_empty()
        && (body.trim_start() == bare(old).trim_start() || repeats_the_line)
}

/// What follows its first line and its guard.
fn without_guard(script: &ScriptFacts) -> &str {
    let text = script.text.as_str();
    &text[script.guard.as_ref().map_or(first_line(text).len(), |it| it.span.end)..]
}

/// The limit that the guard would take the script past, in words.
pub(crate) fn passed_limit(old: &ScriptFacts, guard: &str, handle: &str) -> Option<String> {
    let wait = old.waits.iter().find(|it| it.handle == handle);
    let guard = guard.replace(CLI, wait.map_or("", |it| &it.curl_cli));
    let receipts = wait.filter(|_| guard.contains(saved_answer::FOLDER));
    let receipts = receipts.and_then(|it| saved_answer::places(old, it).ok()).unwrap_or_default();
    let options = saved_answer::OPTION.repeat(receipts.len());
    let new = format!("{}\n{guard}{}{options}", first_line(old.text.as_str()), without_guard(old));
    let (before, after) = (old.limit.measure(old.text.as_str()), old.limit.measure(&new));
    let limit = old.limit.bytes.into_iter().find(|&limit| before <= limit && after > limit)?;
    Some(format!(
        "with a guard it would have {after} {}, and the limit is {limit}",
        old.limit.unit()
    ))
}
