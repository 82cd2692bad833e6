//! Why a resource cannot complete.

use ros_model::{Error, ErrorKind, ResourcePath};

use crate::sentence::Sentence;

/// `Ok(true)` once a resource is complete.
pub(crate) type Progress = Result<bool, ResourceFailure>;

pub(crate) struct ResourceFailure {
    pub(crate) reason: Sentence,
    /// What is not simulated, and might have prevented it.
    pub(crate) unknowns: Vec<String>,
}

impl ResourceFailure {
    /// Only for a closed stack, in which an unknown is never turned into a failure.
    pub(crate) fn undecided(unknown: String) -> Self {
        Self { reason: Sentence::default(), unknowns: vec![unknown] }
    }

    /// One that nothing outside the simulation could have prevented.
    pub(crate) fn certain(code: &str, path: &ResourcePath, text: Sentence) -> Self {
        Self {
            reason: Sentence::own(format!("{code}: resources.{path}: ")).then(text),
            unknowns: Vec::new(),
        }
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
        Self { unknowns: Vec::from_iter(unknown), ..Self::certain(error.kind.code(), path, text) }
    }
}
