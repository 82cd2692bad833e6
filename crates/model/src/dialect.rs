//! What the rest of the program asks of a template language.

use std::sync::Arc;

use crate::blueprint::{Document, Open};
use crate::error::Error;
use crate::types::Types;

pub struct Dialect {
    pub open: Open,
    pub types: &'static dyn Types,
    /// The type of a [`crate::Kind::Handle`].
    pub handle_type: &'static str,
    /// The type of a [`crate::Kind::Wait`].
    pub wait_type: &'static str,
    /// The type under which events name the stack itself.
    pub stack_type: &'static str,
    /// The attributes of an invocation that have a value only once its commands have ended.
    pub result_attributes: &'static [&'static str],
    /// Finds the marks in a template that another service replaces before the stack is made.
    pub stand_ins: fn(&str) -> Vec<StandIn>,
    /// What stands before the name of an output in an attribute of a nested stack.
    pub output_prefix: &'static str,
}

impl Dialect {
    pub fn parse(&self, text: &str) -> Result<Arc<dyn Document>, Error> {
        (self.open)(text.as_bytes())
    }
}

pub struct StandIn {
    /// As it is written.
    pub mark: String,
    pub name: String,
    /// A made-up value of the right shape.
    pub value: String,
}
