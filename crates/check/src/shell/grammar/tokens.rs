//! Cuts the text into operators and words, and passes over comments and here-documents.

use super::{Overrun, Quoting, Reader, Step};

/// Each comes before those that it starts with.
const OPERATORS: [&str; 23] = [
    ";;&", ";;", ";&", ";", "&&", "&>>", "&>", "&", "||", "|&", "|", "(", ")", "<<<", "<<-", "<<",
    "<&", "<>", "<", ">>", ">&", ">|", ">",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Word,
    Operator,
    Redirect,
    Newline,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub at: usize,
    pub text: &'a str,
}

pub(super) struct Pending {
    at: usize,
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn peek(&mut self) -> Step<Token<'a>> {
        let token = self.next()?;
        self.peeked = Some(token);
        Ok(token)
    }

    pub(super) fn next(&mut self) -> Step<Token<'a>> {
        if let Some(token) = self.peeked.take() {
            return Ok(token);
        }
        self.skip_blanks()?;
        let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        if matches!(self.byte(digits), Some(b'<' | b'>')) && self.byte(digits + 1) != Some(b'(') {
            self.advance(digits)?;
        }
        self.token()
    }

    /// Takes the next token if it is `text`.
    pub(super) fn take(&mut self, text: &str) -> Step<bool> {
        let is_it = self.peek()?.text == text;
        self.peeked.take_if(|_| is_it);
        Ok(is_it)
    }

    pub(super) fn skip_newlines(&mut self) -> Step {
        while self.take("\n")? {}
        Ok(())
    }

    /// The word after a redirection, which the caller has just taken.
    pub(super) fn target(&mut self, operator: Token) -> Step<Token<'a>> {
        self.skip_blanks()?;
        let word = self.token()?;
        if word.kind == Kind::Word && ["<<", "<<-"].contains(&operator.text) {
            let quotes = ['\'', '"', '\\'];
            self.pending.push(Pending {
                at: operator.at,
                delimiter: word.text.replace(quotes, ""),
                is_quoted: word.text.contains(quotes),
                strips_tabs: operator.text == "<<-",
            });
        }
        Ok(word)
    }

    fn skip_blanks(&mut self) -> Step {
        loop {
            match self.rest() {
                [b' ' | b'\t', ..] => self.advance(1)?,
                [b'\\', b'\n', ..] => self.advance(2)?,
                [b'#', ..] => {
                    let (start, length) = (self.at, self.line().len());
                    self.reading.spans.push((start..start + length, Quoting::Literal));
                    self.advance(length)?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn line(&self) -> &'a str {
        self.text[self.at..].split('\n').next().unwrap_or_default()
    }

    fn token(&mut self) -> Step<Token<'a>> {
        let at = self.at;
        let operator = match self.rest() {
            [b'<' | b'>', b'(', ..] => None,
            rest => OPERATORS.into_iter().find(|it| rest.starts_with(it.as_bytes())),
        };
        let (kind, text) = match (self.byte(0), operator) {
            (None, _) => (Kind::End, ""),
            (Some(b'\n'), _) => (Kind::Newline, "\n"),
            (_, Some(text)) if text.contains(['<', '>']) => (Kind::Redirect, text),
            (_, Some(text)) => (Kind::Operator, text),
            (_, None) => {
                self.word()?;
                let text = self.text[at..self.at].trim_end_matches("\\\n");
                return Ok(Token { kind: Kind::Word, at, text });
            }
        };
        self.advance(text.len())?;
        if matches!(kind, Kind::Newline | Kind::End) {
            std::mem::take(&mut self.pending).into_iter().try_for_each(|it| self.document(it))?;
        }
        Ok(Token { kind, at, text })
    }

    fn document(&mut self, Pending { at, delimiter, is_quoted, strips_tabs }: Pending) -> Step {
        let (start, mut false_end, mut is_open) = (self.at, None, true);
        let (mut is_continued, mut has_inner) = (false, false);
        while is_open && self.byte(0).is_some() {
            let line = self.line();
            let stripped = if strips_tabs { line.trim_start_matches('\t') } else { line };
            is_open = is_continued || stripped != delimiter;
            // The text may be a script with a here-document of its own.
            has_inner |= line.contains("<<") && line.contains(&delimiter);
            if is_open && !has_inner && line.trim() == delimiter {
                false_end.get_or_insert(self.at);
            }
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            is_continued = !is_quoted && backslashes % 2 == 1 && line.len() > 1;
            self.advance(line.len() + 1)?;
        }
        let quoting = if is_quoted { Quoting::Literal } else { Quoting::Document };
        self.reading.spans.push((start..self.at, quoting));
        if is_open || false_end.is_some() {
            self.reading.overruns.push(Overrun { at, delimiter, false_end, is_open });
        }
        Ok(())
    }
}
