//! A configuration: its declarations, the order between them, and their values.

mod blocks;
mod configuration;
mod document;
mod evaluator;
mod forbidden;
mod inputs;
mod instance;
mod memory;
pub(crate) mod module;
mod order;
mod plan;
mod remarks;
mod variable;

pub(crate) use self::configuration::{Configuration, Files, Service};
pub use self::configuration::{Envelope, Invent};
pub(crate) use self::document::document;
pub(crate) use self::variable::Variable;
pub use self::variable::read_values;
