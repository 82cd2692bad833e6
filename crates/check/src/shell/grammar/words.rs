//! Finds the end of a word, through its quotes and substitutions.

use std::mem::{replace, take};

use super::tokens::Kind;
use super::{Quoting, Reader, Step, Stop, never_closed};

impl Reader<'_> {
    pub(super) fn word(&mut self) -> Step {
        let start = self.at;
        loop {
            let before = &self.text.as_bytes()[start..self.at];
            match (self.rest(), before.last()) {
                ([b'<' | b'>', b'(', ..], _) => self.substitution()?,
                ([b'(', ..], Some(b'=')) => self.deeper(Self::array)?,
                // A pattern of extglob, which the script may have turned on.
                ([b'(', ..], Some(b'?' | b'*' | b'+' | b'@' | b'!')) => {
                    self.brackets(b'(', b')').map_err(|_| Stop::Unsure)?;
                }
                ([b'[', ..], Some(_)) if is_name(before) && self.is_subscript() => {
                    self.brackets(b'[', b']').map_err(|_| Stop::Unsure)?;
                }
                ([], _) => return Ok(()),
                ([byte, ..], _) if b" \t\n;&|()<>".contains(byte) => return Ok(()),
                _ => self.piece(false)?,
            }
        }
    }

    fn is_subscript(&self) -> bool {
        let line = self.rest().split(|&byte| byte == b'\n').next().unwrap_or_default();
        line.windows(2).any(|pair| pair == b"]=" || pair == b"]+")
    }

    /// Passes one byte, or all that it opens.
    fn piece(&mut self, in_quotes: bool) -> Step {
        match self.rest() {
            [b'\\', ..] | [b'$', b'$', ..] => self.advance(2),
            [b'`', ..] => self.closed_by(b'`', true, "backquote"),
            [b'\'', ..] if !in_quotes => self.closed_by(b'\'', false, "single quote"),
            [b'"', ..] => self.deeper(Self::double_quotes),
            [b'$', b'\'', ..] if !in_quotes => {
                self.advance(1)?;
                self.closed_by(b'\'', true, "single quote")
            }
            [b'$', b'(', b'(', ..] => {
                self.advance(1)?;
                self.brackets(b'(', b')').map_err(|_| Stop::Unsure)
            }
            [b'$', b'(', ..] => self.substitution(),
            [b'$', b'[', ..] => {
                self.advance(1)?;
                self.brackets(b'[', b']').map_err(|_| Stop::Unsure)
            }
            [b'$', b'{', ..] => self.deeper(|reader| reader.braces(in_quotes)),
            _ => self.advance(1),
        }
    }

    fn closed_by(&mut self, quote: u8, has_escapes: bool, name: &str) -> Step {
        let start = self.at;
        self.advance(1)?;
        while self.byte(0).ok_or_else(|| never_closed(start, name))? != quote {
            self.advance(if has_escapes && self.byte(0) == Some(b'\\') { 2 } else { 1 })?;
        }
        self.reading.spans.push((start..self.at, Quoting::Literal));
        self.advance(1)
    }

    fn double_quotes(&mut self) -> Step {
        let start = self.at;
        self.advance(1)?;
        while self.byte(0).ok_or_else(|| never_closed(start, "double quote"))? != b'"' {
            self.piece(true)?;
        }
        self.reading.spans.push((start..self.at, Quoting::Double));
        self.advance(1)
    }

    /// `${...}`.
    fn braces(&mut self, in_quotes: bool) -> Step {
        let start = self.at;
        self.advance(2)?;
        loop {
            match self.byte(0).ok_or_else(|| never_closed(start, "`${`"))? {
                b'}' => return self.advance(1),
                // Whether it quotes here depends on bash's version and mode.
                b'\'' if in_quotes => {
                    let inside = self.rest()[1..].iter().find(|byte| b"'\"}`$".contains(byte));
                    if inside != Some(&b'\'') {
                        return Err(Stop::Unsure);
                    }
                    self.piece(false)?;
                }
                _ => self.piece(false)?,
            }
        }
    }

    /// From an opening bracket to the one that matches it, with no regard to commands.
    pub(super) fn brackets(&mut self, open: u8, close: u8) -> Step {
        let (start, mut depth) = (self.at, 0_usize);
        self.deeper(|reader| {
            loop {
                let byte = reader.byte(0).ok_or_else(|| never_closed(start, "bracket"))?;
                depth = depth + usize::from(byte == open) - usize::from(byte == close);
                reader.piece(false)?;
                if depth == 0 {
                    return Ok(());
                }
            }
        })
    }

    /// `$(...)`, `<(...)` or `>(...)`.
    fn substitution(&mut self) -> Step {
        let (start, overruns) = (self.at, self.reading.overruns.len());
        let outer = take(&mut self.pending);
        self.advance(2)?;
        let result = self.deeper(|reader| {
            reader.list()?;
            if reader.take(")")? { Ok(()) } else { Err(never_closed(start, "bracket")) }
        });
        let is_plain = replace(&mut self.pending, outer).is_empty()
            && self.reading.overruns[overruns..].iter().all(|it| !it.is_open);
        match result {
            Ok(()) if is_plain => {
                self.reading.spans.push((start..self.at, Quoting::Bare));
                Ok(())
            }
            // Before 5.2, bash only matches the brackets, and a fault inside ends only the child.
            Err(Stop::Fault(at, why)) if is_plain => {
                (self.at, self.peeked) = (start + 1, None);
                match self.brackets(b'(', b')') {
                    Err(Stop::Fault(..)) => Err(Stop::Fault(at, why)),
                    _ => Err(Stop::Unsure),
                }
            }
            // It also lets a bracket follow a here-document's delimiter.
            _ => {
                self.reading.overruns.truncate(overruns);
                Err(Stop::Unsure)
            }
        }
    }

    /// The `(a b)` of `name=(a b)`.
    fn array(&mut self) -> Step {
        let start = self.at;
        self.advance(1)?;
        loop {
            let token = self.next()?;
            match token.kind {
                Kind::Word | Kind::Newline => {}
                Kind::End => return Err(never_closed(start, "bracket")),
                _ if token.text == ")" => return Ok(()),
                _ => return Err(Stop::Unsure),
            }
        }
    }
}

fn is_name(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}
