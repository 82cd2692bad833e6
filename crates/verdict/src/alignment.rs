//! Lays a script as it was run beside the same script as the template spells it.
//!
//! The two differ only where a value was put in: a parameter, an attribute, or a `{{name}}`.

use std::ops::Range;

use ros_model::Text;

/// One stretch of the written script, and what stood in its place.
pub struct Stretch {
    pub written: Range<usize>,
    pub actual: Range<usize>,
    /// If not, a value was put in.
    pub is_literal: bool,
}

/// `None` if `actual` did not come from `written`.
pub fn align(written: &Text, actual: &str) -> Option<Vec<Stretch>> {
    let (text, actual) = (written.as_str().trim_end(), actual.trim_end());
    let mut is_literal = Vec::from_iter((0..text.len()).map(|at| written.is_literal(at)));
    for (start, _) in text.match_indices("{{") {
        let mark = text[start..].split(['\n', '}']).next().unwrap_or_default();
        if text[start + mark.len()..].starts_with("}}") {
            is_literal[start..start + mark.len() + 2].fill(false);
        }
    }
    let (mut stretches, mut from, mut done) = (Vec::<Stretch>::new(), 0, 0);
    for run in is_literal.chunk_by(|a, b| a == b) {
        let (written, rest) = (from..from + run.len(), &actual[done..]);
        from = written.end;
        if !run[0] {
            stretches.push(Stretch { written, actual: done..actual.len(), is_literal: false });
            continue;
        }
        let literal = text.get(written.clone())?;
        let start = match stretches.last_mut() {
            Some(value) => {
                // A value that was left as it is may hold the literal that follows it.
                let own = &text[value.written.clone()];
                let is_unchanged = rest.strip_prefix(own).is_some_and(|it| it.starts_with(literal));
                let length = match () {
                    () if from == text.len() => rest.strip_suffix(literal)?.len(),
                    () if is_unchanged => own.len(),
                    () => rest.find(literal)?,
                };
                value.actual.end = done + length;
                done + length
            }
            None => rest.starts_with(literal).then_some(0)?,
        };
        done = start + literal.len();
        stretches.push(Stretch { written, actual: start..done, is_literal: true });
    }
    stretches.last().is_some_and(|it| it.actual.end == actual.len()).then_some(stretches)
}

/// The offset in `written` at which each line of `actual` starts. Where the two do not fit, or
/// `actual` is not known, their lines are taken to be the same.
pub fn line_starts(written: &Text, actual: Option<&str>) -> Vec<usize> {
    let starts = |text: &str| {
        Vec::from_iter(
            [0].into_iter().chain(text.trim_end().match_indices('\n').map(|(at, _)| at + 1)),
        )
    };
    let Some((actual, stretches)) = actual.and_then(|it| Some((it, align(written, it)?))) else {
        return starts(written.as_str());
    };
    let in_written = |at: usize| {
        let it = &stretches[stretches.partition_point(|it| it.actual.start <= at) - 1];
        it.written.start + if it.is_literal { at - it.actual.start } else { 0 }
    };
    starts(actual).into_iter().map(in_written).collect()
}

/// cloud-init joins the entries of `runcmd` into a script, below a `#!` line. This gives where the
/// lines of that start in `text`, and a copy of `text` with blanks for all that is YAML. `first` is
/// the offset of the first entry's dash.
pub fn of_runcmd(text: &str, first: usize) -> (Vec<usize>, String) {
    let start = text[..first].rfind('\n').map_or(0, |at| at + 1);
    let (mut starts, mut code, margin) = (vec![0], " ".repeat(start), first - start);
    // The blank lines at the end of an entry are dropped, and a block keeps one line end.
    let (mut kept, mut adds_a_line) = (1, false);
    for line in text[start..].split_inclusive('\n') {
        let (indent, content) = (line.len() - line.trim_start_matches(' ').len(), line.trim());
        let is_an_entry = indent == margin && content.starts_with("- ");
        let is_a_remark = indent <= margin && content.starts_with('#');
        if indent <= margin && !is_an_entry && !is_a_remark && !content.is_empty() {
            break;
        }
        let opens_a_block = is_an_entry && content[1..].trim().starts_with(['|', '>']);
        if is_an_entry {
            starts.truncate(kept);
            starts.extend(adds_a_line.then_some(0));
            adds_a_line = opens_a_block && !content[1..].contains('-');
        }
        let is_yaml = is_a_remark || opens_a_block;
        starts.extend((!is_yaml).then_some(code.len()));
        if !is_a_remark && !content.is_empty() {
            kept = starts.len();
        }
        let blanks =
            if is_yaml { line.trim_end().len() } else { usize::from(is_an_entry) * (margin + 1) };
        code.extend([&" ".repeat(blanks), &line[blanks..]]);
    }
    (starts, code)
}

#[cfg(test)]
mod tests {
    use ros_model::Spelling;

    use super::*;

    /// Each second part is a value.
    fn script(parts: &[&str]) -> Text {
        let mut text = Text::default();
        for (index, part) in parts.iter().enumerate() {
            let literal =
                Text::written((*part).into(), Vec::new(), Spelling { escapes: &[], margin: 0 });
            text.push(&if index % 2 == 0 { literal } else { Text::computed(*part, 0) });
        }
        text
    }

    #[test]
    fn a_value_of_several_lines_moves_no_later_line() {
        let written = script(&["a '", "key", "'\nb {{name}}\nc\n"]);
        assert_eq!(line_starts(&written, Some("a '1\n2'\nb x\nc")), [0, 3, 8, 19]);
    }

    #[test]
    fn another_script_does_not_fit() {
        let written = script(&["a ", "value", "\nb"]);
        for other in ["x 1\nb", "a 1\nc", "a 1\nb\nc", ""] {
            assert!(align(&written, other).is_none(), "{other}");
        }
    }
}
