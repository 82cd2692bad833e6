//! A value that only the cloud knows. With no provider to ask, its name is all that there is to go by.

use std::sync::Arc;

use ros_model::{Inputs, Plausible};

/// The resource or data source that it belongs to.
#[derive(Debug)]
pub(crate) struct Owner {
    pub seed: u64,
    pub region: String,
    pub name: String,
    pub r#type: String,
    /// What the things that it finds are called, such as zones. Empty if that is not known.
    pub finds: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct MadeUp {
    owner: Arc<Owner>,
    /// That of its attribute, or for an item that of its list.
    name: String,
    /// Its place in the nearest list that it lies in.
    nth: usize,
    is_an_item: bool,
}

impl Owner {
    pub(crate) fn new(inputs: &Inputs, name: &str, r#type: &str, finds: Vec<String>) -> Arc<Self> {
        let (seed, region) = (inputs.seed, inputs.region().into());
        Arc::new(Self { seed, region, name: name.into(), r#type: r#type.into(), finds })
    }

    pub(crate) fn plausible(&self) -> Plausible<'_> {
        Plausible { seed: self.seed, region: &self.region, owner: &self.name, kind: &self.r#type }
    }
}

impl MadeUp {
    pub(crate) fn attribute_of(owner: Arc<Owner>, name: &str) -> Self {
        Self { owner, name: name.into(), nth: 0, is_an_item: false }
    }

    pub(crate) fn attribute(&self, name: &str) -> Self {
        Self { nth: self.nth, ..Self::attribute_of(self.owner.clone(), name) }
    }

    pub(crate) fn item(&self, nth: usize) -> Self {
        Self { nth, is_an_item: true, ..self.attribute(&self.name) }
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Self> {
        (0..self.owner.finds.len().max(1)).map(|nth| self.item(nth))
    }

    pub(crate) fn is_plural(&self) -> bool {
        let is_singular =
            ["ss", "us", "dns", "alias", "qps", "iops"].iter().any(|it| self.name.ends_with(it));
        !self.is_an_item
            && (self.name.ends_with('s') && !is_singular || self.name.ends_with("list"))
    }

    pub(crate) fn scalar(&self) -> String {
        let name = if self.is_an_item { self.name.trim_end_matches('s') } else { &self.name };
        let (finds, r#type) = (&self.owner.finds, &self.owner.r#type);
        if !finds.is_empty() && ["id", "name", "zone_id", "region_id", "image_id"].contains(&name) {
            return finds[self.nth % finds.len()].clone();
        }
        // A bare `id` is that of the kind of thing that the type names.
        let noun =
            if name == "id" { r#type.split_once('_').map_or(&**r#type, |it| it.1) } else { "" };
        let seed = self.owner.seed.wrapping_add(self.nth as u64);
        let word = format!("{noun}{}", name.trim_end_matches("_v4")).replace(['_', '.'], "");
        Plausible { seed, ..self.owner.plausible() }.scalar(&word)
    }
}
