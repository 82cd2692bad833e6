//! Changes to a file, which leave the rest of its bytes alone.

use std::ops::Range;

use ros_model::Source;

/// An offset in an evaluated script, and a text that is to go there.
pub(crate) type Addition = (usize, String);

/// Its range and its line ends are those of [`Source::text`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub(crate) fn insert(at: usize, text: String) -> Self {
        Self { range: at..at, text }
    }
}

/// Of edits that overlap, only the first is made.
pub(crate) fn apply(file: &[u8], source: &Source, edits: &[Edit]) -> Vec<u8> {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup();
    let (mut new, mut done) = (Vec::new(), 0);
    for Edit { range, text } in edits {
        let Some(kept) = file.get(done..source.file_offset(range.start)) else { continue };
        new.extend(kept);
        new.extend(without_trailing_margins(text).join(source.line_end(range.start)).bytes());
        done = source.file_offset(range.end);
    }
    new.extend(&file[done..]);
    new
}

/// The lines of `text`. An empty one in the middle has no margin, for which linters would fault it.
fn without_trailing_margins(text: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(text.split('\n'));
    let last = lines.len() - 1;
    lines.iter_mut().take(last).skip(1).filter(|it| it.trim().is_empty()).for_each(|it| *it = "");
    lines
}
