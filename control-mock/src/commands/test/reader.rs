//! Reads a YAML file so that each mistake has its line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use ros_model::Source;
use ros_model::spelling::closest;
use ros_template::inspect::{Entry, Kind, Node, as_typed};
use serde_json::Value;

use crate::commands::disk;
use crate::commands::project;
use crate::commands::template_file::TemplateFile;

pub(super) struct Reader {
    pub path: PathBuf,
    source: Source,
    pub root: Node,
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = TemplateFile::new(path, disk::read(path)?);
        let source = Source::decode(&file.bytes).map_err(|it| file.located(&it))?;
        let root = ros_template::inspect::parse(&source).map_err(|it| file.located(&it))?;
        Ok(Self { path: path.to_owned(), source, root })
    }

    pub(super) fn mistake(&self, at: usize, cause: impl Display) -> anyhow::Error {
        let at = self.source.position(at);
        anyhow!("{}:{}:{}: {cause}", self.path.display(), at.line, at.column)
    }

    /// The entries of a map, or of nothing.
    pub(super) fn entries<'a>(
        &self,
        node: &'a Node,
        what: &str,
    ) -> Result<Vec<(&'a str, &'a Entry)>> {
        if !matches!(node.kind, Kind::Map(_) | Kind::Null) {
            return Err(self.mistake(node.at, format!("{what} must be a map")));
        }
        match node.entries().find(|(_, entry)| entry.repeated) {
            Some((key, entry)) => Err(self.mistake(entry.at, format!("{key} is given twice"))),
            None => Ok(node.entries().collect()),
        }
    }

    /// The same, where only some keys are `known`.
    pub(super) fn known_entries<'a>(
        &self,
        node: &'a Node,
        what: &str,
        known: &[impl AsRef<str>],
    ) -> Result<Vec<(&'a str, &'a Entry)>> {
        let (entries, known) =
            (self.entries(node, what)?, Vec::from_iter(known.iter().map(AsRef::as_ref)));
        let Some((key, entry)) = entries.iter().find(|(key, _)| !known.contains(key)) else {
            return Ok(entries);
        };
        let hint = match closest(key, known.iter().copied()) {
            Some(near) => format!("did you mean {near}?"),
            None if known.is_empty() => "there are none".into(),
            None => format!("there are {}", known.join(", ")),
        };
        Err(self.mistake(entry.at, format!("{key} is not among {what}; {hint}")))
    }

    pub(super) fn list<'a>(&self, node: &'a Node, what: &str) -> Result<&'a [Node]> {
        node.as_list().ok_or_else(|| self.mistake(node.at, format!("{what} must be a list")))
    }

    pub(super) fn value(&self, node: &Node) -> Value {
        as_typed(&self.source, node)
    }

    pub(super) fn values(&self, entries: Vec<(&str, &Entry)>) -> BTreeMap<String, Value> {
        entries.into_iter().map(|(name, it)| (name.to_owned(), self.value(&it.value))).collect()
    }

    /// A scalar, as it was typed.
    pub(super) fn text(&self, node: &Node) -> Result<String> {
        match node.kind {
            Kind::Null => Err(self.mistake(node.at, "the value is missing")),
            Kind::List(_) | Kind::Map(_) => Err(self.mistake(
                node.at,
                "expected text; quote it if it starts with [ or {, or holds `: `",
            )),
            _ => Ok(ros_report::plain(&self.value(node))),
        }
    }

    pub(super) fn parsed<T, E: Display>(
        &self,
        node: &Node,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T> {
        parse(&self.text(node)?).map_err(|cause| self.mistake(node.at, cause))
    }

    pub(super) fn switch(&self, node: &Node) -> Result<bool> {
        node.to_json().as_bool().ok_or_else(|| self.mistake(node.at, "expected true or false"))
    }

    /// The template of this name that lies beside the file.
    pub(super) fn sibling(&self, name: &str) -> Option<PathBuf> {
        let path = |end| self.path.with_file_name(format!("{name}.{end}"));
        ["yml", "yaml", "json", "tf", "tf.json"].map(path).into_iter().find(|it| it.is_file())
    }

    /// A path is counted from the file's own folder.
    pub(super) fn path(&self, node: &Node) -> Result<PathBuf> {
        let path = self.path.with_file_name("").join(self.text(node)?);
        if project::leads_out(&self.path, &path) {
            return Err(self.mistake(node.at, "this lies outside the project's folder"));
        }
        Ok(path)
    }
}
