//! A template, before and after its parameters are bound.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::error::{Error, Position};
use crate::inputs::{Binding, Inputs};
use crate::spec::Spec;

/// A template that has been read.
pub trait Document: Send + Sync {
    fn has_parameter(&self, name: &str) -> bool;
    /// Settles all that needs no resource to exist, and refuses what the cloud would.
    fn bind(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error>;
}

/// The resources to create, and their values on demand.
pub trait Blueprint: Send + Sync {
    fn description(&self) -> String;
    fn parameters(&self) -> &[Binding];
    /// Those whose condition holds, with each counted copy, in the template's order.
    fn resources(&self) -> &[Resource];
    fn outputs(&self) -> &[Output];
    /// Whether it, or any stack inside it, could have a server or run a command.
    fn may_have_hosts(&self) -> bool;
    /// Whether ROS makes the stack, and so gives up on it after [`crate::DEFAULT_TIMEOUT_MINUTES`].
    fn has_a_default_timeout(&self) -> bool {
        true
    }
    /// The values, other than its parameters, that evaluation has found to be secret so far.
    fn secrets(&self) -> Vec<Value> {
        Vec::new()
    }
    fn evaluate(&self, resource: &str, stack: &dyn Resolver) -> Result<Evaluated, Error>;
    fn output(&self, name: &str, stack: &dyn Resolver) -> Result<Value, Error>;
    /// A made-up reference (for `None`) or attribute of any resource, the same for each seed.
    fn placeholder(&self, resource: &str, attribute: Option<&str>) -> Value;
    /// The made-up account that the stack belongs to.
    fn account_id(&self) -> String;
}

/// A resource's properties, as they are written and typed.
pub struct Evaluated {
    pub properties: Map<String, Value>,
    pub spec: Spec<Arc<dyn Document>>,
}

/// The resources that exist. It is asked only about those of [`Blueprint::resources`], and only for
/// what evaluation really uses.
pub trait Resolver {
    fn reference(&self, resource: &str) -> Value;
    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resource {
    /// `A[0]` for a copy made by Count.
    pub name: String,
    pub r#type: String,
    pub position: Position,
    /// Those that DependsOn names, and those that the properties read.
    pub depends_on: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    pub description: String,
    pub no_echo: bool,
}
