//! Why an expression has no value. No message quotes a value, which may be a secret.

use ros_model::{Error, ErrorKind, Source};

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub class: Class,
    /// An offset in the source.
    pub at: Option<usize>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// Terraform refuses it too. Only this can be caught by `try` and `can`.
    Wrong,
    /// It may well be right, but we cannot tell its value.
    Lacking,
    /// It has a value only once a resource exists.
    Later,
    /// It is past one of our limits.
    TooLarge,
}

impl Problem {
    pub(crate) fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, at: None, message: message.into() }
    }

    /// Gives it a place, unless it has one that is more exact.
    pub(crate) fn at(self, at: usize) -> Self {
        Self { at: self.at.or(Some(at)), ..self }
    }

    /// Says what it is a problem of.
    pub(crate) fn of(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Whether it says only that a value cannot be had, here or yet.
    pub(crate) fn is_an_unknown(&self) -> bool {
        matches!(self.class, Class::Lacking | Class::Later)
    }

    pub(crate) fn into_error(self, source: &Source) -> Error {
        let kind = match self.class {
            Class::Wrong | Class::Later => ErrorKind::StackValidationFailed,
            Class::Lacking => ErrorKind::NotSimulated,
            Class::TooLarge => ErrorKind::InvalidSchema,
        };
        Error { kind, message: self.message, position: self.at.map(|at| source.position(at)) }
    }
}

pub(crate) fn wrong(message: impl Into<String>) -> Problem {
    Problem::new(Class::Wrong, message)
}

pub(crate) fn lacking(message: impl Into<String>) -> Problem {
    Problem::new(Class::Lacking, message)
}

pub(crate) fn too_large(message: impl Into<String>) -> Problem {
    Problem::new(Class::TooLarge, message)
}
