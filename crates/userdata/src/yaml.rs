//! YAML as a tree of texts. Scalars keep their spelling, since `0644` and `true` must reach a
//! file's mode and a shell as they were written.
//!
//! The parser is as lenient about indentation as PyYAML, which cloud-init uses.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Tag};

use crate::MAX_SIZE;
use crate::error::Error;

const MAX_DEPTH: usize = 32;

/// A text, and where it is written.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scalar {
    pub text: String,
    /// The byte offset of its start, or of its opening quote.
    pub at: usize,
    pub quote: Option<char>,
}

#[derive(Clone)]
pub(crate) enum Node {
    Null,
    Text(Scalar),
    /// Digits without quotes or a leading 0, which YAML reads as a decimal number.
    Decimal(Scalar),
    /// The base64 text of a `!!binary`.
    Binary(Scalar),
    List(Vec<Node>),
    /// With the byte offset of its start.
    Map(Vec<(String, Node)>, usize),
}

impl Node {
    pub(crate) fn scalar(&self) -> Option<&Scalar> {
        match self {
            Self::Text(scalar) | Self::Decimal(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Of several with one key, the last.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries, _) = self else { return None };
        entries.iter().rfind(|(its, _)| its == key).map(|(_, value)| value)
    }

    /// Every key and text in it, a line each.
    pub(crate) fn flattened(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Text(it) | Self::Decimal(it) | Self::Binary(it) => format!("{}\n", it.text),
            Self::List(items) => items.iter().map(Self::flattened).collect(),
            Self::Map(entries, _) => {
                entries.iter().map(|(key, value)| format!("{key}\n{}", value.flattened())).collect()
            }
        }
    }
}

/// A list or a mapping whose end is yet to come.
struct Open {
    at: usize,
    anchor: usize,
    size_before: usize,
    items: Vec<Node>,
}

/// The first document of `source`.
pub(crate) fn parse(source: &str) -> Result<Node, Error> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, (Node, usize)> = HashMap::new();
    // Roughly the bytes that the tree takes, so that aliases cannot multiply it without bound.
    let mut size = 0;
    for event in Parser::new_from_str(source) {
        let (event, span) = event.map_err(|error| Error::Yaml {
            at: error.marker().byte_offset().unwrap_or_default(),
            why: error.to_string(),
        })?;
        let (at, size_before) = (span.start.byte_offset().unwrap_or_default(), size);
        let fault = |why: &str| Error::Yaml { at, why: why.into() };
        size += size_of::<Node>();
        let (node, anchor, size_before) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                size += value.len();
                (scalar(value.into(), at, style, tag.as_deref()), anchor_id, size_before)
            }
            Event::Alias { anchor_id, .. } => {
                let known = anchors.get(&anchor_id);
                let (node, its_size) = known.ok_or_else(|| fault("an alias refers to itself"))?;
                size += its_size;
                (node.clone(), 0, size_before)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() >= MAX_DEPTH {
                    return Err(fault(&format!("it nests more than {MAX_DEPTH} deep")));
                }
                open.push(Open { at, anchor: anchor_id, size_before, items: Vec::new() });
                continue;
            }
            end @ (Event::SequenceEnd { .. } | Event::MappingEnd { .. }) => {
                let it = open.pop().ok_or_else(|| fault("a collection ends twice"))?;
                let node = match end {
                    Event::SequenceEnd { .. } => Node::List(it.items),
                    _ => map(it.items, it.at).ok_or_else(|| fault("a key is not text"))?,
                };
                (node, it.anchor, it.size_before)
            }
            _ => continue,
        };
        if size > MAX_SIZE {
            return Err(fault(&format!("it expands to over the limit of {MAX_SIZE} bytes")));
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), size - size_before));
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(node),
            None => return Ok(node),
        }
    }
    Ok(Node::Null)
}

fn scalar(text: String, at: usize, style: ScalarStyle, tag: Option<&Tag>) -> Node {
    let is_plain = matches!(style, ScalarStyle::Plain { .. });
    let is_decimal = !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
    let quote = match style {
        ScalarStyle::SingleQuoted { .. } => Some('\''),
        ScalarStyle::DoubleQuoted { .. } => Some('"'),
        _ => None,
    };
    let scalar = Scalar { text, at, quote };
    match (tag.map(Tag::suffix), scalar.text.as_str()) {
        (Some("binary"), _) => Node::Binary(scalar),
        (_, "" | "~" | "null") if is_plain => Node::Null,
        (None | Some("int"), _) if is_plain && is_decimal => Node::Decimal(scalar),
        _ => Node::Text(scalar),
    }
}

fn map(items: Vec<Node>, at: usize) -> Option<Node> {
    let mut entries = Vec::new();
    let mut items = items.into_iter();
    while let Some((key, value)) = items.next().zip(items.next()) {
        match (key.scalar()?.text.as_str(), value) {
            // A merge comes first, so that the mapping's own keys win.
            ("<<", Node::Map(base, _)) => drop(entries.splice(..0, base)),
            (key, value) => entries.push((key.to_owned(), value)),
        }
    }
    Some(Node::Map(entries, at))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bracket_may_close_under_its_key() {
        let parsed = super::parse("runcmd:\n  - [sh, -c, 'a\n  b',\n  ]\nbootcmd: [\nls\n]\n");
        assert!(matches!(parsed.unwrap(), super::Node::Map(keys, _) if keys.len() == 2));
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let bomb = format!("k0: &a0 x\n{}", (1..20).map(level).collect::<String>());
        for (source, cause) in [(bomb, "expands"), ("- ".repeat(100), "nests")] {
            assert!(super::parse(&source).err().unwrap().to_string().contains(cause));
        }
    }
}
