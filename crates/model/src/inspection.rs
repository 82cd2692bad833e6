//! What a dialect tells the checker and `fix` about a template.

use crate::error::Error;

/// The limit on UserData that ROS documents. ECS itself takes up to [`MAX_USER_DATA_BYTES`].
const DOCUMENTED_USER_DATA_BYTES: usize = 16 << 10;
pub const MAX_USER_DATA_BYTES: usize = 32 << 10;
/// The limit on CommandContent, in Base64, that ROS documents. ECS takes [`MAX_COMMAND_BYTES`].
const DOCUMENTED_COMMAND_BYTES: usize = 16 << 10;
pub const MAX_COMMAND_BYTES: usize = 24 << 10;

/// A property that the cloud refuses.
#[derive(Debug)]
pub struct Invalid {
    pub property: &'static str,
    pub error: Error,
}

/// What a property is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Script,
    Timeout,
    /// The hosts that a command runs on.
    Hosts,
    /// The values that a command is given.
    Parameters,
}

/// How large a script may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SizeLimit {
    /// The documented limit, and the one that the service keeps to.
    pub bytes: [usize; 2],
    pub is_of_base64: bool,
}

impl SizeLimit {
    pub const USER_DATA: Self =
        Self { bytes: [DOCUMENTED_USER_DATA_BYTES, MAX_USER_DATA_BYTES], is_of_base64: false };
    pub const COMMAND: Self =
        Self { bytes: [DOCUMENTED_COMMAND_BYTES, MAX_COMMAND_BYTES], is_of_base64: true };

    pub fn measure(self, script: &str) -> usize {
        if self.is_of_base64 { base64_length(script) } else { script.len() }
    }

    pub fn unit(self) -> &'static str {
        if self.is_of_base64 { "bytes in Base64" } else { "bytes" }
    }
}

/// The length by which CommandContent is limited.
pub fn base64_length(content: &str) -> usize {
    content.len().div_ceil(3) * 4
}

/// A finding of a dialect's own.
#[derive(Debug, Clone)]
pub struct Remark {
    /// The name of one of the checker's rules.
    pub rule: &'static str,
    pub severity: Severity,
    pub resource: String,
    /// An offset in the source.
    pub at: usize,
    /// What is wrong, what will happen, and how to fix it.
    pub texts: [String; 3],
    pub correction: Option<Correction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Proved to fail or hang.
    Error,
    /// Fails or hangs in some runs, or does not do what it seems to.
    Warning,
    /// A common habit with a cost.
    Note,
}

/// The first `old` from some place on is to become `new`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Correction {
    /// An offset in the source. `None` for the position of the finding.
    pub from: Option<usize>,
    pub old: String,
    pub new: String,
}
