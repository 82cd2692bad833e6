//! Words and redirections, with the commands inside them.

use super::Parser;
use crate::linux::watch::outline::scanner::ends_a_word;
use crate::linux::watch::outline::site::is_assignment;

/// The longest first, so that none is taken for its own start.
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];
/// How far `((` is followed to see whether it is arithmetic or two subshells.
const LONGEST_ARITHMETIC: usize = 1024;

impl<'a> Parser<'a> {
    /// The next word as it was written, which is empty where none starts.
    pub(super) fn word(&mut self) -> &'a [u8] {
        let start = self.input.at;
        let so_far = |parser: &Self| &parser.input.text[start..parser.input.at];
        self.subscript();
        while let Some(byte) = self.input.peek() {
            if self.input.take("<(") || self.input.take(">(") {
                let first = self.sites.len();
                self.substitution();
                self.put_in_background(self.since(first));
            } else if byte == b'(' && opens_a_group(so_far(self)) {
                self.bracketed(b'(', b')');
            } else if ends_a_word(byte) {
                break;
            } else {
                self.piece(false);
            }
        }
        so_far(self)
    }

    /// The `name[1 << 2]` of an assignment, within which nothing ends the word.
    fn subscript(&mut self) {
        let rest = self.input.rest();
        let name = rest.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        let inside =
            rest[name..].iter().take(LONGEST_ARITHMETIC).take_while(|it| !b"]\n".contains(it));
        if name > 0
            && rest[name..].starts_with(b"[")
            && rest[name + inside.count()..].starts_with(b"]=")
        {
            self.input.skip(name);
            self.bracketed(b'[', b']');
        }
    }

    /// Passes one character, or one whole quotation or expansion.
    fn piece(&mut self, is_quoted: bool) {
        if self.input.sees("\\") {
            self.input.skip(2);
        } else if !is_quoted && (self.input.sees("'") || self.input.sees("$'")) {
            let has_escapes = self.input.take("$");
            self.input.skip(1);
            self.input.skip(self.input.distance_to(b'\'', has_escapes) + 1);
        } else if self.input.take("\"") {
            self.deeper(|parser| parser.up_to("\"", true));
        } else if self.input.take("`") {
            self.backquotes();
        } else if !self.input.take("$") {
            self.input.skip(1);
        } else if self.sees_arithmetic() {
            self.bracketed(b'(', b')');
        } else if self.input.sees("[") {
            self.bracketed(b'[', b']');
        } else if self.input.take("(") {
            self.substitution();
        } else if self.input.take("{") {
            self.deeper(|parser| parser.up_to("}", false));
        } else {
            self.input.take("$");
        }
    }

    fn up_to(&mut self, end: &str, is_quoted: bool) {
        while self.input.peek().is_some() && !self.input.take(end) {
            self.piece(is_quoted);
        }
    }

    fn backquotes(&mut self) {
        let (whole, open) = (self.input.text, self.input.open_here_document);
        self.input.text = &whole[..self.input.at + self.input.distance_to(b'`', true)];
        self.substitution();
        self.input.skip_to_the_end();
        // A here-document in here can take no more than the backquotes hold.
        (self.input.text, self.input.open_here_document) = (whole, open);
        self.input.skip(1);
    }

    /// Passes from the bracket `open` to the `close` that matches it.
    pub(super) fn bracketed(&mut self, open: u8, close: u8) {
        self.deeper(|parser| {
            let mut depth = 0_u32;
            while let Some(byte) = parser.input.peek() {
                depth = depth + u32::from(byte == open) - u32::from(byte == close);
                let is_blank = byte.is_ascii_whitespace();
                parser.piece(false);
                if depth == 0 {
                    break;
                }
                // An array's elements may have comments between them.
                if is_blank {
                    parser.input.blanks();
                }
            }
        });
    }

    /// Whether `((` stands here, with its two brackets closed together.
    pub(super) fn sees_arithmetic(&self) -> bool {
        let Some(inside) = self.input.rest().strip_prefix(b"((") else { return false };
        let mut depth = 1;
        let closing = inside.iter().take(LONGEST_ARITHMETIC).position(|&byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        closing.is_none_or(|at| inside.get(at + 1) == Some(&b')'))
    }

    /// Passes blanks and then a redirection, and says whether there was one.
    pub(super) fn redirection(&mut self) -> bool {
        self.input.blanks();
        let rest = self.input.rest();
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_{}".contains(byte);
        let descriptor = match rest {
            [b'{', ..] => rest.iter().take_while(is_name).count(),
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        let rest = &rest[descriptor..];
        let operator = REDIRECTIONS.into_iter().find(|it| rest.starts_with(it.as_bytes()));
        let Some(operator) = operator.filter(|_| !matches!(rest, [b'<' | b'>', b'(', ..])) else {
            return false;
        };
        self.input.skip(descriptor + operator.len());
        self.input.blanks();
        let target = self.word();
        if matches!(operator, "<<" | "<<-") && !target.is_empty() {
            self.input.expect_here_document(target, operator == "<<-");
        }
        true
    }
}

/// Whether a `(` after `start` belongs to the word, as in `list=(` and the pattern `@(`.
fn opens_a_group(start: &[u8]) -> bool {
    match start.last() {
        Some(b'=') => is_assignment(start),
        last => last.is_some_and(|last| b"?*+@!".contains(last)),
    }
}
