//! All that is settled before any resource exists, and what each name then means.

use std::collections::HashMap;
use std::sync::OnceLock;

use ros_model::{Binding, Inputs, Plausible};

use crate::Template;
use crate::node::Node;

pub(crate) const PSEUDO_PARAMETERS: [&str; 8] = [
    "ALIYUN::StackName",
    "ALIYUN::StackId",
    "ALIYUN::Region",
    "ALIYUN::AccountId",
    "ALIYUN::TenantId",
    "ALIYUN::ResourceGroupId",
    "ALIYUN::Index",
    "ALIYUN::NoValue",
];

#[derive(Debug)]
pub(crate) struct Scope {
    pub template: Template,
    pub inputs: Inputs,
    pub bindings: Vec<Binding>,
    /// Filled on first use, since conditions may name each other in any order.
    pub conditions: HashMap<String, OnceLock<bool>>,
    pub copies: HashMap<String, Copies>,
    /// For the checker, which reports undefined names itself and must see past them.
    pub lenient: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Copies {
    Disabled,
    One,
    Counted(usize),
}

/// What a name stands for.
pub(crate) enum Meaning<'a> {
    Pseudo,
    Parameter(usize),
    Local(&'a Node),
    /// The declared name, and the index where one copy of a counted resource is meant.
    Resource(&'a str, Option<usize>),
}

pub(crate) fn meaning<'a>(template: &'a Template, name: &'a str) -> Option<Meaning<'a>> {
    let parameters = template.root().get("Parameters").and_then(Node::as_map);
    if PSEUDO_PARAMETERS.contains(&name) {
        Some(Meaning::Pseudo)
    } else if let Some(index) = parameters.and_then(|map| map.get_index_of(name)) {
        Some(Meaning::Parameter(index))
    } else if let Some(local) = template.declared("Locals", name) {
        Some(Meaning::Local(local))
    } else {
        resource(template, name).map(|(name, index)| Meaning::Resource(name, index))
    }
}

/// Splits `A` or `A[0]`, if the template declares such a resource.
pub(crate) fn resource<'a>(template: &Template, name: &'a str) -> Option<(&'a str, Option<usize>)> {
    if template.declared("Resources", name).is_some() {
        return Some((name, None));
    }
    let (declared, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    template.declared("Resources", declared)?.get("Count")?;
    Some((declared, Some(index.parse().ok()?)))
}

impl Scope {
    /// The names in the plan that a declared resource, or one copy of it, comes to.
    pub(crate) fn expand(&self, declared: &str, index: Option<usize>) -> Vec<String> {
        match self.copies.get(declared) {
            Some(Copies::One) => vec![declared.into()],
            Some(&Copies::Counted(count)) => {
                let meant = (0..count).filter(|&copy| index.is_none_or(|index| index == copy));
                meant.map(|copy| format!("{declared}[{copy}]")).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn plausible<'a>(&'a self, owner: &'a str, kind: &'a str) -> Plausible<'a> {
        Plausible { seed: self.inputs.seed, region: self.inputs.region(), owner, kind }
    }
}
