//! What the checker and `fix` ask of a template in any dialect, beyond what the engine does.

use std::sync::Arc;

use ros_model::{Blueprint, Document, Error, Inputs, Resolver, Types};

use crate::source::Source;
use crate::spec::{
    DOCUMENTED_COMMAND_BYTES, DOCUMENTED_USER_DATA_BYTES, Invalid, MAX_COMMAND_BYTES,
    MAX_USER_DATA_BYTES, Spec, base64_length,
};
use crate::text::Text;
use crate::{Plan, Template};

/// Reads a template in some dialect.
pub type Open = fn(&[u8]) -> Result<Arc<dyn Readable>, Error>;

/// A template whose every part can be traced to its text.
pub trait Readable: Document {
    fn source(&self) -> &Source;
    /// The ROS template that it is, or that it lies in.
    fn envelope(&self) -> Option<&Template>;
    /// Itself, if its resources are written in ROS's own language.
    fn as_ros(&self) -> Option<&Template> {
        None
    }
    /// Whether the file that holds this offset is read both as it is and as a template.
    fn is_read_in_two_ways(&self, _offset: usize) -> bool {
        false
    }
    fn parameter_names(&self) -> Vec<String>;
    fn output_names(&self) -> Vec<String>;
    /// Whatever their conditions and counts.
    fn resource_names(&self) -> Vec<String>;
    /// Like [`Document::bind`], but it refuses only what leaves nothing to look at.
    fn lower(&self, inputs: &Inputs) -> Result<Box<dyn Lowered>, Error>;
}

/// A `key` is the dialect's own name for a property, as [`Self::key`] gives it.
pub trait Lowered: Blueprint {
    fn as_ros(&self) -> Option<&Plan> {
        None
    }
    fn types(&self) -> &'static dyn Types;
    fn source(&self) -> &Source;
    /// A resource's properties, with a default in place of each that is invalid.
    fn read(&self, resource: &str, stack: &dyn Resolver) -> Result<(Spec, Vec<Invalid>), Error>;
    fn key(&self, resource: &str, role: Role) -> &'static str;
    /// The offset in the source at which a property is written.
    fn place(&self, resource: &str, key: &str) -> Option<usize>;
    fn script(&self, resource: &str, stack: &dyn Resolver) -> Option<Text>;
    fn script_limit(&self, resource: &str) -> SizeLimit;
    /// Whether a property rests on a value that the user has yet to choose or that only the cloud
    /// knows, and so proves nothing.
    fn is_guessed(&self, resource: &str, key: &str, stack: &dyn Resolver) -> bool;
    /// The names of the parameters that a property reads.
    fn parameters_in(&self, resource: &str, key: &str, stack: &dyn Resolver) -> Vec<String>;
    /// Whether a parameter's type and constraints take `text`.
    fn allows(&self, parameter: &str, text: &str) -> bool;
    /// What is wrong by rules that only the dialect knows.
    fn remarks(&self, _stack: &dyn Resolver) -> Vec<Remark> {
        Vec::new()
    }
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

/// A finding of a dialect's own.
#[derive(Debug, Clone)]
pub struct Remark {
    /// The name of one of the checker's rules.
    pub rule: &'static str,
    pub severity: Severity,
    pub resource: String,
    /// An offset in the source.
    pub at: usize,
    /// What is wrong, what will happen, and how to mend it.
    pub texts: [String; 3],
    pub mend: Option<Mend>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Proved to fail or hang.
    Error,
    /// Fails or hangs in some runs, or does not do what it seems to.
    Warning,
    /// A common habit with a cost.
    Note,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// The first `old` from some place on is to become `new`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mend {
    /// An offset in the source. `None` for the position of the finding.
    pub from: Option<usize>,
    pub old: String,
    pub new: String,
}
