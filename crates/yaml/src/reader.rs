//! Builds the tree from the parser's events.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use indexmap::IndexMap;

use crate::node::{Entry, Kind, Node, Style, Written};
use crate::plain::plain;
use crate::scalar::Scalar;

const MAX_DEPTH: usize = 100;

pub struct Error {
    /// A byte offset.
    pub at: usize,
    pub message: String,
}

type Result<T> = std::result::Result<T, Error>;

/// What differs between the kinds of file that are read.
pub struct Rules {
    /// For the document with its aliases written out: one for each node and each byte of text.
    pub max_weight: usize,
    /// Whether numbers and booleans stay text, as they are spelt.
    pub keeps_spelling: bool,
    pub key_of_tag: KeyOfTag,
}

/// Takes a tag such as `!Join` or `!!binary`. With a key, the node becomes a map of that one key.
pub type KeyOfTag = fn(&str) -> std::result::Result<Option<String>, String>;

/// For a file that may have only YAML's own tags.
pub fn standard_tags(tag: &str) -> std::result::Result<Option<String>, String> {
    if tag.starts_with("!!") { Ok(None) } else { Err(format!("the tag {tag} is not known")) }
}

/// `None` if `source` holds no value.
pub fn parse(source: &str, rules: &Rules) -> Result<Option<Node>> {
    let mut reader = Reader {
        source,
        rules,
        json: serde_json::from_str::<serde_json::Value>(source).is_ok(),
        parser: Parser::new_from_str(source),
        tag_at: None,
        end: 0,
        anchors: HashMap::new(),
        weight: 0,
        deepest: 0,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (
                Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. },
                _,
            ) => {}
            (event, at) => match (reader.node(event, at, 0)?, &root) {
                (Node { kind: Kind::Null, .. }, _) => {}
                (node, None) => root = Some(node),
                _ => return Err(reader.error(at, "a second YAML document starts here")),
            },
        }
    }
}

struct Anchor {
    node: Node,
    weight: usize,
    height: usize,
}

