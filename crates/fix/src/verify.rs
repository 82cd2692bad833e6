//! Whether an edit has given a script its guard, or taken it out, and changed nothing else.

use ros_check::guard::CLI;
use ros_check::survey::ScriptFacts;

use crate::additions;
use crate::form::REGION;
use crate::spot::{first_line, line_start, with_its_break};

/// What one script is to gain.
pub(crate) struct Gain {
    /// With its stand-ins.
    pub guard: String,
    /// The one that the guard signals.
    pub handle: String,
    pub additions: Vec<crate::edit::Addition>,
}

impl Gain {
    fn guard_for(&self, old: &ScriptFacts) -> String {
        let wait = old.waits.iter().find(|it| it.handle == self.handle);
        self.guard.replace(CLI, wait.map_or("", |it| &it.curl_cli))
    }

    pub(crate) fn is_made(&self, old: &ScriptFacts, new: &ScriptFacts, region: &str) -> bool {
        let (text, Some(guard)) = (new.text.as_str(), &new.guard) else { return false };
        let margin = &text[line_start(text, guard.span.start)..guard.span.start];
        // Only YAML takes a margin off again, and a here-document would not end behind one.
        let is_at_the_margin =
            |line: &str| !line.starts_with(' ') || !line.ends_with("END_OF_WATCHER");
        has_the_lines(&text[guard.span.clone()], &self.guard_for(old).replace(REGION, region))
            && margin.trim().is_empty()
            && (new.runcmd.is_some()
                || text[..guard.span.start].trim() == first_line(old.text.as_str()))
            && (new.runcmd.is_some() || text[guard.span.clone()].lines().all(is_at_the_margin))
            && text[guard.span.end..].lines().next().unwrap_or_default().trim().is_empty()
            && new.shell.is_ok()
            && additions::found(new).len() == self.additions.len()
            && is_bare(new, old)
    }

    /// The limit that it would take the script past, in words.
    pub(crate) fn passed_limit(&self, old: &ScriptFacts) -> Option<String> {
        let mut new = with_its_break(old, &self.guard_for(old)) + old.text.as_str();
        new.extend(self.additions.iter().map(|(_, text)| text.as_str()));
        let (before, after) = (old.limit.measure(old.text.as_str()), old.limit.measure(&new));
        let limit = old.limit.bytes.into_iter().find(|&limit| before <= limit && after > limit)?;
        let unit = old.limit.unit();
        let advice = "move a part of it to a command of its own, or try --preinstalled or --fetch";
        Some(format!(
            "with a guard it would have {after} {unit}, and the limit is {limit}; {advice}"
        ))
    }
}

/// Whether `bare` is `guarded` without its guard and its additions.
pub(crate) fn is_bare(guarded: &ScriptFacts, bare: &ScriptFacts) -> bool {
    let (Some(guard), None) = (&guarded.guard, &bare.guard) else { return false };
    let (mut text, wanted) = (guarded.text.as_str().to_owned(), bare.text.as_str());
    additions::found(guarded).into_iter().rev().for_each(|it| text.replace_range(it, ""));
    let head = &text[..guarded.runcmd.unwrap_or(guard.span.start)];
    let (head, tail) = (head.trim(), text.get(guard.span.end..).unwrap_or_default().trim_start());
    let rest = wanted.trim_start().strip_prefix(head).map(str::trim_start);
    // An item of a Fn::Join may hold a copy of the first line, and the script's own is then a comment.
    rest == Some(tail) || head == first_line(wanted) && tail.trim_end() == wanted.trim()
}

/// YAML's folded styles lose margins, and add empty lines.
pub(crate) fn has_the_lines(text: &str, wanted: &str) -> bool {
    let lines = |text| str::lines(text).map(str::trim).filter(|line| !line.is_empty());
    lines(text).eq(lines(wanted))
}
