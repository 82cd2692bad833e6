//! What `fix` puts in a script outside its guard: words before commands, and an option after a CurlCli.

use std::ops::Range;

use ros_check::guard::{COUNT, MUST, RESUME, SIGNAL, SIGNAL_ONCE};
use ros_check::survey::ScriptFacts;
use ros_model::Document;

use crate::edit::{Addition, Edit};
use crate::items::Item;
use crate::notify_guard::{self, FETCHED, PROGRAM};
use crate::saved_answer;

/// It ends an addition that is an item of its own, where items are joined by line breaks.
const GOES_ON: &str = "\\\n";

pub(crate) fn before_signals(
    script: &ScriptFacts,
    handle: &str,
    prefix: impl Fn(bool) -> String,
) -> Vec<Addition> {
    let wait = script.waits.iter().find(|it| it.handle == handle);
    let commands = wait.into_iter().flat_map(|it| &it.signal_commands);
    commands.map(|it| (it.at, prefix(it.is_special))).collect()
}

pub(crate) fn before_pipelines(script: &ScriptFacts) -> Vec<Addition> {
    let signals =
        Vec::from_iter(script.waits.iter().flat_map(|it| &it.signal_commands).map(|it| it.at));
    let is_free = |at: &&usize| !signals.contains(at) && script.text.is_literal(**at);
    script.hidden_commands.iter().filter(is_free).map(|&at| (at, MUST.into())).collect()
}

pub(crate) fn around_loops(script: &ScriptFacts) -> Vec<Addition> {
    let text = if script.runcmd.is_none() { script.text.as_str() } else { "" };
    let loops = ros_shell::quiet_loops(text.as_bytes()).into_iter();
    // Any other last character may be an escape, and so longer in the file.
    let loops = loops.filter(|it| text[..it.end].ends_with(|it: char| it.is_ascii_alphanumeric()));
    let loops = loops.filter(|it| script.text.is_literal(it.end - 1));
    loops.flat_map(|it| [(it.start, COUNT.into()), (it.end, RESUME.into())]).collect()
}

pub(crate) fn edit(template: &dyn Document, script: &ScriptFacts, (at, text): &Addition) -> Edit {
    let source = template.source();
    if text == RESUME {
        return Edit::insert(script.text.locate(source, *at - 1) + 1, text.clone());
    }
    // White space has no place of its own in the source. It is found at the next word.
    if text.starts_with(' ') && script.text.as_str()[*at..].starts_with(' ') {
        return Edit::insert(script.text.locate(source, *at), format!("{} ", text.trim_start()));
    }
    let at = script.text.locate(source, *at);
    match Item::that_reads_an_attribute(template, at) {
        Some(item) if item.separator == "\n" => item.put_before(&format!("{text}\\")),
        Some(item) => item.put_before(text),
        None => Edit::insert(at, text.clone()),
    }
}

/// Where they are in a script that has a guard of any version, in order.
pub(crate) fn found(script: &ScriptFacts) -> Vec<Range<usize>> {
    let (text, Some(guard)) = (script.text.as_str(), &script.guard) else { return Vec::new() };
    let words = match guard.is_shell {
        true => [SIGNAL, SIGNAL_ONCE, MUST, COUNT, RESUME, saved_answer::OPTION]
            .map(String::from)
            .to_vec(),
        false => [(FETCHED, true), (FETCHED, false), (PROGRAM, true), (PROGRAM, false)]
            .map(|(program, has_an_id)| notify_guard::prefix(program, has_an_id))
            .to_vec(),
    };
    let mut found: Vec<Range<usize>> = Vec::new();
    for word in &words {
        for (at, _) in text.match_indices(word).filter(|(at, _)| !guard.span.contains(at)) {
            let end = at + word.len();
            let end = if text[end..].starts_with(GOES_ON) { end + GOES_ON.len() } else { end };
            let is_ours = guard.is_shell || text[end..].starts_with("curl -i -X POST");
            if is_ours && !found.iter().any(|it| it.contains(&at)) {
                found.push(at..end);
            }
        }
    }
    found.sort_by_key(|it| it.start);
    found
}
