//! Why a resource cannot complete.

use std::fmt::Display;

use ros_model::{Error, ErrorKind, ResourcePath};

/// `Ok(true)` once a resource is complete.
pub(crate) type Progress = Result<bool, ResourceFailure>;

pub(crate) struct ResourceFailure {
    pub(crate) reason: String,
    /// What is not simulated, and might have prevented it.
    pub(crate) unknowns: Vec<String>,
}

impl ResourceFailure {
    /// Only for a closed stack, in which an unknown is never turned into a failure.
    pub(crate) fn undecided(unknown: String) -> Self {
        Self { reason: String::new(), unknowns: vec![unknown] }
    }

    /// One that nothing outside the simulation could have prevented.
    pub(crate) fn certain(code: &str, path: &ResourcePath, text: impl Display) -> Self {
        Self { reason: format!("{code}: resources.{path}: {text}"), unknowns: Vec::new() }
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
        Self { unknowns: Vec::from_iter(unknown), ..Self::certain(error.kind.code(), path, text) }
    }
}
