//! The stack engine: a template's resources, taken through create, update and delete.
//!
//! It reads no clock and starts no process. Whoever drives a [`Stack`] applies each [`Input`] with
//! the time, carries out the [`Action`]s that follow, and applies [`Input::Tick`] at
//! [`Stack::next_deadline`]. All that people are shown comes through a [`View`], which masks secrets.

mod context;
mod evaluate;
mod fleet;
mod graph;
mod history;
pub mod ids;
mod inbox;
mod kinds;
mod lifecycle;
mod live_output;
mod record;
mod restore;
mod schedule;
mod sentence;
mod stack;
mod types;
mod view;
mod wait;

pub use context::{Enrolment, Environment, Failure, Judge};
pub use evaluate::validate;
pub use fleet::Action;
pub use restore::{RestoreError, Snapshot};
pub use stack::{Input, Rejection, Stack, Update};
pub use types::{
    Identity, Operation, Options, Phase, ScriptId, ScriptKind, Settings, Source, Status,
};
pub use view::{
    EventView, HIDDEN, Happening, Masked, ResourceView, ScriptView, SenderView, SignalView,
    StackView, View, WaitView,
};

/// A stack as the engine keeps it, for a [`Judge`]. Nothing here is masked.
pub mod facts {
    pub use crate::record::Record;
    pub use crate::types::{Resource, Script, SentFailure, Stage, State};
}

pub use wait::{Arrival, Claim, SENDER_PATH, SIGNAL_PATH, Signer};
