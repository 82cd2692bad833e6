//! Reads a script in one pass. This file has the position in the text, and the errors.

mod commands;
mod here_documents;
mod test_command;
mod words;

pub use words::{document_pieces, word_pieces};

use crate::notes::{Notes, Quoting, SyntaxError};
use crate::tree::{Chain, List};

/// What lies deeper than this ends the reading.
const DEEPEST: u32 = 100;
/// A `$(...)` with an error in it is read twice, so nested ones could take time without end.
const MOST_STEPS_PER_BYTE: usize = 16;

/// The words that end a list, where a command could start.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// Each comes before those that it starts with.
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")"];

pub struct Script {
    pub list: List,
    pub notes: Notes,
}

impl Script {
    pub fn read(text: &[u8]) -> Self {
        let mut reader = Reader::new(text);
        let list = List { chains: reader.by_ref().collect(), span: 0..text.len() };
        Self { list, notes: reader.into_notes() }
    }
}

/// Gives the outermost commands one by one, so that a caller can stop at an `exit`.
#[derive(Default)]
pub struct Reader<'a> {
    /// It is cut short while the inside of backquotes is read.
    text: &'a [u8],
    at: usize,
    /// Where the latest word or keyword ended.
    end_of_word: usize,
    /// Where the line of the outermost command that is being read starts.
    line_start: usize,
    depth: u32,
    steps_left: usize,
    /// The here-documents whose bodies start on the next line.
    waiting: Vec<usize>,
    is_in_a_substitution: bool,
    /// It has passed something that it may have read otherwise than bash does.
    is_in_doubt: bool,
    /// The innermost block that is open, and the word that it needs next.
    needs: Option<(Opener, &'static str)>,
    notes: Notes,
}

/// The keyword or the bracket that starts a block.
#[derive(Clone, Copy)]
struct Opener {
    text: &'static str,
    at: usize,
}

impl Iterator for Reader<'_> {
    type Item = Chain;

    fn next(&mut self) -> Option<Chain> {
        loop {
            if let Some(chain) = self.chain() {
                return Some(chain);
            }
            self.peek()?;
            self.fail_at_a_token();
            self.skip(self.token().map_or(1, str::len));
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let steps_left = MOST_STEPS_PER_BYTE * (text.len() + 64);
        Self { text, steps_left, is_in_doubt: splits_a_token(text), ..Self::default() }
    }

    pub fn expects_a_here_document(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn into_notes(self) -> Notes {
        self.notes
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn sees(&self, start: &str) -> bool {
        self.rest().starts_with(start.as_bytes())
    }

    fn sees_word(&self, word: &str) -> bool {
        self.sees(word) && ends_a_word(&self.rest()[word.len()..])
    }

    fn skip(&mut self, count: usize) {
        let count = count.min(self.rest().len());
        self.at += count;
        match self.steps_left.checked_sub(count) {
            Some(left) => self.steps_left = left,
            None => self.give_up(),
        }
    }

    fn take(&mut self, start: &str) -> bool {
        let is_there = self.sees(start);
        if is_there {
            self.skip(start.len());
            self.end_of_word = self.at;
        }
        is_there
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.sees_word(word) && self.take(word)
    }

    /// How far it is to the next `end`, or else to the end of the text.
    fn distance_to(&self, end: u8, has_escapes: bool) -> usize {
        let (rest, mut length) = (self.rest(), 0);
        while rest.get(length).is_some_and(|&byte| byte != end) {
            length += if has_escapes && rest[length] == b'\\' { 2 } else { 1 };
        }
        length.min(rest.len())
    }

    /// Passes blanks and a comment, up to the end of the line.
    fn blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t', ..] => self.skip(1),
                [b'\\', b'\n', ..] => self.skip(2),
                [b'#', ..] => {
                    let start = self.at;
                    self.skip(self.distance_to(b'\n', false));
                    self.notes.quoted.push((start..self.at, Quoting::Literal));
                }
                _ => return,
            }
        }
    }

    /// Passes blanks, comments, line ends and the here-documents that follow those.
    fn blank_lines(&mut self) {
        self.blanks();
        while self.sees("\n") {
            self.skip(1);
            self.here_documents();
            if self.depth == 0 {
                self.line_start = self.at;
            }
            self.blanks();
        }
    }

    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= DEEPEST {
            self.give_up();
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn give_up(&mut self) {
        (self.notes.is_too_deep, self.is_in_doubt, self.at) = (true, true, self.text.len());
    }

    /// The operator or the closing word that stands here.
    fn token(&self) -> Option<&'static str> {
        let operator = OPERATORS.into_iter().find(|it| self.sees(it));
        operator.or_else(|| CLOSERS.into_iter().find(|it| self.sees_word(it)))
    }

    /// Whether a list ends here.
    fn sees_a_closer(&self) -> bool {
        self.peek().is_none()
            || [")", ";;", ";&"].iter().any(|it| self.sees(it))
            || CLOSERS.iter().any(|it| self.sees_word(it))
    }

    fn fail(&mut self, at: usize, why: String) {
        let (runs_until, is_certain) = (self.line_start, !self.is_in_doubt);
        self.notes.error.get_or_insert(SyntaxError { at, why, runs_until, is_certain });
    }

    fn never_closed(&mut self, at: usize, opener: &str) {
        self.fail(at, format!("this {opener} is never closed"));
    }

    /// What stands here is out of place.
    fn fail_at_a_token(&mut self) {
        self.fail(self.at, self.out_of_place());
    }

    fn out_of_place(&self) -> String {
        match (self.token(), self.peek()) {
            (Some(token), _) => format!("`{token}` cannot stand here"),
            (None, None | Some(b'\n')) => "the end of the line cannot stand here".into(),
            (None, _) => "this word cannot stand here".into(),
        }
    }

    /// What stands here is not the `wanted` word of `opener`.
    fn lacks(&mut self, Opener { text, at }: Opener, wanted: &str) {
        if self.peek().is_none() {
            return self.fail(at, format!("this `{text}` has no `{wanted}`"));
        }
        self.fail(self.at, format!("{}: `{text}` still needs its `{wanted}`", self.out_of_place()));
    }
}

/// Whether a word ends before `rest`.
fn ends_a_word(rest: &[u8]) -> bool {
    let rest = rest.strip_prefix(b"\\\n").unwrap_or(rest);
    rest.first().is_none_or(|byte| b" \t\n;&|()<>".contains(byte))
}

/// Bash joins such lines before it reads them, even in the middle of a keyword, and we do not.
fn splits_a_token(text: &[u8]) -> bool {
    let is_solid = |byte: &u8| !byte.is_ascii_whitespace();
    text.windows(4).any(|it| matches!(it, [a, b'\\', b'\n', b] if is_solid(a) && is_solid(b)))
}
