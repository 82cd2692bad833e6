//! Words, with their quotes, their expansions and the commands inside those.

use std::mem::{replace, take};

use super::{Reader, ends_a_word};
use crate::names::{assigned_name, is_in_a_name};
use crate::notes::Quoting;
use crate::tree::{List, Piece, PieceKind, Word};

/// How far `((` is followed to see whether it is arithmetic or two subshells, and `[` likewise.
const LONGEST_LOOK: usize = 1024;

/// The pieces of one word as it is written, or `None` if its quotes or brackets are not closed.
pub fn word_pieces(text: &[u8]) -> Option<Vec<Piece>> {
    all_pieces(text, Quoting::Bare)
}

/// The same for the body of a here-document, in which quotes are plain characters.
pub fn document_pieces(text: &[u8]) -> Option<Vec<Piece>> {
    all_pieces(text, Quoting::Document)
}

fn all_pieces(text: &[u8], quoting: Quoting) -> Option<Vec<Piece>> {
    let (mut reader, mut pieces) = (Reader::new(text), Vec::new());
    while reader.peek().is_some() {
        reader.piece(quoting, &mut pieces);
    }
    (reader.notes.error.is_none() && !reader.notes.is_too_deep).then_some(pieces)
}

impl Reader<'_> {
    pub(super) fn word(&mut self) -> Option<Word> {
        let (start, mut pieces) = (self.at, Vec::new());
        let subscript = self.subscript();
        loop {
            let (at, so_far) = (self.at, &self.text[start..self.at]);
            let kind = match (self.rest(), so_far.last()) {
                ([b'<' | b'>', b'(', ..], _) => PieceKind::Process(self.substitution()),
                ([b'(', ..], Some(b'=')) if assigned_name(so_far).is_some() => {
                    PieceKind::Brackets(self.array())
                }
                // A pattern of extglob, which the script may have turned on.
                ([b'(', ..], Some(b'?' | b'*' | b'+' | b'@' | b'!')) => {
                    PieceKind::Brackets(self.doubtful_brackets(b'(', b')'))
                }
                _ if subscript == Some(at) => {
                    PieceKind::Brackets(self.doubtful_brackets(b'[', b']'))
                }
                (rest, _) if ends_a_word(rest) => break,
                _ => {
                    self.piece(Quoting::Bare, &mut pieces);
                    continue;
                }
            };
            pieces.push(Piece { kind, span: at..self.at });
        }
        self.finished(start, pieces)
    }

    fn finished(&mut self, start: usize, pieces: Vec<Piece>) -> Option<Word> {
        pieces.first()?;
        self.end_of_word = self.at;
        Some(Word { span: start..self.at, pieces })
    }

    /// Where the bracket of `name[1 << 2]=` is, within which nothing ends the word.
    fn subscript(&self) -> Option<usize> {
        let name = self.rest().iter().take_while(|&&byte| is_in_a_name(byte)).count();
        let inside = self.rest()[name..].strip_prefix(b"[").filter(|_| name > 0)?;
        let end = inside.iter().take(LONGEST_LOOK).position(|byte| b"]\n".contains(byte))?;
        matches!(inside[end..], [b']', b'=' | b'+', ..]).then_some(self.at + name)
    }

    /// Takes `((...))`, if its two brackets close together.
    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        let start = self.at;
        let inside = self.sees_arithmetic().then(|| self.doubtful_brackets(b'(', b')'))?;
        let piece = Piece { kind: PieceKind::Arithmetic(inside), span: start..self.at };
        self.finished(start, vec![piece])
    }

    fn sees_arithmetic(&self) -> bool {
        let Some(inside) = self.rest().strip_prefix(b"((") else { return false };
        let mut depth = 1;
        let closing = inside.iter().take(LONGEST_LOOK).position(|&byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        closing.is_none_or(|at| inside.get(at + 1) == Some(&b')'))
    }

    /// Passes one character, or one whole quotation or expansion, and adds it to `pieces`.
    fn piece(&mut self, quoting: Quoting, pieces: &mut Vec<Piece>) {
        let (start, is_bare) = (self.at, quoting == Quoting::Bare);
        let is_protected = |byte: u8| {
            is_bare || b"$`\\\n".contains(&byte) || byte == b'"' && quoting == Quoting::Double
        };
        let kind = match self.rest() {
            [b'\\', byte, rest @ ..] if is_protected(*byte) => {
                let continuations = rest.iter().take(3).take_while(|it| *it & 0xc0 == 0x80);
                self.skip(2 + continuations.count());
                PieceKind::Escape
            }
            [b'\'', ..] | [b'$', b'\'', ..] if is_bare => self.single_quotes(),
            [b'"', ..] | [b'$', b'"', ..] if is_bare => {
                PieceKind::DoubleQuoted(self.deeper(Self::double_quotes))
            }
            [b'`', ..] => PieceKind::Substitution(self.deeper(Self::backquotes)),
            [b'$', ..] => self.expansion(quoting),
            _ => {
                self.skip(1);
                PieceKind::Text
            }
        };
        match (&kind, pieces.last_mut()) {
            (PieceKind::Text, Some(Piece { kind: PieceKind::Text, span })) if span.end == start => {
                span.end = self.at;
            }
            _ => pieces.push(Piece { kind, span: start..self.at }),
        }
    }

    fn single_quotes(&mut self) -> PieceKind {
        let has_escapes = self.take("$");
        let start = self.at;
        self.skip(1);
        self.skip(self.distance_to(b'\'', has_escapes));
        self.close("'", start, "single quote", Quoting::Literal);
        if has_escapes { PieceKind::DollarQuoted } else { PieceKind::SingleQuoted }
    }

    fn double_quotes(&mut self) -> Vec<Piece> {
        self.take("$");
        let (start, mut pieces) = (self.at, Vec::new());
        self.skip(1);
        while self.peek().is_some_and(|byte| byte != b'"') {
            self.piece(Quoting::Double, &mut pieces);
        }
        self.close("\"", start, "double quote", Quoting::Double);
        pieces
    }

    /// Takes the `closer` of what was opened at `start`.
    fn close(&mut self, closer: &str, start: usize, name: &str, quoting: Quoting) {
        self.notes.quoted.push((start..self.at, quoting));
        if !self.take(closer) {
            self.never_closed(start, name);
        }
    }

    /// What starts with the `$` that stands here.
    fn expansion(&mut self, quoting: Quoting) -> PieceKind {
        if self.sees("$(") {
            self.at += 1;
            let is_arithmetic = self.sees_arithmetic();
            self.at -= 1;
            if !is_arithmetic {
                return PieceKind::Substitution(self.substitution());
            }
        }
        self.skip(1);
        match self.rest() {
            [b'(', ..] => PieceKind::Arithmetic(self.doubtful_brackets(b'(', b')')),
            [b'[', ..] => PieceKind::Arithmetic(self.doubtful_brackets(b'[', b']')),
            [b'{', ..] => PieceKind::Parameter(self.deeper(|reader| reader.braces(quoting))),
            [byte, ..] if byte.is_ascii_digit() || b"@*#?-$!".contains(byte) => {
                self.skip(1);
                PieceKind::Parameter(Vec::new())
            }
            [byte, ..] if is_in_a_name(*byte) => {
                self.skip(self.rest().iter().take_while(|&&byte| is_in_a_name(byte)).count());
                PieceKind::Parameter(Vec::new())
            }
            _ => PieceKind::Text,
        }
    }

    /// The `{...}` after a `$`.
    fn braces(&mut self, quoting: Quoting) -> Vec<Piece> {
        let (start, mut pieces) = (self.at - 1, Vec::new());
        self.skip(1);
        while self.peek().is_some_and(|byte| byte != b'}') {
            // Whether a lone one quotes here depends on bash's version and mode.
            let is_a_lone_quote = quoting != Quoting::Bare
                && self.sees("'")
                && self.rest()[1..].iter().find(|byte| b"'\"}`$".contains(byte)) != Some(&b'\'');
            self.is_in_doubt |= is_a_lone_quote;
            self.piece(if is_a_lone_quote { quoting } else { Quoting::Bare }, &mut pieces);
        }
        if !self.take("}") {
            self.never_closed(start, "`${`");
        }
        pieces
    }

    /// Passes from the bracket `open` to the `close` that matches it, with no regard to commands.
    fn brackets(&mut self, open: u8, close: u8) -> Vec<Piece> {
        self.deeper(|reader| {
            let (start, mut depth, mut pieces) = (reader.at, 0_u32, Vec::new());
            while let Some(byte) = reader.peek() {
                depth = depth + u32::from(byte == open) - u32::from(byte == close);
                reader.piece(Quoting::Bare, &mut pieces);
                if depth == 0 {
                    return pieces;
                }
                // An array's elements may have comments between them.
                if byte.is_ascii_whitespace() {
                    reader.blanks();
                }
            }
            reader.never_closed(start, "bracket");
            pieces
        })
    }

    /// The `(a b)` of `name=(a b)`.
    fn array(&mut self) -> Vec<Piece> {
        let pieces = self.brackets(b'(', b')');
        let is_text = |piece: &&Piece| matches!(piece.kind, PieceKind::Text);
        let mut bare = pieces.iter().filter(is_text).flat_map(|piece| piece.span.clone());
        if let Some(at) = bare.find(|&at| self.text[at] == b';') {
            // After `let` or `eval`, it may be no array.
            self.is_in_doubt = true;
            self.fail(at, "`;` cannot stand here".into());
        }
        pieces
    }

    /// For brackets that bash may read in another way, so that no error in them is certain.
    fn doubtful_brackets(&mut self, open: u8, close: u8) -> Vec<Piece> {
        let was_in_doubt = replace(&mut self.is_in_doubt, true);
        let pieces = self.brackets(open, close);
        self.is_in_doubt = was_in_doubt || self.notes.is_too_deep;
        pieces
    }

    /// `$(...)`, `<(...)` or `>(...)`.
    fn substitution(&mut self) -> List {
        let (start, earlier_error) = (self.at, self.notes.error.take());
        let counts = (self.notes.here_documents.len(), self.notes.quoted.len());
        self.skip(2);
        let mut list = self.inner_list();
        self.close(")", start, "bracket", Quoting::Bare);
        // Before 5.2, bash only matches the brackets, and an error inside ends only the subshell.
        if let Some(mut error) = self.notes.error.take().filter(|_| !self.notes.is_too_deep) {
            error.is_certain &= self.notes.here_documents[counts.0..].iter().all(|it| !it.is_open);
            self.notes.here_documents.truncate(counts.0);
            self.notes.quoted.truncate(counts.1);
            self.at = start + 1;
            self.brackets(b'(', b')');
            list = List { chains: Vec::new(), span: start + 2..(self.at - 1).max(start + 2) };
            self.notes.error = self.notes.error.take().and(Some(error));
            self.is_in_doubt = true;
        }
        self.notes.error = earlier_error.or(self.notes.error.take());
        list
    }

    /// The commands of a substitution, which has its own blocks and here-documents.
    fn inner_list(&mut self) -> List {
        let outer = (take(&mut self.waiting), self.needs.take(), self.is_in_a_substitution);
        self.is_in_a_substitution = true;
        let list = self.deeper(Self::list);
        for index in take(&mut self.waiting) {
            self.notes.here_documents[index].is_open = false;
            self.is_in_doubt = true;
        }
        (self.waiting, self.needs, self.is_in_a_substitution) = outer;
        list
    }

    /// Bash reads what is between them only when it runs it, so an error there is not the script's.
    fn backquotes(&mut self) -> List {
        let (start, whole, error) = (self.at, self.text, self.notes.error.take());
        let counts = (self.notes.here_documents.len(), self.notes.quoted.len());
        self.skip(1);
        let (first, end) = (self.at, self.at + self.distance_to(b'`', true));
        self.text = &whole[..end];
        let list = List { span: first..end, ..self.inner_list() };
        (self.text, self.at, self.notes.error) = (whole, end, error);
        self.notes.here_documents[counts.0..].iter_mut().for_each(|it| it.is_open = false);
        self.notes.quoted.truncate(counts.1);
        self.close("`", start, "backquote", Quoting::Literal);
        list
    }
}
