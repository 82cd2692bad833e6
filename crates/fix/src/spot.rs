//! Where in a script its guard goes.

use std::ops::Range;

use ros_check::survey::ScriptFacts;
use ros_model::Source;
use ros_template::inspect::Node;

use crate::edit::Edit;

/// Gives the guard, told whether it will lie in a Fn::Sub.
pub(crate) type Writer<'a> = &'a dyn Fn(bool) -> String;

pub(crate) struct Candidate {
    pub edits: Vec<Edit>,
    /// The guard that the script should then have, with its stand-ins.
    pub guard: String,
}

/// A script's `#!` line without the blanks at its end, or nothing.
pub(crate) fn first_line(script: &str) -> &str {
    script.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default().trim_end()
}

/// The part of the source that the guard replaces: the end of the first line, or an earlier guard.
pub(crate) fn range_of(source: &Source, script: &ScriptFacts) -> Option<Range<usize>> {
    let locate = |offset| script.text.locate(source, offset);
    Some(match (&script.guard, first_line(script.text.as_str())) {
        (Some(guard), _) => locate(guard.span.start)..locate(guard.span.end - 1) + 1,
        (None, "") => locate(0)..locate(0),
        (None, line) => {
            let rest = source.text().get(locate(line.len() - 1) + 1..)?;
            let end = source.text().len() - rest.trim_start_matches([' ', '\t']).len();
            end..end
        }
    })
}

/// What goes in that range.
pub(crate) fn with_its_break(script: &ScriptFacts, guard: &str) -> String {
    match (&script.guard, first_line(script.text.as_str())) {
        (Some(_), _) => guard.to_owned(),
        (None, "") => format!("{guard}\n"),
        (None, _) => format!("\n{guard}"),
    }
}

/// The nodes from `node` down to the first that `is_wanted`.
pub(crate) fn path_to<'a>(
    node: &'a Node,
    is_wanted: &dyn Fn(&Node) -> bool,
) -> Option<Vec<&'a Node>> {
    if is_wanted(node) {
        return Some(vec![node]);
    }
    let items = node.as_list().into_iter().flatten();
    let mut below = items.chain(node.entries().map(|(_, it)| &it.value));
    let mut path = below.find_map(|it| path_to(it, is_wanted))?;
    path.insert(0, node);
    Some(path)
}
