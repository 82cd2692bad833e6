//! The edits that take a guard of any version out of a script, with all that came with it.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_check::guard::{Guard, START};
use ros_check::survey::ScriptFacts;
use ros_model::Document;

use crate::additions;
use crate::edit::Edit;
use crate::items::Item;
use crate::notify_guard::PROGRAM;
use crate::place::Place;
use crate::scalar::{NEW_KEY, RENAMED};
use crate::spot::{first_line, insertion_point};

pub(crate) fn edits(template: &dyn Document, script: &ScriptFacts) -> Option<Vec<Edit>> {
    let (guard, text) = (script.guard.as_ref()?, script.text.as_str());
    let place = Place::of(template, script);
    if let Some(Place::Scalar(scalar)) = &place
        && let Some(edit) = scalar.with_decoded(|it| BASE64_STANDARD.encode(without_guard(it)))
    {
        return Some(vec![edit]);
    }
    let source = template.source();
    let locate = |offset| script.text.locate(source, offset);
    let delete = |range| Edit { range, text: String::new() };
    let mut edits = vec![delete(range_of_guard(template, script, guard)?)];
    for found in additions::found(script) {
        let word = text[found.clone()].trim_end_matches(['\\', '\n']);
        let start = locate(found.start) - usize::from(word.starts_with(' '));
        let own = Item::that_holds(template, start)
            .filter(|(_, text)| text.trim_end_matches('\\') == word);
        edits.push(delete(own.map_or(Some(start..start + word.len()), |(item, _)| item.range())?));
    }
    if let Some(Place::Scalar(scalar)) = &place {
        edits.extend(scalar.renamed_key(RENAMED, PROGRAM));
        let maps = scalar.replacements().filter_map(|arguments| arguments.items().first());
        for map in maps {
            let mut entries =
                map.entries().skip_while(|(key, _)| *key != NEW_KEY).map(|it| it.1.at);
            edits.extend(entries.next().zip(entries.next()).map(|(own, next)| delete(own..next)));
        }
    }
    Some(edits)
}

fn range_of_guard(
    template: &dyn Document,
    script: &ScriptFacts,
    guard: &Guard,
) -> Option<std::ops::Range<usize>> {
    let (source, text) = (template.source(), script.text.as_str());
    let locate = |offset| script.text.locate(source, offset);
    let (start, line) = (locate(guard.span.start), first_line(text));
    // An item of its own may start with a copy of the script's first line.
    let is_a_copy = !line.is_empty() && text[guard.span.end..].trim_start().starts_with(line);
    let own = Item::that_holds(template, start).filter(|(_, text)| {
        text.trim_end().ends_with(ros_check::guard::END) && (is_a_copy || text.starts_with(START))
    });
    let above = text[..guard.span.start].trim_end();
    match own {
        Some((item, _)) => item.range(),
        // Someone has put lines of their own above the guard.
        None if script.runcmd.is_none() && above != line => {
            Some(locate(above.len().checked_sub(1)?) + 1..locate(guard.span.end - 1) + 1)
        }
        None if script.runcmd.is_none() && !line.is_empty() => {
            Some(insertion_point(source, script)?..locate(guard.span.end - 1) + 1)
        }
        None => Some(insertion_point(source, script)?..locate(guard.span.end)),
    }
}

fn without_guard(script: &str) -> String {
    let Some(Guard { span, .. }) = Guard::find(script) else { return script.into() };
    let rest = &script[span.end..];
    format!("{}{}", &script[..span.start], rest.strip_prefix('\n').unwrap_or(rest))
}
