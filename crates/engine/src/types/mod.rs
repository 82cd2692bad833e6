//! The plain data of a stack. It is all stored, so a change here must leave old records readable.

mod event;
mod host;
mod output;
mod resource;
mod script;
mod source;
mod status;

pub(crate) use event::Sender;
pub(crate) use event::{Event, StatusChange, What};
pub(crate) use host::{Host, OnReboot, Power, Vm, default_host_name};
pub(crate) use output::Output;
pub(crate) use resource::{Handle, Invocation, Resource, Servers, Stage, State, Wait, value_bytes};
pub(crate) use script::{Commands, Ending, Script, is_fault};
pub use script::{ScriptId, ScriptKind};
pub use source::{Identity, Options, Settings, Source};
pub use status::{Operation, Phase, Status};
