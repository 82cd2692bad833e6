//! What the rest of the program asks of a template language.

use std::sync::Arc;

use crate::blueprint::Document;
use crate::error::Error;
use crate::types::Types;

pub trait Dialect: Types {
    fn parse(&self, text: &str) -> Result<Arc<dyn Document>, Error>;
    /// The type of a [`crate::Kind::Handle`].
    fn handle_type(&self) -> &'static str;
    /// The type of a [`crate::Kind::Wait`].
    fn wait_type(&self) -> &'static str;
    /// The type under which events name the stack itself.
    fn stack_type(&self) -> &'static str;
    /// Whether this attribute of an invocation has a value only once its commands have ended.
    fn needs_results(&self, attribute: &str) -> bool;
    /// The marks in a template that another service replaces before the stack is made.
    fn stand_ins(&self, template: &str) -> Vec<StandIn>;
    /// The output that this attribute of a nested stack stands for.
    fn output_name<'a>(&self, attribute: &'a str) -> &'a str;
}

pub struct StandIn {
    /// As it is written.
    pub mark: String,
    pub name: String,
    /// A made-up value of the right shape.
    pub value: String,
}
