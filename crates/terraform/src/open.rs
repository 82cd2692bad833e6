//! The ways in which a configuration can come.

use std::sync::Arc;

use ros_model::{Document, Error, ErrorKind, Source, bundle};
use ros_yaml::Node;

use crate::aos;
use crate::files::names::{join, stays_inside};
use crate::hcl::file::File;
use crate::terraform::{self, Configuration, Envelope, Files, Invent, Service};

/// Reads a bundle or a blueprint. `None` if `bytes` are neither.
pub fn open(bytes: &[u8], invent: Invent) -> Result<Option<Arc<dyn Document>>, Error> {
    let configuration = if bundle::is_one(bytes) {
        Configuration::of_bundle(bytes)?
    } else if is_a_blueprint(&String::from_utf8_lossy(bytes)) {
        aos::read(Source::decode(bytes)?)?
    } else {
        return Ok(None);
    };
    Ok(Some(terraform::document(configuration, invent)))
}

/// Whether a file of YAML or JSON is an AOS blueprint. It is not parsed, and may be broken.
pub fn is_a_blueprint(text: &str) -> bool {
    text.contains(aos::VERSION_KEY)
        && text.contains(aos::VERSION)
        && !text.contains("ROSTemplateFormatVersion")
}

/// `workspace` is the map in `envelope` from the names of the files to their texts.
pub fn open_workspace(
    envelope: Box<dyn Envelope>,
    workspace: &Node,
    invent: Invent,
) -> Result<Arc<dyn Document>, Error> {
    let source = envelope.source();
    let refuse = |at, message: String| Err(source.error(ErrorKind::InvalidSchema, at, message));
    let mut files = Files::new();
    for (name, entry) in workspace.entries() {
        if !stays_inside(name) {
            return refuse(entry.at, format!("{name:?} lies outside the Workspace"));
        }
        let is_empty = workspace.get(name).is_none();
        match File::of_scalar(&entry.value, source)
            .or_else(|| is_empty.then(|| File::computed("", entry.at)))
        {
            Some(file) => files.insert(join("", name), Some(file)),
            None => {
                return refuse(
                    entry.at,
                    format!("{name} must be text; write `{name}: |` and then its lines"),
                );
            }
        };
    }
    let configuration = Configuration::of_files(source.clone(), files, Service::Ros(envelope))?;
    Ok(terraform::document(configuration, invent))
}
