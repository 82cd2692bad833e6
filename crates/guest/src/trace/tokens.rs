//! Splits shell text into words and operators.

use brush_parser::{ParserOptions, Token, uncached_tokenize_str};

/// The tokenizer recurses once for each substitution inside another.
const MAX_NESTING: usize = 40;

pub(super) fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut depth = 0_usize;
    for letter in text.chars() {
        depth = (depth + usize::from("({".contains(letter)))
            .saturating_sub(usize::from(")}".contains(letter)));
        if depth > MAX_NESTING {
            return None;
        }
    }
    // A here-document that ends the text needs the line break.
    uncached_tokenize_str(&format!("{text}\n"), &ParserOptions::default().tokenizer_options()).ok()
}

/// The variable that a word such as `name=value` or `name[1]+=value` sets.
pub(super) fn assigned(word: &str) -> Option<&str> {
    let name = &word[..word.find(|it| !is_in_a_name(it))?];
    let rest = &word[name.len()..];
    let rest = rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1);
    let is_name = name.starts_with(|it: char| !it.is_ascii_digit());
    (is_name && rest.trim_start_matches('+').starts_with('=')).then_some(name)
}

pub(super) fn is_in_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether `word` is one of the blank-separated `list`.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

/// Whether a text holds a handle, or calls what signals one.
pub(super) fn holds_a_handle(text: &str) -> bool {
    ["signature=", "ROS_HANDLE", "ros-notify", "ros-agent"].iter().any(|mark| text.contains(mark))
}
