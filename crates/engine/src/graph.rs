//! A stack's resources, and what waits for what.

use derive_more::{Deref, DerefMut};
use indexmap::IndexMap;
use ros_model::{Kind, ResourcePath};
use serde::{Deserialize, Serialize};

use crate::types::{Handle, Resource, Stage, State, Wait};

/// A nested stack always comes before the resources inside it.
#[derive(Debug, Clone, Default, Deref, DerefMut, Serialize, Deserialize)]
pub struct Graph(IndexMap<ResourcePath, Resource>);

impl Graph {
    pub(crate) fn paths(&self, wanted: impl Fn(&Resource) -> bool) -> Vec<ResourcePath> {
        self.iter().filter(|(_, it)| wanted(it)).map(|(path, _)| path.clone()).collect()
    }

    pub fn handle(&self, path: &ResourcePath) -> Option<&Handle> {
        match &self.get(path)?.state {
            State::Handle(handle) => Some(handle),
            _ => None,
        }
    }

    /// The conditions that have started.
    pub(crate) fn waits(&self) -> impl Iterator<Item = (&ResourcePath, &Wait)> {
        self.iter().filter_map(|(path, resource)| match &resource.state {
            State::Wait(wait) => Some((path, wait)),
            _ => None,
        })
    }

    /// The resources that read `handle` and never started, so could not signal it.
    pub fn unstarted_senders<'a>(
        &'a self,
        handle: &'a ResourcePath,
    ) -> impl Iterator<Item = (&'a ResourcePath, &'a Resource)> {
        let holds_it = move |path: &ResourcePath| {
            matches!(self[path].kind, Kind::Command | Kind::ScalingConfiguration)
                && self[path].depends_on.contains(handle)
        };
        self.iter().filter(move |(_, resource)| {
            matches!(resource.step, Stage::Pending | Stage::Undecided)
                && resource.kind != Kind::Wait
                && (resource.depends_on.contains(handle)
                    || resource.depends_on.iter().any(holds_it))
        })
    }

    /// The unfinished resources that `resource` waits for, directly or through pending ones.
    pub fn blockers<'a>(&'a self, resource: &'a Resource) -> Vec<&'a ResourcePath> {
        let (mut seen, mut queue) = (Vec::new(), vec![resource]);
        while let Some(next) = queue.pop() {
            for path in &next.depends_on {
                if !seen.contains(&path) {
                    seen.push(path);
                    queue.extend(self.get(path).filter(|it| it.step == Stage::Pending));
                }
            }
        }
        let blocks = |it: &Resource| match it.step {
            Stage::Pending | Stage::Dropped => false,
            Stage::Working | Stage::Undecided => true,
            Stage::Done => it.has_failed(),
        };
        seen.retain(|path| self.get(*path).is_some_and(blocks));
        seen
    }
}
