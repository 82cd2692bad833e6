//! A text that is written somewhere in the source: a file, or a string that is parsed in turn.

use ros_model::{Source, Spelling, Text};
use ros_yaml::Node;

use super::problem::{Result, wrong};

pub(crate) struct File {
    pub text: String,
    offsets: Offsets,
}

enum Offsets {
    /// It stands in the source as it is, from here on.
    From(usize),
    /// That of each byte, and of its end.
    Each(Vec<usize>),
}

impl File {
    pub(crate) fn starting_at(at: usize, text: &str) -> Self {
        let body = text.trim_start_matches('\u{feff}');
        Self { text: body.into(), offsets: Offsets::From(at + text.len() - body.len()) }
    }

    /// The text of a YAML or JSON scalar of `source`.
    pub(crate) fn of_scalar(node: &Node, source: &Source) -> Option<Self> {
        let mut offsets = node.as_scalar()?.locate_all(source.text());
        offsets.push(node.written.as_ref().map_or(node.at, |it| it.span.end));
        Some(Self { text: node.as_str()?.into(), offsets: Offsets::Each(offsets) })
    }

    /// A value that is to be parsed in turn.
    pub(crate) fn of_text(text: &Text, source: &Source) -> Self {
        let offsets = (0..=text.as_str().len()).map(|offset| text.locate(source, offset)).collect();
        Self { text: text.as_str().into(), offsets: Offsets::Each(offsets) }
    }

    /// A text that was made at run time, by the expression at `at`.
    pub(crate) fn computed(text: &str, at: usize) -> Self {
        Self { text: text.into(), offsets: Offsets::Each(vec![at]) }
    }

    /// The same, where its own offsets are those of `outer`'s text.
    pub(crate) fn inside(self, outer: &Self) -> Self {
        let offsets = (0..=self.text.len()).map(|offset| outer.at(self.at(offset))).collect();
        Self { offsets: Offsets::Each(offsets), ..self }
    }

    /// The source offset of the byte at `offset`.
    pub(crate) fn at(&self, offset: usize) -> usize {
        match &self.offsets {
            Offsets::From(start) => start + offset,
            Offsets::Each(all) => all[offset.min(all.len() - 1)],
        }
    }

    /// All of it, as one literal.
    pub(crate) fn literal(&self, escapes: &'static [(&'static str, &'static str)]) -> Text {
        let offsets = (0..=self.text.len()).map(|offset| self.at(offset)).collect();
        Text::written(self.text.clone(), offsets, Spelling { escapes, margin: 0 })
    }

    /// Reads it as JSON. The offsets of the nodes are those of its own text, which is the source given with them.
    pub(crate) fn json(&self) -> Result<(Node, Source)> {
        let refuse = |message: String, line: usize| {
            let start =
                self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            wrong(message).at(self.at(start))
        };
        if let Err(error) = serde_json::from_str::<serde_json::Value>(&self.text) {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            return Err(refuse(format!("not valid JSON: {cause}"), error.line()));
        }
        let parsed = Source::decode_within(self.text.as_bytes(), usize::MAX)
            .and_then(|source| Ok((source.tree(ros_yaml::standard_tags)?, source)));
        parsed.map_err(|error| refuse(error.message, error.position.map_or(1, |it| it.line)))
    }
}
