//! The plain data of a stack. It is all stored, so a change here must leave old records readable.

mod event;
mod host;
mod resource;
mod script;
mod source;
mod status;

pub(crate) use event::Sender;
pub(crate) use event::{Event, What};
pub(crate) use host::{Host, OnReboot, Power, Vm};
pub(crate) use resource::{Handle, Invocation, Resource, Servers, State, Step, Wait};
pub(crate) use script::{Commands, Ending, Script, is_fault};
pub use script::{ScriptId, ScriptKind};
pub use source::{Identity, Options, Source};
pub use status::{Operation, Phase, Status};
