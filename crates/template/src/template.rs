//! A template's sections, checked for shape.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ros_model::{Document, OwnImage, Source};
use serde_json::Value;

use crate::Parameter;
use crate::error::{Error, ErrorKind, Result};
use crate::node::{self, Entry, Node, type_of};

const VERSION: &str = "2015-09-01";
const MAX_RESOURCES: usize = 200;
const MAX_PARAMETERS: usize = 200;
const MAX_NESTED_STACKS: usize = 5;

/// A parsed template. Clones share it.
#[derive(Debug, Clone)]
pub struct Template(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    source: Arc<Source>,
    root: Node,
    parameters: Vec<Parameter>,
    /// How many stacks this one is nested in.
    level: usize,
    transform: Option<Transform>,
    shipped: Shipped,
}

/// What a template's author ships with it.
#[derive(Debug, Default)]
pub struct Shipped {
    pub images: Vec<OwnImage>,
    /// Values for its parameters, which come before their defaults. A list offers several to choose from.
    pub presets: BTreeMap<String, Value>,
}

/// Reads what a template with a Transform carries.
pub(crate) type Transform = fn(&Template) -> Result<Arc<dyn Document>>;

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.0.root.to_json() == other.0.root.to_json()
    }
}

impl Template {
    /// Reads YAML or JSON.
    pub fn parse(bytes: &[u8]) -> Result<Template> {
        Self::parse_at_level(bytes, 0, None)
    }

    /// The same, where it and the stacks inside it may carry another dialect.
    #[doc(hidden)]
    pub fn parse_with(bytes: &[u8], transform: Transform) -> Result<Template> {
        Self::parse_at_level(bytes, 0, Some(transform))
    }

    /// The same for one file of a bundle.
    pub fn parse_part(
        source: Arc<Source>,
        part: Range<usize>,
        transform: Transform,
        shipped: Shipped,
    ) -> Result<Template> {
        Self::new(node::parse_in(&source, part)?, source, 0, Some(transform), shipped)
    }

    fn parse_at_level(
        bytes: &[u8],
        level: usize,
        transform: Option<Transform>,
    ) -> Result<Template> {
        let source = Arc::new(Source::decode(bytes)?);
        Self::new(node::parse(&source)?, source, level, transform, Shipped::default())
    }

    /// The template of a nested stack, written as a part of this one.
    pub(crate) fn nested(&self, body: &Node) -> Result<Template> {
        let shipped = Shipped { images: self.shipped().images.clone(), ..Shipped::default() };
        Self::new(body.clone(), self.0.source.clone(), self.0.level + 1, self.0.transform, shipped)
    }

    /// The template of a nested stack, given as text.
    pub(crate) fn nested_text(&self, body: &str) -> Result<Template> {
        Self::parse_at_level(body.as_bytes(), self.0.level + 1, self.0.transform)
    }

    /// The template of another dialect that it carries, if it has a Transform that can be read.
    pub(crate) fn transformed(&self) -> Option<Result<Arc<dyn Document>>> {
        self.root().get("Transform").and(self.0.transform).map(|transform| transform(self))
    }

    fn new(
        root: Node,
        source: Arc<Source>,
        level: usize,
        transform: Option<Transform>,
        shipped: Shipped,
    ) -> Result<Template> {
        check_sections(&source, &root, level)?;
        let declared = root.get("Parameters").into_iter().flat_map(Node::entries);
        let parameters = declared.map(|(name, entry)| Parameter::read(&source, name, entry));
        let parameters = parameters.collect::<Result<_>>()?;
        let template =
            Self(Arc::new(Inner { source, root, parameters, level, transform, shipped }));
        template.check_declarations()?;
        Ok(template)
    }

    pub(crate) fn shipped(&self) -> &Shipped {
        &self.0.shipped
    }

