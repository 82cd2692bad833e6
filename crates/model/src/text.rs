//! Users' text, made fit for a terminal or a file name.

/// `text` with no escape sequence, no command to a CI runner, and no control character but newline and tab.
pub fn printable(text: &str) -> String {
    let clean = |line: &str| -> String {
        let plain = ros_signal::text::without_escapes(line.trim_end_matches('\r'));
        let spaced = plain.chars().map(|it| if it.is_control() && it != '\t' { ' ' } else { it });
        without_ci_commands(spaced.collect())
    };
    text.split('\n').map(clean).collect::<Vec<_>>().join("\n")
}

/// GitHub's runner obeys a line that starts as `::error::` does, and `##[error]` anywhere in one.
fn without_ci_commands(mut line: String) -> String {
    let start = line.len() - line.trim_start().len();
    let rest = line[start..].strip_prefix("::");
    if rest.is_some_and(|it| it.starts_with(char::is_alphabetic) && it.contains("::")) {
        line.insert(start + 1, ' ');
    }
    if line.contains("##[") { line.replace("##[", "## [") } else { line }
}

/// `text` on one line, cut after `most` characters.
pub fn one_line(text: &str, most: usize) -> String {
    let line = printable(text.trim()).replace('\n', " | ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// `text` with its middle left out, if it has over `most` characters. An error is mostly at the end.
pub fn shortened(text: &str, most: usize) -> String {
    let head = text.char_indices().nth(most / 3).map_or(text.len(), |(at, _)| at);
    match text[head..].char_indices().nth_back(most - most / 3) {
        Some((at, last)) => format!("{} … {}", &text[..head], &text[head + at + last.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// Like [`one_line`], but it keeps the end.
pub fn short_line(text: &str, most: usize) -> String {
    shortened(&one_line(text, usize::MAX), most)
}

/// The last `count` lines that are not blank.
pub fn last_lines(text: &str, count: usize) -> Vec<&str> {
    let mut lines: Vec<_> =
        text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).collect();
    lines.reverse();
    lines
}

/// A name that stays inside its folder.
pub fn file_name(text: &str) -> String {
    text.chars()
        .take(100)
        .map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' })
        .collect()
}

/// `1 host`, `2 hosts`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_drives_a_terminal_survives() {
        let text = printable("\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07x\u{9b}2J\rover\ttab");
        assert!(text.starts_with("red\n") && text.ends_with("over\ttab"), "{text:?}");
        assert!(!text.contains(|it: char| it.is_control() && !"\n\t".contains(it)), "{text:?}");
        assert_eq!(one_line("é1\né2\n", 6), "é1 | é…");
    }

    #[test]
    fn nothing_that_drives_a_ci_runner_survives() {
        let text = printable("a\n  ::error::x\nb ##[group]c\n::1 localhost ::2");
        assert_eq!(text, "a\n  : :error::x\nb ## [group]c\n::1 localhost ::2");
    }

    #[test]
    fn a_long_text_keeps_both_ends() {
        assert_eq!(shortened("é23456", 6), "é23456");
        assert_eq!(shortened("é234567é9", 6), "é2 … 67é9");
    }
}
