//! The part of their syntax that PowerShell and cmd share, which is enough to read a plain call of a program.

use crate::marks::UNKNOWN;
use crate::shell::Traced;

/// Each line, with those that continue it.
pub(super) fn commands(script: &Traced) -> Vec<Traced> {
    let (mut all, mut command, mut start) = (Vec::new(), Traced::default(), 0);
    for line in script.text.split('\n') {
        let kept = line.strip_suffix(['`', '^']);
        command.push(&script.part(start..start + kept.unwrap_or(line).len()));
        start += line.len() + 1;
        if kept.is_none() {
            all.push(std::mem::take(&mut command));
        }
    }
    all
}

/// The program and the arguments of the first command in `line`, without their quotes. What the shell
/// would replace is marked as unknown.
pub(super) fn split(line: &Traced) -> Vec<Traced> {
    let start = line.text.len() - line.text.trim_start_matches([' ', '\t', '&', '@']).len();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Traced>, None);
    for (offset, c) in line.text.char_indices().skip_while(|&(offset, _)| offset < start) {
        let at = line.origin(offset);
        match (c, quote) {
            (' ' | '\t', None) => words.extend(word.take()),
            (';' | '|' | '&' | '<' | '>' | '#' | ')' | '}', None) => break,
            // An expression may hold blanks, and stand for any number of words.
            ('(' | '{' | '@', None) => {
                word.get_or_insert_default().push_char(UNKNOWN, at);
                break;
            }
            ('"' | '\'', None) => (quote, _) = (Some(c), word.get_or_insert_default()),
            _ if quote == Some(c) => quote = None,
            ('$' | '%' | '!' | '`' | '^', _) => word.get_or_insert_default().push_char(UNKNOWN, at),
            _ => word.get_or_insert_default().push_char(c, at),
        }
    }
    words.extend(word);
    if words.first().is_some_and(|it| it.text.eq_ignore_ascii_case("call")) {
        words.remove(0);
    }
    words
}
