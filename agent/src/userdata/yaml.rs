//! YAML as a tree of texts. Scalars keep their spelling, since `0644` and `true` must reach a
//! file's mode and a shell as they were written.
//!
//! The parser is as lenient about indentation as PyYAML, which cloud-init uses.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use granit_parser::{Event, Parser, ScalarStyle};

use super::MAX_SIZE;

const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub(super) enum Node {
    Null,
    Text(String),
    /// Digits without quotes or a leading 0, which YAML reads as a decimal number.
    Decimal(String),
    /// The base64 text of a `!!binary`.
    Binary(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Decimal(text) => Some(text),
            _ => None,
        }
    }
}

/// The first document of `source`.
pub(super) fn parse(source: &str) -> Result<Node> {
    // For each collection that is open: its anchor, the size before it, and its items so far.
    let mut open: Vec<(usize, usize, Vec<Node>)> = Vec::new();
    let mut anchors: HashMap<usize, (Node, usize)> = HashMap::new();
    // Roughly the bytes that the tree takes, so that aliases cannot multiply it without bound.
    let mut size = 0;
    for event in Parser::new_from_str(source) {
        let (event, _) = event?;
        let before = size;
        size += size_of::<Node>();
        let (node, anchor, before) = match event {
            Event::Scalar { value: text, style, anchor_id: anchor, tag, .. } => {
                size += text.len();
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let node = match &*text {
                    _ if tag.as_ref().is_some_and(|tag| tag.suffix() == "binary") => {
                        Node::Binary(text.into())
                    }
                    "" | "~" | "null" if plain => Node::Null,
                    digits
                        if plain
                            && tag.is_none_or(|tag| tag.suffix() == "int")
                            && is_decimal(digits) =>
                    {
                        Node::Decimal(text.into())
                    }
                    _ => Node::Text(text.into()),
                };
                (node, anchor, before)
            }
            Event::Alias { anchor_id: anchor, .. } => {
                let (node, its_size) = anchors.get(&anchor).context("an alias refers to itself")?;
                size += its_size;
                (node.clone(), 0, before)
            }
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                ensure!(open.len() < MAX_DEPTH, "it nests more than {MAX_DEPTH} deep");
                open.push((anchor, before, Vec::new()));
                continue;
            }
            end @ (Event::SequenceEnd { .. } | Event::MappingEnd { .. }) => {
                let (anchor, before, items) = open.pop().context("a collection ends twice")?;
                let is_list = matches!(end, Event::SequenceEnd { .. });
                (if is_list { Node::List(items) } else { map(items)? }, anchor, before)
            }
            _ => continue,
        };
        ensure!(size <= MAX_SIZE, "it expands to over the limit of {MAX_SIZE} bytes");
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), size - before));
        }
        match open.last_mut() {
            Some((_, _, items)) => items.push(node),
            None => return Ok(node),
        }
    }
    Ok(Node::Null)
}

fn is_decimal(text: &str) -> bool {
    !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn map(items: Vec<Node>) -> Result<Node> {
    let mut entries = Vec::new();
    let mut items = items.into_iter();
    while let Some((key, value)) = items.next().zip(items.next()) {
        match (key, value) {
            // A merge comes first, so that the mapping's own keys win.
            (Node::Text(key), Node::Map(base)) if key == "<<" => drop(entries.splice(..0, base)),
            (Node::Text(key) | Node::Decimal(key), value) => entries.push((key, value)),
            _ => bail!("a key is not text"),
        }
    }
    Ok(Node::Map(entries))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bracket_may_close_under_its_key() {
        let parsed = super::parse("runcmd:\n  - [sh, -c, 'a\n  b',\n  ]\nbootcmd: [\nls\n]\n");
        assert!(matches!(parsed.unwrap(), super::Node::Map(keys) if keys.len() == 2));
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
