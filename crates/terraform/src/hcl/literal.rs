//! The literal text of a template: its escapes, its `~` marks and the indenting of `<<-`.
//!
//! hcl-edit does the first and the last too, but it forgets where each byte was, and it takes less
//! indenting off than Terraform does where a line is blank.

use std::ops::Range;
use std::sync::Arc;

use ros_model::{Spelling, Text};

use super::ast::{Expr, Loop, Part};
use super::file::File;

pub(super) type Escapes = &'static [(&'static str, &'static str)];

pub(super) const IN_A_DOCUMENT: Escapes = &[("${", "$${"), ("%{", "%%{")];
pub(super) const IN_QUOTES: Escapes =
    &[("\\", "\\\\"), ("\"", "\\\""), ("\n", "\\n"), ("${", "$${"), ("%{", "%%{")];
/// A string of JSON that is no template.
pub(super) const IN_PLAIN_JSON: Escapes = IN_QUOTES.split_at(3).0;

/// Characters, each with its source offset.
pub(super) type Letters = Vec<(char, usize)>;

/// A template is first a flat list of these, since `~` and `<<-` pay no heed to its directives.
pub(super) enum Token {
    Literal(Letters),
    /// A `~` that trims what is before it, or what is after it.
    TrimBefore,
    TrimAfter,
    Value(Expr),
    If(Expr),
    Else,
    For(Loop),
    End,
}

/// A token for each line of a literal, or one for all of it if it stands between quotes.
pub(super) fn read(file: &File, span: Range<usize>, is_quoted: bool) -> Vec<Token> {
    let (mut letters, mut at) = (Vec::new(), span.start);
    while let Some((letter, length)) =
        file.text.get(at..span.end).and_then(|rest| first(rest, is_quoted))
    {
        letters.push((letter, file.at(at)));
        at += length;
    }
    let lines = letters.split_inclusive(|&(letter, _)| letter == '\n' && !is_quoted);
    lines.map(|line| Token::Literal(line.to_vec())).collect()
}

/// The character that `rest` starts with, and the number of bytes that spell it.
fn first(rest: &str, is_quoted: bool) -> Option<(char, usize)> {
    let mut chars = rest.chars();
    let coded = |digits: usize| {
        let code = u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?;
        Some((char::from_u32(code)?, 2 + digits))
    };
    match (chars.next()?, chars.next()) {
        (mark, _) if rest.starts_with("$${") || rest.starts_with("%%{") => Some((mark, 2)),
        ('\\', Some(letter)) if is_quoted => match letter {
            'n' => Some(('\n', 2)),
            'r' => Some(('\r', 2)),
            't' => Some(('\t', 2)),
            'u' => coded(4),
            'U' => coded(8),
            _ => Some((letter, 1 + letter.len_utf8())),
        },
        (letter, _) => Some((letter, letter.len_utf8())),
    }
}

pub(super) fn assemble(mut tokens: Vec<Token>, escapes: Escapes, is_indented: bool) -> Vec<Part> {
    trim(&mut tokens);
    let margin = if is_indented { unindent(&mut tokens) } else { 0 };
    nest(&mut tokens.into_iter(), &Spelling { escapes, margin }).0
}

fn trim(tokens: &mut Vec<Token>) {
    for index in 1..tokens.len() {
        match &mut tokens[index - 1..=index] {
            [Token::Literal(letters), Token::TrimBefore] => {
                letters.truncate(
                    letters.iter().rposition(|it| !it.0.is_whitespace()).map_or(0, |at| at + 1),
                );
            }
            [Token::TrimAfter, Token::Literal(letters)] => _ = letters.drain(..blanks(letters)),
            _ => {}
        }
    }
    tokens.retain(|it| !matches!(it, Token::TrimBefore | Token::TrimAfter));
}

fn blanks(letters: &Letters) -> usize {
    letters.iter().take_while(|it| it.0.is_whitespace()).count()
}

/// Takes off what all lines but the blank ones are indented by, and says how much that is.
fn unindent(tokens: &mut [Token]) -> usize {
    let (mut least, mut lines, mut starts_a_line) = (usize::MAX, Vec::new(), true);
    for token in tokens {
        let Token::Literal(letters) = token else {
            least = if std::mem::take(&mut starts_a_line) { 0 } else { least };
            continue;
        };
        let ends_a_line = letters.last().is_some_and(|it| it.0 == '\n');
        let is_blank = ends_a_line && blanks(letters) == letters.len();
        if std::mem::replace(&mut starts_a_line, ends_a_line) && !is_blank {
            least = least.min(blanks(letters));
            lines.push(letters);
        }
    }
    let margin = if lines.is_empty() { 0 } else { least };
    lines.into_iter().for_each(|letters| _ = letters.drain(..margin));
    margin
}

/// The parts up to the end of the current directive, and whether that was an `else`.
fn nest(tokens: &mut impl Iterator<Item = Token>, spelling: &Spelling) -> (Vec<Part>, bool) {
    let (mut parts, mut letters) = (Vec::new(), None::<Letters>);
    loop {
        let token = tokens.next();
        if let Some(Token::Literal(more)) = token {
            letters.get_or_insert_default().extend(more);
            continue;
        }
        parts.extend(letters.take().map(|letters| {
            let offsets =
                letters.iter().flat_map(|&(it, at)| std::iter::repeat_n(at, it.len_utf8()));
            let text = letters.iter().map(|it| it.0).collect();
            Part::Literal(Arc::new(Text::written(text, offsets.collect(), spelling.clone())))
        }));
        parts.push(match token {
            Some(Token::Value(value)) => Part::Value(value),
            Some(Token::For(head)) => Part::For(head, nest(tokens, spelling).0),
            Some(Token::If(condition)) => {
                let (yes, has_else) = nest(tokens, spelling);
                Part::If(
                    condition,
                    yes,
                    if has_else { nest(tokens, spelling).0 } else { Vec::new() },
                )
            }
            end => return (parts, matches!(end, Some(Token::Else))),
        });
    }
}
