//! What a tree of YAML means in ROS's language.

use ros_model::Source;
pub use ros_yaml::{Entry, Kind, Node, Style, Written};

use crate::error::Result;
use crate::function_names::{is_function, meant_function};

/// Reads `source` as YAML or JSON, and spells out each function's tag: `!Join x` is `Fn::Join: x`.
pub fn parse(source: &Source) -> Result<Node> {
    parse_in(source, 0..source.text().len())
}

pub(crate) fn parse_in(source: &Source, part: std::ops::Range<usize>) -> Result<Node> {
    source.tree_in(part, |tag| match &tag[1..] {
        name @ ("Ref" | "Condition") => Ok(Some(name.into())),
        name if name.starts_with('!') => Ok(None),
        name if is_function(&format!("Fn::{name}")) => Ok(Some(format!("Fn::{name}"))),
        _ => Err(format!("the tag {tag} is not a function of ROS")),
    })
}

pub trait Functions {
    /// The name and argument of the function that this node calls.
    fn call(&self) -> Option<(&str, &Node)>;

    /// The misspelt functions in this node and below it.
    fn misspelt_functions(&self) -> Vec<Misspelt<'_>>;
}

/// A key that is nearly the name of a function, and so is kept as data.
#[derive(Debug)]
pub struct Misspelt<'a> {
    pub written: &'a str,
    pub meant: String,
    pub at: usize,
}

impl Functions for Node {
    fn call(&self) -> Option<(&str, &Node)> {
        let (name, entry) = self.as_map().filter(|map| map.len() == 1)?.first()?;
        is_function(name).then_some((name, &entry.value))
    }

    fn misspelt_functions(&self) -> Vec<Misspelt<'_>> {
        let mut found = Vec::new();
        self.walk(&mut |node| {
            found.extend(node.entries().filter_map(|(written, entry)| {
                let meant = meant_function(written)?;
                Some(Misspelt { written, meant, at: entry.at })
            }));
        });
        found
    }
}

/// The text under `key`, which may be given in several languages. English is preferred.
pub(crate) fn prose(node: &Node, key: &str) -> String {
    let Some(node) = node.get(key) else { return String::new() };
    let first = || node.entries().next().map(|(_, entry)| &entry.value);
    node.get("en").or_else(first).unwrap_or(node).as_str().unwrap_or_default().to_owned()
}

pub(crate) fn flag(node: &Node, key: &str) -> bool {
    node.get(key).and_then(|node| crate::convert::boolean(&node.to_json())).unwrap_or(false)
}

/// The `Type` of a resource or a local.
pub fn type_of(declaration: &Node) -> &str {
    declaration.get("Type").and_then(Node::as_str).unwrap_or_default()
}