struct Reader<'a> {
    source: &'a str,
    rules: &'a Rules,
    json: bool,
    parser: Parser<'a, StrInput<'a>>,
    /// Where the tag of the last event is written, which for a block is a line above its text.
    tag_at: Option<usize>,
    /// Where the last event ends.
    end: usize,
    anchors: HashMap<usize, Anchor>,
    weight: usize,
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, at: usize, message: impl Into<String>) -> Error {
        Error { at, message: message.into() }
    }

    /// The next event, with the offset at which it starts.
    fn next(&mut self) -> Result<(Event<'a>, usize)> {
        let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default();
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.tag_at = span.tag_start.as_ref().map(offset);
                self.end = offset(&span.end);
                Ok((event, offset(&span.start)))
            }
            Some(Err(error)) => {
                let message = format!("not valid YAML or JSON: {}", error.info());
                Err(self.error(offset(error.marker()), message))
            }
            None => Err(self.error(self.source.len(), "the file ends too soon")),
        }
    }

    fn grow(&mut self, at: usize, weight: usize, depth: usize) -> Result<()> {
        self.weight += weight;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            Err(self.error(at, format!("nested deeper than the limit of {MAX_DEPTH} levels")))
        } else if self.weight > self.rules.max_weight {
            let limit = self.rules.max_weight;
            Err(self.error(at, format!("aliases expand past the limit of {limit} bytes")))
        } else {
            Ok(())
        }
    }

    fn node(&mut self, event: Event<'a>, at: usize, depth: usize) -> Result<Node> {
        let (weight, deepest) = (self.weight, std::mem::take(&mut self.deepest));
        let tag_at = self.tag_at.unwrap_or(at);
        self.grow(at, 1, depth)?;
        let mut written = None;
        let (kind, anchor, tag) = match event {
            Event::Scalar { value: text, style, anchor_id: anchor, tag, .. } => {
                self.grow(at, text.len(), depth)?;
                let style = match style {
                    ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
                    ScalarStyle::Literal { .. } => Style::Literal,
                    ScalarStyle::Folded { .. } => Style::Folded,
                    _ => Style::Plain,
                };
                written = Some(Written { span: at..self.end, style });
                (self.scalar(text, style, tag.as_deref(), at), anchor, tag)
            }
            Event::SequenceStart { anchor_id, tag, .. } => (self.list(depth)?, anchor_id, tag),
            Event::MappingStart { anchor_id, tag, .. } => (self.map(depth)?, anchor_id, tag),
            Event::Alias { anchor_id, .. } => {
                let anchor = self.anchors.get(&anchor_id);
                let anchor =
                    anchor.ok_or_else(|| self.error(at, "an alias inside its own anchor"))?;
                let kind = anchor.node.kind.clone();
                written = anchor.node.written.clone();
                self.grow(at, anchor.weight, depth + anchor.height)?;
                (kind, 0, None)
            }
            _ => return Err(self.error(at, "expected a value")),
        };
        let node = self.tagged(Node { at, kind, written }, tag.as_deref(), tag_at)?;
        if anchor != 0 {
            let (weight, height) = (self.weight - weight, self.deepest - depth);
            self.anchors.insert(anchor, Anchor { node: node.clone(), weight, height });
        }
        self.deepest = self.deepest.max(deepest);
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Kind> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Kind::List(items.into())),
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Kind> {
        let mut map = IndexMap::new();
        let mut merged = Vec::new();
        loop {
            let (key, style, at) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value, style, .. }, at) => (value.into_owned(), style, at),
                (_, at) => return Err(self.error(at, "a key must be text; quote it")),
            };
            self.grow(at, key.len(), depth)?;
            // The parser gives `~` for a scalar that is not there.
            let is_left_out = key == "~"
                && matches!(style, ScalarStyle::Plain { .. })
                && !self.source[at..].starts_with('~');
            if is_left_out && !self.source[..at].trim_end().ends_with('?') {
                return Err(self.error(at, "not valid YAML or JSON: no key stands before this `:`"));
            }
            let (event, value_at) = self.next()?;
            let value = self.node(event, value_at, depth + 1)?;
            if key == "<<" && matches!(style, ScalarStyle::Plain { .. }) {
                merged.push(value);
            } else {
                let repeated = map.contains_key(&key);
                map.insert(key, Entry { at, value, repeated });
            }
        }
        for other in merged.iter().flat_map(Node::items) {
            let other = other.as_map().ok_or_else(|| self.error(other.at, "<< takes maps"))?;
            for (key, entry) in other {
                map.entry(key.clone()).or_insert_with(|| entry.clone());
            }
        }
        Ok(Kind::Map(Arc::new(map)))
    }

    fn scalar(&self, text: Cow<str>, style: Style, tag: Option<&Tag>, at: usize) -> Kind {
        let typed = match tag {
            Some(tag) => is_standard(tag) && tag.suffix() != "str",
            None => style == Style::Plain,
        };
        if typed
            && let Some(kind) = plain(&text, self.json)
            && (matches!(kind, Kind::Null) || !self.rules.keeps_spelling)
        {
            return kind;
        }
        let quote = match style {
            Style::SingleQuoted => Some('\''),
            Style::DoubleQuoted => Some('"'),
            _ => None,
        };
        Kind::Text(Arc::new(Scalar { text: text.into_owned(), at, quote }))
    }

    fn tagged(&self, node: Node, tag: Option<&Tag>, at: usize) -> Result<Node> {
        let Some(tag) = tag else { return Ok(node) };
        let written = format!("{}{}", if is_standard(tag) { "!!" } else { "!" }, tag.suffix());
        let key = (self.rules.key_of_tag)(&written).map_err(|why| self.error(at, why))?;
        let Some(name) = key else { return Ok(node) };
        let call = IndexMap::from([(name, Entry { at, value: node, repeated: false })]);
        Ok(Node { at, kind: Kind::Map(Arc::new(call)), written: None })
    }
}

/// Whether a tag is one of YAML's own, such as `!!str` or `!!binary`.
fn is_standard(tag: &Tag) -> bool {
    tag.handle() == "tag:yaml.org,2002:"
}
