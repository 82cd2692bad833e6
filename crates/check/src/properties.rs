//! The maps among a resource's properties whose keys are known.

use ros_template::inspect::{Entry, Functions, Names, Node, Schema, type_of};

pub(crate) struct KnownMap<'a> {
    /// Empty for Properties itself, and otherwise such as `.DiskMappings`.
    pub path: String,
    /// `None` for a resource with no Properties.
    pub node: Option<&'a Node>,
    /// Where the map, or else its resource, is written.
    pub at: usize,
    pub keys: Names,
}

impl KnownMap<'_> {
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.node.into_iter().flat_map(Node::entries)
    }

    /// How a message names it.
    pub(crate) fn subject(&self, resource: &str) -> String {
        match self.path.strip_prefix('.') {
            Some(path) => format!("{path} of {resource}"),
            None => resource.into(),
        }
    }
}

/// Those that are written out, in either arm of an Fn::If too. What other functions make is left out.
pub(crate) fn known_maps(resource: &Entry) -> Vec<KnownMap<'_>> {
    let mut found = Vec::new();
    let Some(schema) = Schema::of(type_of(&resource.value)) else { return found };
    match (resource.value.get("Properties"), schema.keys("")) {
        (Some(properties), _) => collect(schema, String::new(), properties, &mut found),
        (None, Some(keys)) => found.push(KnownMap { path: String::new(), node: None, at: 0, keys }),
        (None, None) => {}
    }
    found.iter_mut().filter(|map| map.path.is_empty()).for_each(|map| map.at = resource.at);
    found
}

fn collect<'a>(schema: Schema, path: String, node: &'a Node, found: &mut Vec<KnownMap<'a>>) {
    let parts = match (node.call(), node.as_list()) {
        (Some(("Fn::If", arguments)), _) => arguments.items().get(1..).unwrap_or_default(),
        (None, Some(items)) => items,
        (None, None) if node.as_map().is_some() && !is_misspelt_call(node) => {
            let Some(keys) = schema.keys(&path) else { return };
            for (key, entry) in node.entries() {
                collect(schema, format!("{path}.{key}"), &entry.value, found);
            }
            return found.push(KnownMap { path, node: Some(node), at: node.at, keys });
        }
        _ => return,
    };
    parts.iter().for_each(|part| collect(schema, path.clone(), part, found));
}

/// Such a map has a finding of its own.
fn is_misspelt_call(map: &Node) -> bool {
    map.entries().any(|(key, _)| key.to_ascii_lowercase().starts_with("fn:"))
}
