//! A position in a script, and the pieces of it that hold no commands.

use std::ops::Range;

/// A here-document whose body starts on the next line.
struct HereDocument {
    /// Where its `<<` and its word end.
    at: usize,
    line: u32,
    end: Vec<u8>,
    strips_tabs: bool,
    is_quoted: bool,
}

pub(super) struct Scanner<'a> {
    /// It is cut short while the inside of backquotes is read.
    pub(super) text: &'a [u8],
    pub(super) at: usize,
    pub(super) line: u32,
    /// Where the latest blanks, or the comment among them, began.
    pub(super) end_of_word: usize,
    waiting: Vec<HereDocument>,
    /// For each here-document: where its `<<` and its word end, and where its body is.
    pub(super) bodies: Vec<(usize, Range<usize>)>,
    pub(super) open_here_document: Option<u32>,
}

pub(super) fn ends_a_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            line: 1,
            end_of_word: 0,
            waiting: Vec::new(),
            bodies: Vec::new(),
            open_here_document: None,
        }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub(super) fn sees(&self, start: &str) -> bool {
        self.rest().starts_with(start.as_bytes())
    }

    pub(super) fn sees_word(&self, word: &str) -> bool {
        self.sees(word) && self.rest().get(word.len()).is_none_or(|&byte| ends_a_word(byte))
    }

    pub(super) fn skip(&mut self, count: usize) {
        let passed = &self.rest()[..count.min(self.rest().len())];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.at += passed.len();
    }

    pub(super) fn skip_to_the_end(&mut self) {
        self.skip(usize::MAX);
    }

    pub(super) fn take(&mut self, start: &str) -> bool {
        let is_there = self.sees(start);
        self.skip(if is_there { start.len() } else { 0 });
        is_there
    }

    pub(super) fn take_word(&mut self, word: &str) -> bool {
        self.sees_word(word) && self.take(word)
    }

    /// How far it is to the next `end`, or else to the end of the text.
    pub(super) fn distance_to(&self, end: u8, has_escapes: bool) -> usize {
        let (rest, mut length) = (self.rest(), 0);
        while rest.get(length).is_some_and(|&byte| byte != end) {
            length += if has_escapes && rest[length] == b'\\' { 2 } else { 1 };
        }
        length.min(rest.len())
    }

    /// Passes blanks and a comment, up to the end of the line.
    pub(super) fn blanks(&mut self) {
        self.end_of_word = self.at;
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.sees("#") {
            self.skip(self.distance_to(b'\n', false));
        }
    }

    /// Passes blanks, comments, line ends and the here-documents that follow those.
    pub(super) fn blank_lines(&mut self) {
        self.blanks();
        while self.take("\n") {
            self.here_documents();
            self.blanks();
        }
    }

    /// Notes a here-document that ends at `word`, which is as it was written.
    pub(super) fn expect_here_document(&mut self, word: &[u8], strips_tabs: bool) {
        let end: Vec<u8> = word.iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
        let is_quoted = end.len() < word.len();
        self.waiting.push(HereDocument {
            at: self.at,
            line: self.line,
            end,
            strips_tabs,
            is_quoted,
        });
    }

    pub(super) fn expects_a_body(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn here_documents(&mut self) {
        for document in std::mem::take(&mut self.waiting) {
            let start = self.at;
            if !self.body_of(&document) {
                self.open_here_document.get_or_insert(document.line);
            }
            self.bodies.push((document.at, start..self.at));
        }
    }

    /// Passes the body, and says whether it had an end.
    fn body_of(&mut self, document: &HereDocument) -> bool {
        while self.peek().is_some() {
            let line = &self.rest()[..self.distance_to(b'\n', !document.is_quoted)];
            let tabs =
                line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t').count();
            match line[tabs..].strip_prefix(&document.end[..]) {
                Some([]) => {
                    self.skip(line.len() + 1);
                    return true;
                }
                // Bash lets the end of `$(...)` share this line.
                Some([b')'] | [b')', b'"']) => {
                    self.skip(tabs + document.end.len());
                    return true;
                }
                _ => self.skip(line.len() + 1),
            }
        }
        false
    }
}
