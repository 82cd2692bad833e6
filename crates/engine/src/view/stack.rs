//! A stack or one inside it, as the API shows both alike.

use ros_model::time::Millis;
use ros_model::{Binding, Output, ResourcePath};
use serde_json::Value;

use super::View;
use crate::sentence::Sentence;
use crate::types::{State, Status};

pub struct StackView<'a> {
    /// The outermost one.
    pub root: &'a View<'a>,
    /// Where it lies in that. Empty for that one itself.
    pub path: &'a str,
    pub id: &'a str,
    pub name: String,
    /// `None` unless it is nested.
    pub parent_id: Option<&'a str>,
    pub status: Status,
    pub created: Millis,
    pub updated: Option<Millis>,
    reason: &'a Sentence,
}

impl<'a> StackView<'a> {
    /// The stack itself, and then those inside it that have started, at any depth.
    pub fn all_in(root: &'a View<'a>) -> impl Iterator<Item = Self> {
        let (record, identity) = (root.facts(), root.identity());
        let own = Self {
            root,
            path: "",
            id: &identity.id,
            name: identity.name.clone(),
            parent_id: None,
            status: record.status,
            created: record.created,
            updated: record.updated,
            reason: &record.reason,
        };
        let started = root.resources.iter().filter(|(path, it)| {
            matches!(it.state, State::Nested) && root.cx.blueprints.contains_key(*path)
        });
        let nested = started.filter_map(move |(path, it)| {
            let parent = root.resources.get(&it.scope);
            Some(Self {
                root,
                path,
                id: &it.physical_id,
                name: identity.nested_name(path),
                parent_id: Some(parent.map_or(&identity.id, |it| &it.physical_id)),
                status: it.status?,
                created: it.created,
                updated: it.updated,
                reason: &it.reason,
            })
        });
        [own].into_iter().chain(nested)
    }

    pub fn reason(&self) -> String {
        self.root.mask().sentence(self.reason)
    }

    pub fn description(&self) -> String {
        self.root.cx.blueprints[self.path].description()
    }

    pub fn parameters(&self) -> Vec<Binding> {
        self.root.parameters_of(&ResourcePath::new(self.path))
    }

    pub fn outputs(&self) -> Vec<(&'a Output, Result<Value, String>)> {
        self.root.outputs_of(&ResourcePath::new(self.path))
    }

    /// What one of its resources is called in the outermost stack.
    pub fn path_of(&self, name: &str) -> ResourcePath {
        ResourcePath::new(self.path).join(name)
    }

    /// What a resource of the outermost stack is called in this one, if it lies in it. The stack itself has no name.
    pub fn inner_name<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(self.path)?;
        if self.parent_id.is_none() || rest.is_empty() {
            Some(rest)
        } else {
            rest.strip_prefix('/')
        }
    }
}
