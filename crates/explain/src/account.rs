//! What has been found.

use ros_verdict::Blame;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Conclusion {
    Healthy,
    Found,
    /// Any causes are only those that are possible.
    #[default]
    Unknown,
}

#[derive(Default)]
pub struct Account {
    pub conclusion: Conclusion,
    /// The most likely comes first.
    pub causes: Vec<Blame>,
    /// Something has gone wrong for certain, or may have, but its line is only inferred.
    pub is_a_guess: bool,
    pub notes: Vec<String>,
    /// The cases of a test file that makes the first cause happen again.
    pub case: Option<String>,
}

impl Account {
    pub(crate) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn doubt(&mut self, why: &str) {
        self.is_a_guess = true;
        self.note(why);
    }

    /// One that is known to have gone wrong.
    pub(crate) fn blame(&mut self, cause: Blame) {
        self.conclusion = Conclusion::Found;
        self.suspect(cause);
    }

    pub(crate) fn suspect(&mut self, cause: Blame) {
        let is_the_same = |it: &Blame| {
            (&it.resource, &it.host, &it.place) == (&cause.resource, &cause.host, &cause.place)
        };
        if !self.causes.iter().any(is_the_same) {
            self.causes.push(cause);
        }
    }
}