    pub fn description(&self) -> String {
        node::prose(&self.0.root, "Description")
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// The name and type of each resource, whatever its condition.
    pub fn declared_resources(&self) -> Vec<(String, String)> {
        self.section("Resources").map(|(name, e)| (name.into(), type_of(&e.value).into())).collect()
    }

    /// The name and description of each output, whatever its condition.
    pub fn declared_outputs(&self) -> Vec<(String, String)> {
        self.section("Outputs")
            .map(|(name, e)| (name.into(), node::prose(&e.value, "Description")))
            .collect()
    }

    #[doc(hidden)]
    pub fn source(&self) -> &Arc<Source> {
        &self.0.source
    }

    #[doc(hidden)]
    pub fn root(&self) -> &Node {
        &self.0.root
    }

    #[doc(hidden)]
    pub fn section(&self, section: &str) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        self.0.root.get(section).into_iter().flat_map(Node::entries)
    }

    /// What `section` declares under `name`.
    #[doc(hidden)]
    pub fn declared(&self, section: &str, name: &str) -> Option<&Node> {
        Some(&self.0.root.get(section)?.entry(name)?.value)
    }

    pub(crate) fn error(&self, kind: ErrorKind, at: usize, message: impl Into<String>) -> Error {
        self.0.source.error(kind, at, message)
    }

    fn check_declarations(&self) -> Result<()> {
        let refuse = |at, message: String| Err(self.error(ErrorKind::InvalidSchema, at, message));
        for (name, Entry { at, value, .. }) in self.section("Resources") {
            if name.is_empty() || name.contains('/') {
                return refuse(*at, format!("the resource name {name:?} is empty or holds a /"));
            }
            if type_of(value).is_empty() {
                return refuse(*at, format!("the resource {name} has no Type"));
            }
            if let Some(node) = value.get("Properties").filter(|node| node.as_map().is_none()) {
                return refuse(node.at, format!("the Properties of {name} must be a map"));
            }
        }
        for (name, Entry { at, value, .. }) in self.section("Outputs") {
            if value.entry("Value").is_none() {
                return refuse(*at, format!("the output {name} has no Value"));
            }
        }
        for (name, Entry { at, value, .. }) in self.section("Locals") {
            if ["Parameters", "Resources"].iter().any(|other| self.declared(other, name).is_some())
            {
                return refuse(
                    *at,
                    format!("the local {name} has a parameter's or resource's name"),
                );
            }
            if value.entry("Value").is_none() && !type_of(value).starts_with("DATASOURCE::") {
                return refuse(*at, format!("the local {name} has no Value"));
            }
        }
        Ok(())
    }
}

fn check_sections(source: &Source, root: &Node, level: usize) -> Result<()> {
    let refuse = |at, message: String| Err(source.error(ErrorKind::InvalidSchema, at, message));
    if root.as_map().is_none() {
        return refuse(root.at, "a template is a map of sections, such as Resources".into());
    }
    if level > MAX_NESTED_STACKS {
        return refuse(
            root.at,
            format!("stacks nest deeper than the limit of {MAX_NESTED_STACKS}"),
        );
    }
    let version = root.get("ROSTemplateFormatVersion");
    if version.and_then(Node::as_str) != Some(VERSION) {
        let message = format!("a ROS template needs ROSTemplateFormatVersion: '{VERSION}'");
        let at = version.unwrap_or(root).at;
        return Err(source.error(ErrorKind::InvalidTemplateVersion, at, message));
    }
    for (section, limit) in [
        ("Parameters", MAX_PARAMETERS),
        ("Resources", MAX_RESOURCES),
        ("Mappings", usize::MAX),
        ("Conditions", usize::MAX),
        ("Locals", usize::MAX),
        ("Rules", usize::MAX),
        ("Outputs", usize::MAX),
    ] {
        let Some(node) = root.get(section) else { continue };
        match node.as_map() {
            None => return refuse(node.at, format!("{section} must be a map")),
            Some(map) if map.len() > limit => {
                let message = format!("{section} has {} entries; the limit is {limit}", map.len());
                return refuse(node.at, message);
            }
            Some(_) => {}
        }
    }
    Ok(())
}
