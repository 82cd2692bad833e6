//! What may signal a handle other than through a script that we have read.

use std::collections::HashSet;

use ros_template::inspect::{Functions, Node, type_of};

use crate::marks;
use crate::resources::Resources;
use crate::script::{Encoding, Script};
use ros_model::{Kind, Types};
use ros_template::Ros;

/// Functions that can leave nothing recognisable of a handle.
const DISGUISES: [&str; 3] = ["Fn::Base64Encode", "Fn::Split", "Fn::Jq"];

/// What holds for every handle of a stack.
#[derive(Default)]
pub(crate) struct Outsiders {
    /// The resources that name the SignalResource API, with which they can signal any handle.
    api_callers: HashSet<usize>,
    /// The names read by the outputs, and by resources whose number of copies is not known.
    pub exposed: HashSet<String>,
}

impl Outsiders {
    pub(crate) fn new(resources: &Resources) -> Self {
        let Some(plan) = resources.ros() else { return Self::default() };
        let template = plan.template();
        let uncounted = template.section("Resources").filter(|(name, entry)| {
            Ros.kind(type_of(&entry.value)) != Kind::Wait && resources.has_guessed_copies(name)
        });
        let readers = template.section("Outputs").chain(uncounted);
        let is_caller = |&index: &usize| resources.properties(index).is_some_and(calls_the_api);
        Self {
            api_callers: (0..resources.specs.len()).filter(is_caller).collect(),
            exposed: readers
                .flat_map(|(name, entry)| plan.reads(name, &entry.value).resources)
                .collect(),
        }
    }

    /// The resources that may signal `handle` once they have started.
    pub(crate) fn of(
        &self,
        resources: &Resources,
        scripts: &[Script],
        handle: usize,
    ) -> Vec<usize> {
        let takers = (0..resources.specs.len()).filter(|&index| {
            self.api_callers.contains(&index) || takes_away(resources, scripts, index, handle)
        });
        takers.collect()
    }
}

/// Whether a resource is given the handle other than in plain sight in its script.
fn takes_away(resources: &Resources, scripts: &[Script], index: usize, handle: usize) -> bool {
    if resources.kind(index) == Kind::Wait || !resources.reads(index, handle) {
        return false;
    }
    let Some(script) = scripts.iter().find(|script| script.owner == index) else {
        return true;
    };
    let values = resources
        .ros()
        .and_then(|it| it.properties(resources.name(index), &resources.stand_in).ok())
        .unwrap_or_default();
    let holds_it = |value: &serde_json::Value| {
        marks::handles(&value.to_string()).any(|mark| mark == resources.stand_in.mark(handle))
    };
    values.iter().any(|(key, value)| key != script.property && holds_it(value))
        || is_disguised(resources, script, handle)
}

fn calls_the_api(properties: &Node) -> bool {
    let mut found = false;
    properties.walk(&mut |node| {
        found |= node.as_str().is_some_and(|text| text.contains("SignalResource"));
    });
    found
}

/// Whether some part of a script holds the handle encoded or cut up.
fn is_disguised(resources: &Resources, script: &Script, handle: usize) -> bool {
    let mut disguises = 0;
    let Some(plan) = resources.ros() else { return false };
    let locals = plan.template().root().get("Locals");
    for root in locals.into_iter().chain(resources.properties(script.owner)) {
        plan.walk(root, &mut |node| {
            if let Some((function, argument)) = node.call()
                && DISGUISES.contains(&function)
                && plan
                    .reads(&script.name, argument)
                    .resources
                    .iter()
                    .any(|it| it == resources.name(handle))
            {
                disguises += 1;
            }
        });
    }
    // One that is around the whole script has been seen through.
    disguises > usize::from(script.encoding != Encoding::Plain)
}
