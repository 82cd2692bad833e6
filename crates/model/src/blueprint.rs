//! A template, before and after its parameters are bound.

use std::any::Any;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::error::{Error, Position};
use crate::image::OwnImage;
use crate::inputs::{Binding, Inputs};
use crate::inspection::{Invalid, Remark, Role, SizeLimit};
use crate::source::Source;
use crate::spec::Spec;
use crate::traced::Text;
use crate::types::Types;

/// Reads a template in some dialect.
pub type Open = fn(&[u8]) -> Result<Arc<dyn Document>, Error>;

/// A template that has been read. Each of its parts can be traced to its text.
pub trait Document: Any + Send + Sync {
    fn source(&self) -> &Source;
    /// The template of another dialect that carries it, if it is not a file of its own.
    fn envelope(&self) -> Option<&dyn Document> {
        None
    }
    /// Those that its author ships with it.
    fn images(&self) -> &[OwnImage] {
        &[]
    }
    /// Whether the file that holds this offset is read both as it is and as a template.
    fn is_read_in_two_ways(&self, _offset: usize) -> bool {
        false
    }
    fn parameter_names(&self) -> Vec<String>;
    fn has_parameter(&self, name: &str) -> bool {
        self.parameter_names().iter().any(|it| it == name)
    }
    /// The parameters that the environment may give, each with the name of its variable.
    fn environment_variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The parameters that may decide which resources there are, each with its values worth trying.
    fn choices(&self) -> Vec<(String, Vec<Value>)>;

    fn output_names(&self) -> Vec<String>;
    /// Whatever their conditions and counts.
    fn resource_names(&self) -> Vec<String>;
    /// Settles all that needs no resource to exist, and refuses what the cloud would.
    fn bind(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error>;
    /// The same for the checker. It refuses only what leaves nothing to look at.
    fn bind_leniently(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error>;
}

/// The resources to create, and their values on demand.
///
/// A `key` is the dialect's own name for a property, as [`Self::key`] gives it.
pub trait Blueprint: Any + Send + Sync {
    fn description(&self) -> String;
    fn parameters(&self) -> &[Binding];
    /// Those whose condition holds, with each counted copy, in the template's order.
    fn resources(&self) -> &[Resource];
    fn outputs(&self) -> &[Output];
    /// As [`Document::images`].
    fn images(&self) -> &[OwnImage];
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

    fn types(&self) -> &'static dyn Types;
    fn source(&self) -> &Source;
    /// A resource's properties, with a default in place of each that is invalid.
    fn read(
        &self,
        resource: &str,
        stack: &dyn Resolver,
    ) -> Result<(crate::Spec, Vec<Invalid>), Error>;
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
