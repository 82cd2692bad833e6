//! Reads the JSON syntax of a Terraform configuration. What a key means depends on where it stands.

use ros_model::{Source, Text};
use ros_yaml::{Entry, Kind, Node};

use super::ast::{Attribute, Block, Body, Expr, Form};
use super::file::File;
use super::literal::IN_PLAIN_JSON;
use super::native;
use super::problem::{Result, lacking, wrong};

/// How a string is read.
#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Templates,
    Literals,
    Expressions,
}

pub(crate) fn body(file: &File) -> Result<Body> {
    let (root, source) = file.json()?;
    Reader { file, source: &source }.body(&root, "")
}

/// A file of variables' values.
pub(crate) fn values(file: &File) -> Result<Body> {
    let (root, source) = file.json()?;
    Reader { file, source: &source }.body(&root, "values")
}

/// How many labels a block of `kind` has inside one of `parent`. `None` if `kind` is no block there, or may not be.
fn labels(parent: &str, kind: &str) -> Option<usize> {
    match (parent, kind) {
        ("", "resource" | "data" | "ephemeral") => Some(2),
        ("", "variable" | "output" | "module" | "provider" | "check")
        | ("terraform", "backend") => Some(1),
        ("", _) | ("variable", "validation") | ("dynamic", "content") => Some(0),
        ("terraform", "required_providers" | "cloud")
        | ("lifecycle", "precondition" | "postcondition") => Some(0),
        _ if !has_nested_blocks(parent) => None,
        (_, "dynamic" | "provisioner") => Some(1),
        ("resource" | "data", "lifecycle" | "connection") => Some(0),
        _ => None,
    }
}

/// Whether a provider decides what may stand in a block of this kind.
fn has_nested_blocks(kind: &str) -> bool {
    let own = "variable output module locals terraform required_providers lifecycle dynamic validation values";
    !own.split(' ').any(|it| it == kind)
}

fn strings(parent: &str, name: &str) -> Strings {
    match (parent, name) {
        ("variable", "type") | ("dynamic", "iterator") | (_, "depends_on") => Strings::Expressions,
        ("variable" | "values" | "terraform" | "required_providers", _)
        | ("output", "description")
        | ("module", "source") => Strings::Literals,
        _ => Strings::Templates,
    }
}

struct Reader<'a> {
    file: &'a File,
    source: &'a Source,
}

impl Reader<'_> {
    /// Those of an object, without its comments.
    fn entries<'n>(&self, node: &'n Node) -> Result<Vec<(&'n str, &'n Entry)>> {
        if node.as_map().is_none() {
            return Err(wrong("an object is expected here").at(self.file.at(node.at)));
        }
        if let Some((name, entry)) = node.entries().find(|(name, it)| it.repeated && *name != "//")
        {
            let message =
                format!("the key {name:?} stands twice in one object, which is not simulated");
            return Err(lacking(message).at(self.file.at(entry.at)));
        }
        Ok(node.entries().filter(|(name, _)| *name != "//").collect())
    }

    fn body(&self, node: &Node, parent: &str) -> Result<Body> {
        let mut body = Body::default();
        for (name, Entry { at, value, .. }) in self.entries(node)? {
            let at = self.file.at(*at);
            let is_a_record = |it: &Node| {
                it.as_map().is_some_and(|map| map.keys().all(|key| !key.contains("${")))
            };
            let may_be_blocks = has_nested_blocks(parent)
                && name != "for_each"
                && !value.items().is_empty()
                && value.items().iter().all(is_a_record);
            let head =
                |may_be_a_map| Block { kind: name.into(), at, may_be_a_map, ..Block::default() };
            match labels(parent, name) {
                Some(count) => self.blocks(value, count, head(false), &mut body.blocks)?,
                None if may_be_blocks => {
                    self.blocks(value, 0, head(value.as_map().is_some()), &mut body.blocks)?
                }
                None => {
                    let value = self.expr(value, strings(parent, name))?;
                    body.attributes.push(Attribute { name: name.into(), at, value });
                }
            }
        }
        Ok(body)
    }

    /// Adds the blocks that `node` holds under `labels` more labels. At each level, a list gives several.
    fn blocks(&self, node: &Node, labels: usize, head: Block, all: &mut Vec<Block>) -> Result<()> {
        for item in node.items().iter().filter(|it| !matches!(it.kind, Kind::Null)) {
            if labels == 0 {
                all.push(Block { body: self.body(item, &head.kind)?, ..head.clone() });
                continue;
            }
            for (label, entry) in self.entries(item)? {
                let mut head = Block { at: self.file.at(entry.at), ..head.clone() };
                head.labels.push(label.into());
                self.blocks(&entry.value, labels - 1, head, all)?;
            }
        }
        Ok(())
    }

    fn expr(&self, node: &Node, strings: Strings) -> Result<Expr> {
        let at = self.file.at(node.at);
        let form = match &node.kind {
            Kind::Null => Form::Null,
            Kind::Bool(it) => Form::Bool(*it),
            Kind::Number(it) => Form::Number(it.as_f64().unwrap_or_default()),
            Kind::List(items) => {
                Form::Tuple(items.iter().map(|it| self.expr(it, strings)).collect::<Result<_>>()?)
            }
            Kind::Map(_) => {
                let entry = |(key, entry): (&str, &Entry)| {
                    let key = match strings == Strings::Templates && key.contains("${") {
                        true => native::template(&File::computed(key, at))?,
                        false => Expr::text(Text::computed(key, at), at),
                    };
                    Ok((key, self.expr(&entry.value, strings)?))
                };
                Form::Object(node.entries().map(entry).collect::<Result<_>>()?)
            }
            Kind::Text(_) => {
                let text =
                    File::of_scalar(node, self.source).expect("it is text").inside(self.file);
                match strings {
                    Strings::Templates => native::template_in_json(&text)?.form,
                    // Older configurations wrap these in `${}`, which Terraform still takes.
                    Strings::Expressions if text.text.starts_with("${") => {
                        native::template(&text)?.form
                    }
                    Strings::Expressions => native::expression(&text)?.form,
                    Strings::Literals => Expr::text(text.literal(IN_PLAIN_JSON), at).form,
                }
            }
        };
        Ok(Expr { at, form })
    }
}
