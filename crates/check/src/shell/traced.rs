//! Text that knows, for each of its bytes, where in the script it came from.

use std::ops::Range;

use crate::marks::{JSON_SAFE, UNKNOWN};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Traced {
    pub text: String,
    pub origins: Vec<u32>,
}

impl Traced {
    /// A whole script, without what the host changes before it runs: carriage returns at line
    /// ends and, if `parameters`, each `{{name}}`.
    pub(super) fn script(text: &str, parameters: bool) -> Self {
        let mut script = Self::default();
        let mut at = 0;
        while let Some(c) = text[at..].chars().next() {
            let name = text[at..].strip_prefix("{{").filter(|_| parameters).map(|rest| {
                rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " -_:".contains(c))
            });
            if let Some(rest) = name.and_then(|rest| rest.strip_prefix("}}")) {
                script.push_char(JSON_SAFE, at);
                at = text.len() - rest.len();
                continue;
            }
            if !text[at..].starts_with("\r\n") {
                script.push_char(c, at);
            }
            at += c.len_utf8();
        }
        script
    }

    pub(super) fn new(text: &str, at: usize) -> Self {
        Self { text: text.into(), origins: vec![at as u32; text.len()] }
    }

    pub(super) fn unknown(at: usize) -> Self {
        Self::new(UNKNOWN.encode_utf8(&mut [0; 4]), at)
    }

    pub(super) fn json_safe(at: usize) -> Self {
        Self::new(JSON_SAFE.encode_utf8(&mut [0; 4]), at)
    }

    /// Where the byte at `offset` came from; past the end, where the last did.
    pub(crate) fn origin(&self, offset: usize) -> usize {
        self.origins.get(offset).or(self.origins.last()).map_or(0, |&at| at as usize)
    }

    pub(super) fn part(&self, range: Range<usize>) -> Self {
        match self.text.get(range.clone()) {
            Some(text) => Self { text: text.into(), origins: self.origins[range].into() },
            None => Self::unknown(self.origin(range.start)),
        }
    }

    /// Its last `length` bytes.
    pub(super) fn end(&self, length: usize) -> Self {
        self.part(self.text.len() - length..self.text.len())
    }

    pub(super) fn after(&self, prefix: &str) -> Option<Self> {
        self.text.starts_with(prefix).then(|| self.part(prefix.len()..self.text.len()))
    }

    /// `text`, traced as what is left of this text from `from` on when some bytes are dropped.
    pub(super) fn align(&self, from: usize, text: &str) -> Self {
        let (bytes, mut next) = (self.text.as_bytes(), from);
        let origins = text.bytes().map(|byte| {
            let rest = bytes.get(next..).unwrap_or_default();
            next += rest.iter().take(256).position(|&other| other == byte).unwrap_or(0) + 1;
            self.origin(next - 1) as u32
        });
        Self { text: text.into(), origins: origins.collect() }
    }

    pub(super) fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.origins.extend(&other.origins);
    }

    pub(super) fn push_char(&mut self, c: char, at: usize) {
        self.text.push(c);
        self.origins.resize(self.text.len(), at as u32);
    }

    /// The words with a space between each two.
    pub(super) fn join(words: &[Self]) -> Self {
        Self::join_with(words, ' ')
    }

    pub(super) fn join_with(words: &[Self], separator: char) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.iter().enumerate() {
            if index > 0 {
                joined.push_char(separator, word.origin(0));
            }
            joined.push(word);
        }
        joined
    }
}
