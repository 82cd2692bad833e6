//! Why a resource cannot complete.

use ros_model::{Doubt, Error, ErrorKind, ResourcePath};

use crate::sentence::Sentence;

/// `Ok(true)` once a resource is complete.
pub(crate) type Progress = Result<bool, ResourceFailure>;

pub(crate) struct ResourceFailure {
    pub(crate) reason: Sentence,
    /// What is not simulated, and might have prevented it.
    pub(crate) doubts: Vec<Doubt>,
}

impl ResourceFailure {
    /// Only for a closed stack, in which a doubt is never turned into a failure.
    pub(crate) fn undecided(why: String) -> Self {
        Self { reason: Sentence::default(), doubts: vec![Doubt::Unsupported(why)] }
    }

    /// One that nothing outside the simulation could have prevented.
    pub(crate) fn certain(code: &str, path: &ResourcePath, text: Sentence) -> Self {
        Self {
            reason: Sentence::own(format!("{code}: resources.{path}: ")).then(text),
            doubts: Vec::new(),
        }
    }

    /// The same, where what is not simulated might have prevented it.
    pub(crate) fn doubted(self, doubts: Vec<Doubt>) -> Self {
        Self { doubts, ..self }
    }

    /// `is_guessed` says that a made-up value went into the properties.
    pub(crate) fn invalid(path: &ResourcePath, error: &Error, is_guessed: bool) -> Self {
        let line = error.position.map(|at| format!(" (line {})", at.line)).unwrap_or_default();
        let text = format!("{error}{line}");
        let unknown = match error.kind {
            ErrorKind::NotSimulated => Some(text.clone()),
            _ => {
                is_guessed.then(|| format!("with made-up values for what is not simulated, {text}"))
            }
        };
        let text = Sentence::quoting(error.to_string()).then(Sentence::own(line));
        let doubts = Vec::from_iter(unknown.map(Doubt::Unsupported));
        Self::certain(error.kind.code(), path, text).doubted(doubts)
    }
}
