//! Our own words, with users' text among them. Only the latter is masked when it is shown.

use serde::{Deserialize, Serialize};

/// The parts take turns: ours, the user's, ours again, and so on. It is displayed unmasked.
#[derive(Debug, Clone, Default, PartialEq, derive_more::Display, Serialize, Deserialize)]
#[display("{}", _0.concat())]
#[serde(from = "Stored")]
pub struct Sentence(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Parts(Vec<String>),
    /// Format 1 does not say whose words they are.
    Text(String),
}

impl From<Stored> for Sentence {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Parts(parts) => Self(parts),
            Stored::Text(text) => Self::quoting(text),
        }
    }
}

impl Sentence {
    pub(crate) fn own(words: impl Into<String>) -> Self {
        Self(vec![words.into()])
    }

    /// For a user's text, and for words of ours that may hold some.
    pub(crate) fn quoting(text: impl Into<String>) -> Self {
        Self(vec![String::new(), text.into()])
    }

    pub(crate) fn then(mut self, rest: Self) -> Self {
        let mut rest = rest.0.into_iter();
        if self.0.len() % 2 == 1
            && let Some(ours) = self.0.last_mut()
        {
            ours.extend(rest.next());
        }
        self.0.extend(rest);
        self
    }

    /// Each part, and whether it is ours.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().map(String::as_str).zip([true, false].into_iter().cycle())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|part| size_of::<String>() + part.len()).sum()
    }
}
