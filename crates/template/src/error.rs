use crate::Position;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a template, or a value given for it, is refused. It never holds a NoEcho value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub position: Option<Position>,
}

/// The kinds of [`Error`], as the ROS API tells them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    NotSimulated,
}

impl ErrorKind {
    /// The `Code` of the API's error reply.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidSchema => "InvalidSchema",
            Self::InvalidTemplateVersion => "InvalidTemplateVersion",
            Self::InvalidTemplateReference => "InvalidTemplateReference",
            Self::InvalidTemplateAttribute => "InvalidTemplateAttribute",
            Self::InvalidTemplatePropertyType => "InvalidTemplatePropertyType",
            Self::CircularDependency => "CircularDependency",
            Self::UserParameterMissing => "UserParameterMissing",
            Self::UnknownUserParameter => "UnknownUserParameter",
            Self::StackValidationFailed => "StackValidationFailed",
            Self::NotSimulated => "NotSupported",
        }
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), position: None }
    }
}

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = (name.len() / 4).min(3);
    candidates
        .into_iter()
        .filter(|other| other.len() <= 64 && other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, other)| other)
}

/// The end of a message about an unknown name.
pub(crate) fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(name, candidates).map(|other| format!("; did you mean {other}?")).unwrap_or_default()
}
