//! The stack that a request names: one of the server's own, or one inside it.

use std::sync::Arc;

use ros_engine::{NestedView, ResourceView, View};
use ros_model::ResourcePath;
use ros_sim::http::Problem;
use ros_sim::{LiveStack, Plane};

use super::request::ApiRequest;

pub(super) struct Target<'a> {
    /// The outermost one.
    pub root: &'a View<'a>,
    pub nested: Option<NestedView<'a>>,
}

impl<'a> Target<'a> {
    pub(super) fn of(root: &'a View<'a>, id: &str) -> Result<Self, Problem> {
        Self::all_in(root).find(|it| it.id() == id).ok_or_else(|| Problem::no_stack(id))
    }

    /// The stack itself, and then those inside it.
    pub(super) fn all_in(root: &'a View<'a>) -> impl Iterator<Item = Self> {
        let nested = root.nested_stacks().map(Some);
        [None].into_iter().chain(nested).map(move |nested| Self { root, nested })
    }

    pub(super) fn id(&self) -> &str {
        self.nested.as_ref().map_or(&self.root.identity().id, |it| it.resource.physical_id)
    }

    pub(super) fn name(&self) -> &str {
        self.nested.as_ref().map_or(&self.root.identity().name, |it| &it.name)
    }

    pub(super) fn status(&self) -> String {
        self.nested
            .as_ref()
            .map_or_else(|| self.root.status().to_string(), |it| it.resource.status_text())
    }

    /// Where it lies in the outermost one.
    pub(super) fn path(&self) -> &str {
        self.nested.as_ref().map_or("", |it| it.resource.path)
    }

    /// What one of its resources is called in the outermost stack.
    pub(super) fn path_of(&self, name: &str) -> ResourcePath {
        ResourcePath::new(self.path()).join(name)
    }

    /// What a resource of the outermost stack is called in this one, if it lies in it. The stack itself has no name.
    pub(super) fn inner_name<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(self.path())?;
        if self.nested.is_none() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Its own, and not those of stacks inside it.
    pub(super) fn resources(&self) -> impl Iterator<Item = ResourceView<'a>> {
        self.root.resources().filter(|it| **it.scope == *self.path())
    }

    pub(super) fn refuse_if_nested(&self) -> Result<(), Problem> {
        if self.nested.is_none() {
            return Ok(());
        }
        let name = self.name();
        let message =
            format!("The Stack ({name}) is nested. Call this action on the outermost stack.");
        Err(Problem::bad("NotSupported", message))
    }
}

/// The server's stack that is, or holds, the one with this id.
pub(super) fn find(
    plane: &Plane,
    request: &ApiRequest,
    id: &str,
) -> Result<Arc<LiveStack>, Problem> {
    let live = plane.stack(id).or_else(|| plane.find(|it| Target::of(it, id).is_ok()));
    let live = live.filter(|live| request.can_see(&live.lock().view()));
    live.ok_or_else(|| Problem::no_stack(id))
}

/// The same, for an action that a nested stack does not take.
pub(super) fn find_own(
    plane: &Plane,
    request: &ApiRequest,
    id: &str,
) -> Result<Arc<LiveStack>, Problem> {
    let live = find(plane, request, id)?;
    Target::of(&live.lock().view(), id)?.refuse_if_nested()?;
    Ok(live)
}
