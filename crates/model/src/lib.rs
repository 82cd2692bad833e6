//! What a stack is, in any dialect. There is no I/O here, and no name of a resource type.
//!
//! A [`Dialect`] reads a template into a [`Document`]. With its parameters bound, that is a
//! [`Blueprint`]: resources in their order, each of which evaluates to a typed [`Spec`]. The engine
//! and the checker read only those, and say what exists by [`Created`], from which the dialect makes
//! the values of references.

mod blueprint;
pub mod bundle;
mod cause;
mod created;
mod dialect;
mod error;
mod host;
mod ids;
mod image;
mod inputs;
mod inspection;
mod plausible;
pub mod scaling;
mod source;
pub mod spec;
pub mod text;
pub mod time;
mod traced;
mod types;

pub use blueprint::{Blueprint, Document, Evaluated, Open, Output, Resolver, Resource};
pub use cause::{Cause, Diagnosis, Doubt, Gap, Lack, Line, Mistake, Need, Remedy, ShellCommand};
pub use created::{CommandResult, Created, Gathered};
pub use dialect::{Dialect, StandIn};
pub use error::{Error, ErrorKind, Position};
pub use host::{
    CommandEvent, HostEvent, HostSpec, ScriptStep, Server, StepFault, StepPlace, default_host_name,
};
pub use ids::{HostId, JobId, ResourcePath};
pub use image::{ImageScript, OwnImage, REPOSITORY_FOLDER};
pub use inputs::{Binding, DEFAULT_REGION, DEFAULT_TIMEOUT_MINUTES, Inputs, Origin};
pub use inspection::{
    Correction, Invalid, MAX_COMMAND_BYTES, MAX_USER_DATA_BYTES, Remark, Role, Severity, SizeLimit,
    base64_length,
};
pub use plausible::{Plausible, account_id};
pub use ros_shell::spelling;
pub use source::{MAX_TEMPLATE_BYTES, Source};
pub use traced::{Spelling, Text};
pub use types::{Change, Kind, Machine, Types, disk_size};

/// What a resource is to do. A nested stack's template may be in any dialect.
pub type Spec = spec::Spec<std::sync::Arc<dyn Document>>;
