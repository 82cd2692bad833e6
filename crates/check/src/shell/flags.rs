//! Finds flags among a command's arguments.

use super::Traced;

/// The values that `flags` are given, as `--flag value`, `--flag=value` or `-fvalue`.
pub(super) fn values(words: &[Traced], flags: &[&str]) -> Vec<Traced> {
    let value = |(index, word): (usize, &Traced)| {
        flags.iter().find_map(|flag| match flag.starts_with("--") {
            _ if word.text == *flag => Some(words.get(index + 1).cloned().unwrap_or_default()),
            true => word.after(&format!("{flag}=")),
            false => word.after(flag),
        })
    };
    words.iter().enumerate().filter_map(value).collect()
}

pub(super) fn value(words: &[Traced], flag: &str) -> Option<Traced> {
    values(words, &[flag]).pop()
}

pub(super) fn has(words: &[Traced], flag: &str) -> bool {
    words.iter().any(|word| word.text == flag)
}
