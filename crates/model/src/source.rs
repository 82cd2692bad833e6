//! A file's text, and positions in it.

use std::ops::Range;

use ros_yaml::{KeyOfTag, Node, Rules, Style};

use crate::error::{Error, ErrorKind, Position};

/// The largest template that ROS accepts.
pub const MAX_TEMPLATE_BYTES: usize = 524_288;

const NO_BREAK_SPACE: &str =
    "a non-breaking space (U+00A0) beside a key; type a plain space in its place";

/// Text without a byte order mark, and with `\n` for every line end. It remembers what the file had.
#[derive(Debug)]
pub struct Source {
    text: String,
    line_starts: Vec<usize>,
    /// The bytes of the file's byte order mark.
    mark_length: usize,
    /// The offset of each `\n` that was `\r\n`.
    wide_ends: Vec<usize>,
    line_end: &'static str,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        Self::decode_within(bytes, MAX_TEMPLATE_BYTES)
    }

    pub fn decode_within(bytes: &[u8], limit: usize) -> Result<Self, Error> {
        if bytes.len() > limit {
            let message = format!("the file is over the limit of {limit} bytes");
            return Err(Error::new(ErrorKind::InvalidSchema, message));
        }
        str::from_utf8(bytes).map(Self::new).map_err(|error| {
            let valid = Self::new(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
            let message = "the file is not UTF-8 text; save it as UTF-8";
            valid.error(ErrorKind::InvalidSchema, valid.text.len(), message)
        })
    }

    fn new(file: &str) -> Self {
        let body = file.trim_start_matches('\u{feff}');
        let text = body.replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let wide_ends = body.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before);
        let from_first_end = &body[body.find(['\r', '\n']).unwrap_or(body.len())..];
        let line_end = ["\r\n", "\r"].into_iter().find(|end| from_first_end.starts_with(end));
        Self {
            line_starts: std::iter::once(0).chain(breaks).collect(),
            mark_length: file.len() - body.len(),
            wide_ends: wide_ends.collect(),
            line_end: line_end.unwrap_or("\n"),
            text,
        }
    }

    /// Where the byte at `offset` of the text stands in the file.
    pub fn file_offset(&self, offset: usize) -> usize {
        self.mark_length + offset + self.wide_ends.partition_point(|&end| end < offset)
    }

    /// What ends the line that holds `offset`, and so should end any that is added there.
    pub fn line_end(&self, offset: usize) -> &'static str {
        match self.text[self.text.floor_char_boundary(offset)..].find('\n') {
            Some(end) if self.wide_ends.binary_search(&(offset + end)).is_ok() => "\r\n",
            Some(_) if self.line_end != "\r" => "\n",
            _ => self.line_end,
        }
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

    /// The reverse of [`Self::position`].
    pub fn offset(&self, Position { line, column }: Position) -> usize {
        let start = self.line_starts.get(line.wrapping_sub(1)).copied().unwrap_or(self.text.len());
        let mut letters = self.text[start..].char_indices();
        letters.nth(column.saturating_sub(1)).map_or(self.text.len(), |(at, _)| start + at)
    }

    /// The text of a line, counted from 1, without its end.
    pub fn line(&self, line: usize) -> &str {
        let start = self.line_starts.get(line.wrapping_sub(1));
        start.and_then(|&start| self.text[start..].lines().next()).unwrap_or_default()
    }

    /// Reads it as YAML or JSON.
    pub fn tree(&self, key_of_tag: KeyOfTag) -> Result<Node, Error> {
        self.tree_in(0..self.text.len(), key_of_tag)
    }

    /// The same for one file of a bundle.
    pub fn tree_in(&self, part: Range<usize>, key_of_tag: KeyOfTag) -> Result<Node, Error> {
        // Empty lines stand for all that comes before it, so that each offset stays that of the whole.
        let text = "\n".repeat(part.start) + &self.text[part.clone()];
        let refuse = |at, message: &str| self.error(ErrorKind::InvalidSchema, at, message);
        let rules = Rules { max_weight: 4 * MAX_TEMPLATE_BYTES, keeps_spelling: false, key_of_tag };
        let root = ros_yaml::parse(&text, &rules).map_err(|it| refuse(it.at, &it.message))?;
        let root = root.ok_or_else(|| refuse(part.start, "the file is empty"))?;
        match self.no_break_space_in(&root) {
            Some(at) => Err(refuse(at, &format!("there is {NO_BREAK_SPACE}"))),
            None => Ok(root),
        }
    }

    /// With one in these places the file parses, but as nobody meant it: in a whole file that is
    /// then one text, before a value of JSON, and after a key.
    fn no_break_space_in(&self, root: &Node) -> Option<usize> {
        let mut found = None;
        root.walk(&mut |node| {
            let is_plain = node.written.as_ref().is_some_and(|it| it.style == Style::Plain);
            let is_spoilt = |text: &str| {
                std::ptr::eq(node, root) && has_no_break_space_by_key(text)
                    || text.starts_with('\u{a0}') && self.text[..node.at].ends_with("\":")
            };
            if is_plain && node.as_str().is_some_and(is_spoilt) {
                found.get_or_insert(node.at);
            }
            let mut keys = node.entries().filter(|(key, _)| key.ends_with('\u{a0}'));
            let key = keys.find(|(key, entry)| self.text[entry.at..].starts_with(key));
            found = found.or(key.map(|(_, entry)| entry.at));
        });
        found
    }

    pub fn error(&self, kind: ErrorKind, at: usize, message: impl Into<String>) -> Error {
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
fn has_no_break_space_by_key(line: &str) -> bool {
    line.split_once('\u{a0}').is_some_and(|(before, after)| {
        let key = before.trim_start_matches([' ', '-']).trim_end();
        !key.contains([' ', '#'])
            && (key.is_empty() || key.ends_with(':') || after.starts_with(':'))
    })
}
