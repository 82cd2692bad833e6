//! `[[ ... ]]`, whose inside has a grammar of its own.

use super::{Opener, Reader};
use crate::programs::Names;
use crate::tree::Form;

const COMPARISONS: Names = Names("= == != < > -eq -ne -lt -le -gt -ge -nt -ot -ef");

impl Reader<'_> {
    pub(super) fn test(&mut self, opener: Opener) -> Form {
        // A regular expression may hold any operator, so nothing after one is judged.
        let (mut words, mut condition, mut has_a_regex) = (Vec::new(), Vec::new(), false);
        loop {
            // Only after a blank is `#` a comment, and not in a pattern such as `(a|#)`.
            if self.peek().is_some_and(|byte| byte.is_ascii_whitespace() || self.sees("\\\n")) {
                self.blank_lines();
            }
            let (start, is_closed) = (self.at, self.sees_word("]]"));
            if self.sees(";") && !has_a_regex {
                self.lacks(opener, "]]");
            }
            let ends_a_condition = is_closed
                || self.token().is_some_and(|it| !it.starts_with(char::is_alphabetic) && it != "}");
            if ends_a_condition && !has_a_regex && !is_a_condition(&std::mem::take(&mut condition))
            {
                self.fail(
                    start,
                    "`[[` cannot read the condition before this; join two with `&&` or `||`".into(),
                );
            }
            if self.peek().is_none() {
                self.never_closed(opener.at, "`[[`");
            }
            if self.take_word("]]") || self.peek().is_none() {
                return Form::Test(words);
            }
            match self.word() {
                Some(word) => words.push(word),
                None => self.skip(1),
            }
            let text = &self.text[start..self.at];
            // Bash matches the brackets of a regular expression by other rules than those of a word.
            if has_a_regex && text.contains(&b'\n') {
                self.is_in_doubt = true;
                self.notes
                    .error
                    .iter_mut()
                    .filter(|it| it.at >= start)
                    .for_each(|it| it.is_certain = false);
            }
            has_a_regex |= text == b"=~";
            let is_a_negation = condition.is_empty() && text == b"!";
            if !ends_a_condition && !is_a_negation {
                condition.push(text);
            }
        }
    }
}

fn is_a_condition(words: &[&[u8]]) -> bool {
    match words {
        [] | [_] | [[b'-', _], _] => true,
        [_, operator, _] => str::from_utf8(operator).is_ok_and(|it| COMPARISONS.has(it)),
        _ => false,
    }
}
