//! A parsed document, in which everything knows where it was written.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Number, Value};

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

/// A string, with what is needed to find each of its characters in the source.
#[derive(Debug)]
pub struct Scalar {
    pub(crate) text: String,
    pub(crate) at: usize,
    pub(crate) quote: Option<char>,
}

impl Scalar {
    /// The source offset of the byte at `offset` of the text.
    pub(crate) fn locate(&self, source: &str, offset: usize) -> usize {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let nth = before.chars().filter(|c| !c.is_whitespace()).count();
        self.visible(source).nth(nth).unwrap_or(self.at)
    }

    /// What [`Self::locate`] gives for each byte of the text, in one pass.
    pub(crate) fn locate_all(&self, source: &str) -> Vec<usize> {
        let mut visible = self.visible(source).peekable();
        let mut offsets = Vec::with_capacity(self.text.len());
        for c in self.text.chars() {
            let at = if c.is_whitespace() { visible.peek().copied() } else { visible.next() };
            offsets.extend(std::iter::repeat_n(at.unwrap_or(self.at), c.len_utf8()));
        }
        offsets
    }

    /// The source offset of each character that is not white, from the start of the text on.
    ///
    /// Folding and indentation only add or drop white space, so the nth character that is not
    /// white is the nth in the source too, once escapes are counted as what they stand for.
    fn visible(&self, source: &str) -> impl Iterator<Item = usize> {
        let mut next = self.at + usize::from(self.quote.is_some());
        let characters = std::iter::from_fn(move || {
            let (at, (meaning, length)) = (next, self.token(source.get(next..)?)?);
            next += length;
            Some((at, meaning))
        });
        characters.filter(|(_, meaning)| !meaning.is_whitespace()).map(|(at, _)| at)
    }

    /// The character that `rest` starts with, and the number of bytes that spell it.
    fn token(&self, rest: &str) -> Option<(char, usize)> {
        let mut chars = rest.chars();
        let first = chars.next()?;
        let hex = |digits: usize| {
            let code = u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?;
            // The second half of a surrogate pair adds no character.
            let half = if code < 0xdc00 { '?' } else { ' ' };
            Some((char::from_u32(code).unwrap_or(half), 2 + digits))
        };
        match (self.quote, first, chars.next()) {
            (Some('\''), '\'', Some('\'')) => Some(('\'', 2)),
            (Some('"'), '\\', Some('x')) => hex(2),
            (Some('"'), '\\', Some('u')) => hex(4),
            (Some('"'), '\\', Some('U')) => hex(8),
            (Some('"'), '\\', Some(c)) if "nrtvfN_LP".contains(c) => Some((' ', 2)),
            (Some('"'), '\\', Some(c)) => Some((c, 1 + c.len_utf8())),
            _ => Some((first, first.len_utf8())),
        }
    }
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

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(scalar) => Some(&scalar.text),
            _ => None,
        }
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.as_map().into_iter().flatten().map(|(key, entry)| (key.as_str(), entry))
    }

    /// A list's items, or else the node itself: for keys that take one value or several.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// The name and argument of the function that this node calls.
    pub fn call(&self) -> Option<(&str, &Node)> {
        let (name, entry) = self.as_map().filter(|map| map.len() == 1)?.first()?;
        crate::function_names::is_function(name).then_some((name, &entry.value))
    }

    /// Calls `visit` on this node and on all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.as_list().into_iter().flatten().for_each(|item| item.walk(visit));
        self.entries().for_each(|(_, entry)| entry.value.walk(visit));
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

    /// The text under `key`, which may be given in several languages. English is preferred.
    pub(crate) fn prose(&self, key: &str) -> String {
        let Some(node) = self.get(key) else { return String::new() };
        let first = || node.entries().next().map(|(_, entry)| &entry.value);
        node.get("en").or_else(first).unwrap_or(node).as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(|node| crate::convert::boolean(&node.to_json())).unwrap_or(false)
    }
}

/// The `Type` of a resource or a local.
pub fn type_of(declaration: &Node) -> &str {
    declaration.get("Type").and_then(Node::as_str).unwrap_or_default()
}
