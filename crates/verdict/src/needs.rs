//! All that a run lacked, and that the user could supply.

use std::collections::HashSet;

use ros_engine::View;
use ros_model::{Cause, Gap, Need, ResourcePath};

use crate::causes::error_of;

pub struct Lacked<'a> {
    pub resource: &'a ResourcePath,
    /// Its texts are not masked.
    pub need: &'a Need,
    /// What its command said. It is masked.
    pub error: Option<String>,
}

/// Each remedy once, in the order in which the scripts met them.
pub fn needs<'a>(stack: &'a View) -> Vec<Lacked<'a>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for view in stack.scripts() {
        let facts = &stack.facts().fleet[view.id].seen;
        let diagnoses = facts.failures.iter().map(|it| &it.diagnosis).chain([&facts.diagnosis]);
        let causes = Vec::from_iter(diagnoses.flat_map(|it| [&it.exit, &it.failure, &it.silence]));
        let is_blamed = |need: &Need| {
            causes
                .iter()
                .any(|it| matches!(it, Cause::Gap(Gap { at: Some(at), .. }) if *at == need.at))
        };
        let output = std::cell::LazyCell::new(|| view.output());
        for need in facts
            .needs
            .iter()
            .filter(|it| (!it.is_tested || is_blamed(it)) && seen.insert(&it.remedy))
        {
            let error = error_of(&need.command, output.lines().collect(), need.remedy.subject());
            all.push(Lacked { resource: view.resource, need, error });
        }
    }
    all
}
