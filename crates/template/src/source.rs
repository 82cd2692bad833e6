//! A file's text, and positions in it.

use crate::error::{Error, ErrorKind, Result};
use crate::node::Node;

/// The largest template that ROS accepts.
pub const MAX_TEMPLATE_BYTES: usize = 524_288;

pub(crate) const NO_BREAK_SPACE: &str =
    "a non-breaking space (U+00A0) beside a key; type a plain space in its place";

/// A place in a file. Both count from 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Text without a byte order mark, and with `\n` for every line end.
#[derive(Debug)]
pub struct Source {
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_TEMPLATE_BYTES {
            let message = format!("the file is over the limit of {MAX_TEMPLATE_BYTES} bytes");
            return Err(Error::new(ErrorKind::InvalidSchema, message));
        }
        str::from_utf8(bytes).map(Self::new).map_err(|error| {
            let valid = Self::new(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
            let message = "the file is not UTF-8 text; save it as UTF-8";
            valid.error(ErrorKind::InvalidSchema, valid.text.len(), message)
        })
    }

    fn new(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { line_starts: std::iter::once(0).chain(breaks).collect(), text }
    }

    /// Reads the text as YAML or JSON.
    pub fn parse(&self) -> Result<Node> {
        crate::yaml::parse(self)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The position of the byte at `offset`.
    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position { line, column: self.text[self.line_starts[line - 1]..offset].chars().count() + 1 }
    }

    /// The text of a line, counted from 1, without its end.
    pub fn line(&self, line: usize) -> &str {
        let start = self.line_starts.get(line.wrapping_sub(1));
        start.and_then(|&start| self.text[start..].lines().next()).unwrap_or_default()
    }

    pub(crate) fn error(&self, kind: ErrorKind, at: usize, message: impl Into<String>) -> Error {
        let (position, mut message) = (self.position(at), message.into());
        // The parser, or the reader of a section, stumbles a line before or after the cause.
        let mut near = position.line - 1..=position.line + 1;
        if !message.contains(NO_BREAK_SPACE)
            && let Some(line) = near.find(|&line| has_no_break_space_by_key(self.line(line)))
        {
            message += &format!("; line {line} has {NO_BREAK_SPACE}");
        }
        Error { position: Some(position), ..Error::new(kind, message) }
    }
}

/// Whether one stands before a line's key, or on either side of its colon. Web pages put them there.
pub(crate) fn has_no_break_space_by_key(line: &str) -> bool {
    line.split_once('\u{a0}').is_some_and(|(before, after)| {
        let key = before.trim_start_matches([' ', '-']).trim_end();
        !key.contains([' ', '#'])
            && (key.is_empty() || key.ends_with(':') || after.starts_with(':'))
    })
}
