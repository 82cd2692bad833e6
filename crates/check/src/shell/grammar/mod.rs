//! A second reading of a script, by bash's own grammar, for what the parser cannot tell us.
//!
//! The parser refuses a few forms that bash takes, so its word alone proves nothing. This reading errs
//! the other way: it names a fault only where every bash has one, and says nothing where in doubt.
//! It also knows how each byte is quoted, and where each here-document ends.

mod commands;
#[cfg(test)]
mod tests;
mod tokens;
mod words;

use std::ops::Range;

use self::tokens::{Pending, Token};

const MAX_DEPTH: usize = 100;
/// Some brackets are read twice, so nested ones could take time without end.
const MAX_STEPS: usize = 1 << 20;

/// Places are byte offsets in the text that was read.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub fault: Option<Fault>,
    /// The here-documents that do not end where they seem to.
    pub overruns: Vec<Overrun>,
    spans: Vec<(Range<usize>, Quoting)>,
    /// How far the text was understood.
    read: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub at: usize,
    pub why: String,
    /// Bash reads and runs a command at a time, so the text up to here does run.
    pub runs_until: usize,
    /// Whether the cause may be a word or a command that is missing there.
    pub is_a_gap: bool,
}

#[derive(Debug)]
pub(crate) struct Overrun {
    /// The place of the `<<`.
    pub at: usize,
    pub delimiter: String,
    /// The first line that would end it, but for the white space around the delimiter.
    pub false_end: Option<usize>,
    /// Whether it takes all the rest of the text.
    pub is_open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    Bare,
    Double,
    /// A here-document whose delimiter has no quotes.
    Document,
    /// In single quotes, a comment or a quoted here-document, or in a place that is not read.
    Literal,
}

impl Reading {
    pub(crate) fn of(text: &str) -> Self {
        let mut reader = Reader { text, ..Reader::default() };
        let result = reader.script();
        let Reader { mut reading, at, line_start, .. } = reader;
        reading.read = at;
        // An alias can stand for any piece of syntax.
        let result = result.err().filter(|_| !text.contains("expand_aliases"));
        if let Some(Stop::Fault(at, why)) = result {
            let is_a_gap = may_follow_a_gap(&text[at..]);
            reading.fault = Some(Fault { at, why, runs_until: line_start, is_a_gap });
        }
        reading
    }

    pub(crate) fn quoting(&self, at: usize) -> Quoting {
        let around = self.spans.iter().filter(|(span, _)| span.contains(&at));
        match around.min_by_key(|(span, _)| span.len()) {
            Some(&(_, quoting)) => quoting,
            None if at < self.read => Quoting::Bare,
            None => Quoting::Literal,
        }
    }
}

enum Stop {
    Fault(usize, String),
    /// Bash may well take this.
    Unsure,
}

type Step<T = ()> = Result<T, Stop>;

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    at: usize,
    peeked: Option<Token<'a>>,
    /// The here-documents whose text starts on the next line.
    pending: Vec<Pending>,
    /// Where the outermost command that is being read starts its line.
    line_start: usize,
    depth: usize,
    steps: usize,
    reading: Reading,
}

impl Reader<'_> {
    fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    fn rest(&self) -> &[u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn advance(&mut self, bytes: usize) -> Step {
        self.at = (self.at + bytes).min(self.text.len());
        self.steps += bytes;
        if self.steps > MAX_STEPS { Err(Stop::Unsure) } else { Ok(()) }
    }

    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Step) -> Step {
        if self.depth == MAX_DEPTH {
            return Err(Stop::Unsure);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

/// Where a command or a word is missing, the fault shows at the operator or the keyword beside it.
fn may_follow_a_gap(rest: &str) -> bool {
    let keywords = ["then", "elif", "else", "fi", "do", "}", ")", "\n"];
    rest.starts_with([';', '&', '|', '<', '>']) || keywords.iter().any(|it| rest.starts_with(it))
}

fn never_closed(at: usize, opener: &str) -> Stop {
    Stop::Fault(at, format!("this {opener} is never closed"))
}
