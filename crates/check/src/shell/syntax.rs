//! Parses shell text, within limits, and ties what the parser gives back to the script.

use brush_parser::{
    ParseError, ParserOptions, SourceSpan, Token, ast, parse_tokens, uncached_tokenize_str,
};

use super::{Traced, Unread};

/// Twice what any host accepts.
const MAX_BYTES: usize = 64 << 10;
/// The parser backtracks, and takes time exponential in the nesting of these.
const MAX_BRACKETS: usize = 10;
const MAX_CASES: usize = 4;
const MAX_BLOCKS: usize = 16;

/// Parsed text: a script, or something that one evaluates.
pub(super) struct Unit {
    text: Traced,
    /// The byte offset of each character, which is what the parser counts.
    offsets: Vec<usize>,
    pub program: ast::Program,
}

impl Unit {
    /// Fails with a place and a reason.
    pub(super) fn parse(text: Traced) -> Result<Self, (usize, Unread)> {
        let too_complex = (text.origin(0), Unread::TooComplex);
        if text.text.len() > MAX_BYTES || brackets_nest_too_deep(&text.text) {
            return Err(too_complex);
        }
        let offsets: Vec<_> = text.text.char_indices().map(|(at, _)| at).collect();
        let unparsed = |near: Option<usize>| {
            let end = near.and_then(|index| offsets.get(index + 1).copied());
            let before = text.text[..end.unwrap_or(text.text.len())].trim_end();
            (text.origin(before.len().saturating_sub(1)), Unread::NotShell)
        };
        let options = ParserOptions::default();
        // A here-document that ends the text needs the line break.
        let whole = format!("{}\n", text.text);
        let tokens = uncached_tokenize_str(&whole, &options.tokenizer_options());
        let mut tokens = tokens.map_err(|_| unparsed(None))?;
        respell_process_redirects(&mut tokens);
        if blocks_nest_too_deep(&tokens) {
            return Err(too_complex);
        }
        match parse_tokens(&tokens, &options) {
            Ok(program) => Ok(Self { text, offsets, program }),
            Err(ParseError::ParsingNear(place)) => Err(unparsed(Some(place.index))),
            Err(_) => Err(unparsed(None)),
        }
    }

    fn offset(&self, span: &SourceSpan) -> usize {
        self.offsets.get(span.start.index).copied().unwrap_or(self.text.text.len())
    }

    pub(super) fn place(&self, span: &SourceSpan) -> usize {
        let offset = self.offset(span);
        let rest = &self.text.text[offset..];
        self.text.origin(offset + rest.len() - rest.trim_start().len())
    }

    /// A word as written, quotes and all.
    pub(super) fn raw(&self, word: &ast::Word) -> Traced {
        self.text.align(word.loc.as_ref().map_or(0, |span| self.offset(span)), &word.value)
    }

    /// Whether `keyword` is the word before `word`.
    pub(super) fn is_after(&self, word: &ast::Word, keyword: &str) -> bool {
        word.loc
            .as_ref()
            .is_some_and(|span| self.text.text[..self.offset(span)].trim_end().ends_with(keyword))
    }
}

/// The parser refuses `&> >(tee log)`, the usual way to keep a log, but takes `> >(tee log)`.
fn respell_process_redirects(tokens: &mut [Token]) {
    for index in 0..tokens.len() {
        if let [Token::Operator(both, _), Token::Operator(next, _), ..] = &mut tokens[index..]
            && ["&>", "&>>"].contains(&both.as_str())
            && next == ">"
        {
            *both = ">".into();
        }
    }
}

/// Judged without parsing, so brackets in strings count too. Few are left open, but for colours.
fn brackets_nest_too_deep(text: &str) -> bool {
    let is_colour = |at: usize| {
        ["\\033", "\\e", "\\E", "\\x1b", "\x1b"].iter().any(|e| text[..at].ends_with(e))
    };
    [('(', ')'), ('{', '}'), ('[', ']')].into_iter().any(|(open, close)| {
        let mut depth = 0_usize;
        text.char_indices().any(|(at, c)| {
            let opens = c == open && !is_colour(at);
            depth = (depth + usize::from(opens)).saturating_sub(usize::from(c == close));
            depth > MAX_BRACKETS
        })
    })
}

fn blocks_nest_too_deep(tokens: &[Token]) -> bool {
    let (mut blocks, mut cases, mut starts_command) = (0_usize, 0_usize, true);
    tokens.iter().any(|token| {
        let word = token.to_str();
        match word {
            "esac" => cases = cases.saturating_sub(1),
            _ if !starts_command => {}
            "case" => cases += 1,
            "if" | "for" | "while" | "until" => blocks += 1,
            "fi" | "done" => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        let leads =
            ["if", "then", "elif", "else", "while", "until", "do", "{", "!", "time", "coproc"];
        starts_command = matches!(token, Token::Operator(..)) || leads.contains(&word);
        blocks > MAX_BLOCKS || cases > MAX_CASES
    })
}
