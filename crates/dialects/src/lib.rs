//! Every dialect as one. This is the only crate that knows both ROS's language and Terraform.

pub mod project;
mod workspace;

use std::collections::BTreeMap;
use std::sync::Arc;

use ros_model::{
    Change, Created, Dialect, Document, Error, Kind, Machine, Open, Source, StandIn, Types,
};
use ros_template::{Ros, Template};
use ros_terraform::Providers;
pub use ros_terraform::{files, is_a_blueprint};
use serde_json::{Map, Value};

/// Takes a template in any dialect.
pub static ALL: &dyn Dialect = &Dialects(open);
/// Takes only what the ROS API does.
pub static ON_ROS: &dyn Dialect = &Dialects(open_ros);

/// Reads a template in any dialect, or a bundle that [`files`] or [`project`] has made.
pub fn open(bytes: &[u8]) -> Result<Arc<dyn Document>, Error> {
    if let Some(template) = project::open(bytes, workspace::read) {
        return unpack(&template?);
    }
    ros_terraform::open(bytes, ros_template::inspect::invent)?.map_or_else(|| open_ros(bytes), Ok)
}

fn open_ros(bytes: &[u8]) -> Result<Arc<dyn Document>, Error> {
    unpack(&Template::parse_with(bytes, workspace::read)?)
}

/// The template of another dialect that a ROS template carries, or else that template itself.
pub fn unpack(template: &Template) -> Result<Arc<dyn Document>, Error> {
    match template.root().get("Transform") {
        Some(_) => workspace::read(template),
        None => Ok(Arc::new(template.clone())),
    }
}

/// Reads a file of values for parameters, in the form that its name stands for.
pub fn parse_parameters(name: &str, bytes: &[u8]) -> Result<BTreeMap<String, Value>, Error> {
    match name.to_lowercase().ends_with(".tfvars") {
        true => ros_terraform::read_values(&Source::decode(bytes)?),
        false => ros_template::parse_parameters(bytes),
    }
}

struct Dialects(Open);

/// A stack in one dialect can hold a stack in another, so each type is taken to the one that knows it.
fn owner(r#type: &str) -> &'static dyn Types {
    if Providers.kind(r#type) == Kind::Other { &Ros } else { &Providers }
}

impl Types for Dialects {
    fn kind(&self, r#type: &str) -> Kind {
        owner(r#type).kind(r#type)
    }

    fn machine(&self, r#type: &str, properties: &Map<String, Value>) -> Machine {
        owner(r#type).machine(r#type, properties)
    }

    fn disk_size(&self, r#type: &str, properties: &Map<String, Value>) -> u32 {
        owner(r#type).disk_size(r#type, properties)
    }

    fn change(
        &self,
        r#type: &str,
        before: &Map<String, Value>,
        after: &Map<String, Value>,
    ) -> Change {
        owner(r#type).change(r#type, before, after)
    }

    fn attributes(&self, r#type: &str, created: &Created) -> Map<String, Value> {
        owner(r#type).attributes(r#type, created)
    }
}

impl Dialect for Dialects {
    fn parse(&self, text: &str) -> Result<Arc<dyn Document>, Error> {
        self.0(text.as_bytes())
    }

    fn handle_type(&self) -> &'static str {
        Ros.handle_type()
    }

    fn wait_type(&self) -> &'static str {
        Ros.wait_type()
    }

    fn stack_type(&self) -> &'static str {
        Ros.stack_type()
    }

    fn needs_results(&self, attribute: &str) -> bool {
        Ros.needs_results(attribute)
    }

    fn stand_ins(&self, template: &str) -> Vec<StandIn> {
        Ros.stand_ins(template)
    }

    fn output_name<'a>(&self, attribute: &'a str) -> &'a str {
        Ros.output_name(attribute)
    }
}
