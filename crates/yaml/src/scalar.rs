//! A text of YAML or JSON, and where its characters are written.

/// A string, with what is needed to find each of its characters in the source.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scalar {
    pub text: String,
    /// The byte offset of its start, or of its opening quote.
    pub at: usize,
    pub quote: Option<char>,
}

impl Scalar {
    /// The source offset of the byte at `offset` of the text.
    pub fn locate(&self, source: &str, offset: usize) -> usize {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let nth = before.chars().filter(|c| !c.is_whitespace()).count();
        self.visible(source).nth(nth).unwrap_or(self.at)
    }

    /// What [`Self::locate`] gives for each byte of the text, in one pass.
    pub fn locate_all(&self, source: &str) -> Vec<usize> {
        let mut visible = self.visible(source).peekable();
        let mut offsets = Vec::with_capacity(self.text.len());
        for c in self.text.chars() {
            let at = if c.is_whitespace() { visible.peek().copied() } else { visible.next() };
            offsets.extend(std::iter::repeat_n(at.unwrap_or(self.at), c.len_utf8()));
        }
        offsets
    }

    /// The source offset of each character that is not white, from the start of the text on.
    ///
    /// Folding and indentation only add or drop white space, so the nth character that is not
    /// white is the nth in the source too, once escapes are counted as what they stand for.
    fn visible(&self, source: &str) -> impl Iterator<Item = usize> {
        let mut next = self.at + usize::from(self.quote.is_some());
        let characters = std::iter::from_fn(move || {
            let (at, (meaning, length)) = (next, self.token(source.get(next..)?)?);
            next += length;
            Some((at, meaning))
        });
        characters.filter(|(_, meaning)| !meaning.is_whitespace()).map(|(at, _)| at)
    }

    /// The character that `rest` starts with, and the number of bytes that spell it.
    fn token(&self, rest: &str) -> Option<(char, usize)> {
        let mut chars = rest.chars();
        let first = chars.next()?;
        let hex = |digits: usize| {
            let code = u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?;
            // The second half of a surrogate pair adds no character.
            let half = if code < 0xdc00 { '?' } else { ' ' };
            Some((char::from_u32(code).unwrap_or(half), 2 + digits))
        };
        match (self.quote, first, chars.next()) {
            (Some('\''), '\'', Some('\'')) => Some(('\'', 2)),
            (Some('"'), '\\', Some('x')) => hex(2),
            (Some('"'), '\\', Some('u')) => hex(4),
            (Some('"'), '\\', Some('U')) => hex(8),
            (Some('"'), '\\', Some(c)) if "nrtvfN_LP".contains(c) => Some((' ', 2)),
            (Some('"'), '\\', Some(c)) => Some((c, 1 + c.len_utf8())),
            _ => Some((first, first.len_utf8())),
        }
    }
}
