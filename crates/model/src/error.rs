//! Why a template is refused, and where.

/// A place in a file. Both count from 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Why a template, or a value given for it, is refused. It never holds a NoEcho value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub position: Option<Position>,
}

/// The kinds of [`Error`], as the ROS API tells them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Not YAML or JSON, not shaped like a template, or past a limit.
    InvalidSchema,
    InvalidTemplateVersion,
    /// A name that the template does not define.
    InvalidTemplateReference,
    InvalidTemplateAttribute,
    InvalidTemplatePropertyType,
    CircularDependency,
    UserParameterMissing,
    UnknownUserParameter,
    /// A constraint, a rule, a function's arguments or a property's value.
    StackValidationFailed,
    /// The template may well be right, but it uses something whose behaviour is not known.
    #[strum(serialize = "NotSupported")]
    NotSimulated,
}

impl ErrorKind {
    /// The `Code` of the API's error reply.
    pub fn code(self) -> &'static str {
        self.into()
    }
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), position: None }
    }
}
