//! A parsed document, in which everything knows where it was written.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Number, Value};

use crate::scalar::Scalar;

#[derive(Debug, Clone)]
pub struct Node {
    /// The byte offset in the source.
    pub at: usize,
    pub kind: Kind,
    /// For a scalar of any type.
    pub written: Option<Written>,
}

/// How a scalar is written, for whoever edits it in place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    /// Its bytes in the source: with its quotes, but without its tag, its anchor or a block's `|`.
    /// For an alias, they are those of the scalar that it names.
    pub span: Range<usize>,
    pub style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|`
    Literal,
    /// `>`
    Folded,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<Scalar>),
    List(Arc<[Node]>),
    Map(Arc<IndexMap<String, Entry>>),
}

/// A map's value, with the offset of its key.
#[derive(Debug, Clone)]
pub struct Entry {
    pub at: usize,
    pub value: Node,
    /// Whether the same key stood earlier in the map, and lost to this one.
    pub repeated: bool,
}

impl Node {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.as_map()?.get(key)
    }

    /// The value under `key`, unless it is missing or null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value).filter(|node| !matches!(node.kind, Kind::Null))
    }

    pub fn as_map(&self) -> Option<&IndexMap<String, Entry>> {
        match &self.kind {
            Kind::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        if let Kind::Text(scalar) = &self.kind { Some(scalar) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        Some(&self.as_scalar()?.text)
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.as_map().into_iter().flatten().map(|(key, entry)| (key.as_str(), entry))
    }

    /// A list's items, or else the node itself: for keys that take one value or several.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// A list's items, or a map's values.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.as_list().into_iter().flatten().chain(self.entries().map(|(_, entry)| &entry.value))
    }

    /// Calls `visit` on this node and on all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// The node as plain data, with no function evaluated.
    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Bool(value) => Value::Bool(*value),
            Kind::Number(number) => Value::Number(number.clone()),
            Kind::Text(scalar) => scalar.text.as_str().into(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(map) => map.iter().map(|(key, e)| (key.clone(), e.value.to_json())).collect(),
        }
    }
}
