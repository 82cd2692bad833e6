//! A stack inside another, as it may be shown.

use ros_model::{Binding, Output};
use serde_json::Value;

use super::ResourceView;
use crate::types::State;

pub struct NestedView<'a> {
    /// What it is in its parent. The physical id is its own id as a stack.
    pub resource: ResourceView<'a>,
    pub name: String,
    pub parent_id: &'a str,
}

impl<'a> NestedView<'a> {
    pub(super) fn of(resource: ResourceView<'a>) -> Option<Self> {
        let view = resource.view;
        let has_started = matches!(resource.resource.state, State::Nested)
            && view.cx.blueprints.contains_key(resource.path);
        let parent = view.resources.get(resource.scope);
        has_started.then(|| Self {
            name: view.identity().nested_name(resource.path),
            parent_id: parent.map_or(&view.identity().id, |it| &it.physical_id),
            resource,
        })
    }

    pub fn description(&self) -> String {
        self.resource.view.cx.blueprints[self.resource.path].description()
    }

    pub fn parameters(&self) -> Vec<Binding> {
        self.resource.view.parameters_of(self.resource.path)
    }

    pub fn outputs(&self) -> Vec<(&'a Output, Result<Value, String>)> {
        self.resource.view.outputs_of(self.resource.path)
    }
}
