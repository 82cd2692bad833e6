//! Tells a command's options from its operands.

use crate::programs::Names;

pub(super) struct Arguments<'a> {
    /// Each with its value, or else with an empty one.
    options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// For a program whose options may stand anywhere. Those in `valued` take the next word.
    pub(super) fn mixed(words: &[&'a str], valued: Names) -> Self {
        Self::read(words, |option| valued.has(option), false)
    }

    /// For one whose options end at the first operand.
    pub(super) fn leading(words: &[&'a str], takes_a_value: impl Fn(&str) -> bool) -> Self {
        Self::read(words, takes_a_value, true)
    }

    fn read(words: &[&'a str], takes_a_value: impl Fn(&str) -> bool, stops: bool) -> Self {
        let (mut all, mut words) =
            (Self { options: Vec::new(), operands: Vec::new() }, words.iter().copied());
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if !word.starts_with('-') || word == "-" || stops && !all.operands.is_empty() => {
                    all.operands.push(word);
                }
                Some(both) => all.options.push(both),
                None if takes_a_value(word) => all.options.push((word, words.next().unwrap_or(""))),
                None => all.options.push((word, "")),
            }
        }
        all
    }

    pub(super) fn values(&self, names: &'static str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| Names(names).has(name)).map(|(_, it)| *it)
    }

    pub(super) fn has(&self, names: &'static str) -> bool {
        self.values(names).next().is_some()
    }

    /// Whether a short option is given, alone or among others as in `-qy`.
    pub(super) fn has_letter(&self, letter: char) -> bool {
        self.options.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }

    pub(super) fn verb(&self) -> &'a str {
        self.operands.first().copied().unwrap_or_default()
    }

    /// The operands after the first.
    pub(super) fn rest(&self) -> &[&'a str] {
        self.operands.get(1..).unwrap_or_default()
    }
}

/// Whether a word may hold anything, options included.
pub(super) fn is_unknown(word: &str) -> bool {
    word.starts_with(|it: char| !it.is_ascii())
}
