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
pub(crate) use host::{Build, Host, OnReboot, Power, Vm};
pub(crate) use output::Output;
pub(crate) use resource::{Handle, Invocation, Servers, Wait, value_bytes};
pub use resource::{Resource, Stage, State};
pub(crate) use script::{Commands, Ending, is_fault};
pub use script::{Script, ScriptId, ScriptKind, SentFailure};
pub use source::{Identity, Options, Settings, Source};
pub use status::{Operation, Phase, Status};
