//! Every dialect as one. This is the only crate that knows both ROS's language and Terraform.

pub mod project;
mod workspace;

use std::collections::BTreeMap;
use std::sync::Arc;

use ros_model::{Change, Created, Dialect, Document, Error, Kind, Machine, Source, Types};
pub use ros_template::stand_ins;
use ros_template::{DIALECT, Ros, Template};
use ros_terraform::Providers;
pub use ros_terraform::{files, is_a_blueprint};
use serde_json::{Map, Value};

/// Takes a template in any dialect.
pub static ALL: &Dialect = &Dialect { open, types: &AllTypes, ..DIALECT };
/// Takes only what the ROS API does.
pub static ON_ROS: &Dialect = &Dialect { open: open_ros, types: &AllTypes, ..DIALECT };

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

struct AllTypes;

/// A stack in one dialect can hold a stack in another, so each type is taken to the one that knows it.
fn owner(r#type: &str) -> &'static dyn Types {
    if Providers.kind(r#type) == Kind::Other { &Ros } else { &Providers }
}

impl Types for AllTypes {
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
