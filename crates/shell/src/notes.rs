//! What the reader finds beside a script's structure.

use crate::tree::Span;

#[derive(Debug, Default)]
pub struct Notes {
    /// The first one.
    pub error: Option<SyntaxError>,
    /// The text nests too deep, and was not read to its end.
    pub is_too_deep: bool,
    pub here_documents: Vec<HereDocument>,
    pub(crate) quoted: Vec<(Span, Quoting)>,
}

#[derive(Debug, Clone)]
pub struct SyntaxError {
    pub at: usize,
    /// It quotes no word of the script, since a password may be in one.
    pub why: String,
    /// Bash reads and runs one command at a time, so the text up to here does run.
    pub runs_until: usize,
    /// Every bash refuses it. Otherwise our reader may be the one that is wrong.
    pub is_certain: bool,
}

#[derive(Debug, Clone)]
pub struct HereDocument {
    /// The place of its `<<`.
    pub at: usize,
    pub delimiter: Vec<u8>,
    /// Its delimiter has quotes, so nothing in its body is expanded.
    pub is_quoted: bool,
    pub strips_tabs: bool,
    pub body: Span,
    /// It has no end, and so takes the rest of the text.
    pub is_open: bool,
    /// The first line that would end it, but for the white space around the delimiter.
    pub false_end: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Double,
    /// In a here-document whose delimiter has no quotes.
    Document,
    /// In single quotes, a comment or a quoted here-document, or after a syntax error.
    Literal,
}

impl Notes {
    pub fn quoting(&self, at: usize) -> Quoting {
        if self.error.as_ref().is_some_and(|error| error.at <= at) {
            return Quoting::Literal;
        }
        let around = self.quoted.iter().filter(|(span, _)| span.contains(&at));
        around.min_by_key(|(span, _)| span.len()).map_or(Quoting::Bare, |&(_, quoting)| quoting)
    }
}
