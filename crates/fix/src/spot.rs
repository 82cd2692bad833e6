//! Where in a script its guard goes.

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

/// The offset in the source at which the guard goes: the end of the first line, or the start of `runcmd`.
pub(crate) fn insertion_point(source: &Source, script: &ScriptFacts) -> Option<usize> {
    let locate = |offset| script.text.locate(source, offset);
    Some(match (script.runcmd, first_line(script.text.as_str())) {
        (Some(dash), _) => locate(dash),
        (None, "") => locate(0),
        (None, line) => {
            let rest = source.text().get(locate(line.len() - 1) + 1..)?;
            source.text().len() - rest.trim_start_matches([' ', '\t']).len()
        }
    })
}

/// What goes there.
pub(crate) fn with_its_break(script: &ScriptFacts, guard: &str) -> String {
    let text = script.text.as_str();
    match (script.runcmd, first_line(text)) {
        (Some(dash), _) => {
            let margin = &text[line_start(text, dash)..dash];
            format!("- |{}\n{margin}", format!("\n{guard}").replace('\n', &format!("\n{margin}  ")))
        }
        (None, "") => format!("{guard}\n"),
        (None, _) => format!("\n{guard}"),
    }
}

pub(crate) fn line_start(source: &str, at: usize) -> usize {
    source[..at].rfind('\n').map_or(0, |end| end + 1)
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
