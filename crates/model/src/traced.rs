//! Evaluated text that remembers where each of its bytes was written.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_yaml::Scalar;

use crate::source::Source;

#[derive(Debug, Clone, Default)]
pub struct Text {
    text: String,
    /// In order of `start`. The first starts at 0, and each runs up to the next.
    pieces: Vec<Piece>,
    /// The text that this is the Base64 of.
    plain: Option<Arc<Text>>,
}

#[derive(Debug, Clone)]
struct Piece {
    start: usize,
    anchor: Anchor,
    /// Whether the bytes stand in the source. If not, all of them map to the anchor itself.
    literal: bool,
}

#[derive(Debug, Clone)]
enum Anchor {
    Source(usize),
    Scalar(Arc<Scalar>, usize),
    Table(Arc<Table>, usize),
}

/// Where each byte of a literal of another dialect stands.
#[derive(Debug)]
struct Table {
    offsets: Vec<usize>,
    spelling: Spelling,
}

/// How more text must be written to become a part of such a literal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spelling {
    /// The first of each pair is written as the second, in this order.
    pub escapes: &'static [(&'static str, &'static str)],
    /// What stands before each line, and is no part of it.
    pub margin: usize,
}

impl Spelling {
    pub fn write(&self, text: &str) -> String {
        let escaped = self.escapes.iter().fold(text.to_owned(), |text, (a, b)| text.replace(a, b));
        escaped.replace('\n', &format!("\n{}", " ".repeat(self.margin)))
    }
}

impl Piece {
    fn anchor_at(&self, offset: usize) -> Anchor {
        match &self.anchor {
            Anchor::Scalar(scalar, from) if self.literal => {
                Anchor::Scalar(scalar.clone(), from + offset - self.start)
            }
            Anchor::Table(table, from) if self.literal => {
                Anchor::Table(table.clone(), from + offset - self.start)
            }
            anchor => anchor.clone(),
        }
    }
}

impl Text {
    pub fn literal(scalar: &Arc<Scalar>) -> Self {
        let piece = Piece { start: 0, anchor: Anchor::Scalar(scalar.clone(), 0), literal: true };
        Self { text: scalar.text.clone(), pieces: vec![piece], plain: None }
    }

    /// Text that the function at `at` produced.
    pub fn computed(text: impl Into<String>, at: usize) -> Self {
        let piece = Piece { start: 0, anchor: Anchor::Source(at), literal: false };
        Self { text: text.into(), pieces: vec![piece], plain: None }
    }

    /// A literal, with the source offset of each of its bytes.
    pub fn written(text: String, offsets: Vec<usize>, spelling: Spelling) -> Self {
        let anchor = Anchor::Table(Arc::new(Table { offsets, spelling }), 0);
        Self { text, pieces: vec![Piece { start: 0, anchor, literal: true }], plain: None }
    }

    pub fn encoded(&self, at: usize) -> Self {
        self.packed(self.text.as_bytes(), at)
    }

    /// The Base64 of `bytes`, which stand for this text.
    pub fn packed(&self, bytes: &[u8], at: usize) -> Self {
        let plain = Some(Arc::new(self.clone()));
        Self { plain, ..Self::computed(BASE64_STANDARD.encode(bytes), at) }
    }

    /// What `Fn::Base64Encode` made this text from, if it did.
    pub fn plain(&self) -> Option<&Text> {
        self.plain.as_deref()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The source offset of the byte at `offset`, or of the placeholder that it replaced.
    pub fn locate(&self, source: &Source, offset: usize) -> usize {
        match self.anchor_at(offset) {
            Anchor::Source(at) => at,
            Anchor::Scalar(scalar, offset) => scalar.locate(source.text(), offset),
            Anchor::Table(table, offset) => {
                table.offsets.get(offset).or(table.offsets.last()).copied().unwrap_or(0)
            }
        }
    }

    /// That of the literal which holds the byte at `offset`, if [`Self::written`] made it.
    pub fn spelling(&self, offset: usize) -> Option<Spelling> {
        match self.anchor_at(offset) {
            Anchor::Table(table, _) if self.is_literal(offset) => Some(table.spelling.clone()),
            _ => None,
        }
    }

    /// Whether the byte at `offset` is written in the template, as against computed.
    pub fn is_literal(&self, offset: usize) -> bool {
        self.pieces.get(self.index(offset)).is_some_and(|piece| piece.literal)
    }

    fn index(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start <= offset).saturating_sub(1)
    }

    fn anchor_at(&self, offset: usize) -> Anchor {
        let piece = self.pieces.get(self.index(offset));
        piece.map_or(Anchor::Source(0), |piece| piece.anchor_at(offset))
    }

    pub fn push(&mut self, other: &Text) {
        self.push_part(other, 0..other.text.len());
    }

    pub fn push_part(&mut self, other: &Text, part: Range<usize>) {
        if part.is_empty() {
            return;
        }
        let pieces = other.pieces[other.index(part.start)..].iter();
        for piece in pieces.take_while(|piece| piece.start < part.end) {
            let from = piece.start.max(part.start);
            let start = self.text.len() + from - part.start;
            self.pieces.push(Piece { start, anchor: piece.anchor_at(from), ..*piece });
        }
        self.text.push_str(&other.text[part]);
    }

    /// Appends `value` in place of the placeholder at `offset` of `host`. What was computed then
    /// points at the placeholder, which is the line of the script that a reader looks for.
    pub fn push_instead(&mut self, value: &Text, host: &Text, offset: usize) {
        let first = self.pieces.len();
        self.push(value);
        for piece in self.pieces[first..].iter_mut() {
            if matches!(piece.anchor, Anchor::Source(_)) {
                piece.anchor = host.anchor_at(offset);
            }
        }
    }
}
