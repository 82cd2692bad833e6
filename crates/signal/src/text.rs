//! Turns what programs print into text that is fit for a signal or a log.

pub use crate::signal::CUT;

/// `bytes` without a leading byte order mark.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Valid UTF-8 with no terminal escapes, and no control characters but newline and tab.
pub fn clean(bytes: &[u8]) -> String {
    let text = without_escapes(&String::from_utf8_lossy(without_bom(bytes)));
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if matches!(chars.peek(), Some('\n' | '\r')) => {}
            '\r' => clean.push('\n'),
            c if c.is_control() && c != '\n' && c != '\t' => {}
            c => clean.push(c),
        }
    }
    clean
}

/// `text` without the escape sequences of ECMA-48. One that is unfinished does not take the end of its line.
pub fn without_escapes(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '\x1b' {
            plain.push(c);
        } else if chars.next_if_eq(&'[').is_some() {
            while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
            chars.next_if(|c| matches!(c, '@'..='~'));
        } else if chars.next_if_eq(&']').is_some() {
            while chars.next_if(|c| !c.is_control()).is_some() {}
            chars.next_if_eq(&'\x07');
        } else {
            while chars.next_if(|c| matches!(c, ' '..='/')).is_some() {}
            chars.next_if(|c| matches!(c, '0'..='~'));
        }
    }
    plain
}

/// `text` on one line of at most `limit` characters, and three dots if it was longer.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = clean(text.as_bytes()).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// The head and the tail of `text`, taking at most `budget` bytes inside a JSON string.
pub fn shorten(text: &str, budget: usize) -> String {
    if json_size(text) <= budget {
        return text.to_owned();
    }
    let Some(room) = budget.checked_sub(json_size(CUT)) else { return String::new() };
    // The tail gets more: a script's last words usually hold the cause.
    let head = fitting(text.chars(), room / 3);
    let tail = fitting(text.chars().rev(), room - room / 3);
    [&text[..head], CUT, &text[text.len() - tail..]].concat()
}

/// The length in UTF-8 of as many of `chars` as fit in `room` bytes of JSON.
fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
    let mut fits = |c: &char| room.checked_sub(json_width(*c)).map(|left| room = left).is_some();
    chars.take_while(&mut fits).map(char::len_utf8).sum()
}

pub(crate) fn json_size(text: &str) -> usize {
    text.chars().map(json_width).sum()
}

fn json_width(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' | '\t' | '\r' => 2,
        '\0'..' ' => 6,
        c => c.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_and_bad_bytes_go_and_the_words_stay() {
        assert_eq!(clean(b"\x1b[1;31mX\xff\x1b(B\x1b[m\r\n"), "X\u{fffd}\n");
        assert_eq!(clean(b"\x1b]0;title\x07a\x1b]8;;x\x1b\\b\0\t10%\r20%"), "ab\t10%\n20%");
        assert_eq!(clean(b"\x1b]never closed\nthe cause"), "\nthe cause");
    }

    proptest! {
        #[test]
        fn no_control_character_survives(bytes: Vec<u8>) {
            prop_assert!(clean(&bytes).chars().all(|c| !c.is_control() || "\n\t".contains(c)));
        }

        #[test]
        fn what_is_shortened_fits_and_keeps_both_ends(text in "(?s).{0,200}", budget in 20..300usize) {
            let short = shorten(&text, budget);
            prop_assert!(serde_json::to_string(&short).unwrap().len() <= budget + 2);
            let (head, tail) = short.split_once(CUT).unwrap_or((&text, ""));
            prop_assert!(text.starts_with(head) && text.ends_with(tail));
        }
    }
}
