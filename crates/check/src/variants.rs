//! The plans worth checking: that of the given parameters, then one for each other way that a
//! single parameter can make the conditions fall.

use std::collections::{BTreeSet, HashSet};

use ros_model::{Blueprint, Document, Error, Inputs};
use ros_template::{Plan, Template};

use crate::Options;

const MAX_VARIANTS: usize = 16;
const MAX_TRIES: usize = 100;

pub(crate) struct Variant {
    pub plan: Box<dyn Blueprint>,
    /// The `Name=value` that sets it apart from the first.
    pub setting: Option<String>,
}

/// `made_up` names the given parameters whose values a parent stack made up.
pub(crate) fn plans(
    template: &dyn Document,
    options: &Options,
    made_up: &BTreeSet<String>,
) -> Result<Vec<Variant>, Error> {
    let bind = |inputs: &Inputs| -> Result<Box<dyn Blueprint>, Error> {
        match Template::of(template) {
            Some(template) => Ok(Box::new(template.lenient_plan(inputs, made_up)?)),
            None => template.bind_leniently(inputs),
        }
    };
    // Terraform has no named conditions, so its resources tell one plan from another.
    let outcome = |plan: &dyn Blueprint| match Plan::of(plan) {
        Some(plan) => plan.true_conditions().join("/"),
        None => Vec::from_iter(plan.resources().iter().map(|it| it.name.as_str())).join("/"),
    };
    let plan = bind(&options.inputs)?;
    let mut seen = HashSet::from([outcome(&*plan)]);
    let mut variants = vec![Variant { plan, setting: None }];
    let mut choices = if options.vary { template.choices() } else { Vec::new() };
    choices.retain(|(name, _)| !options.inputs.parameters.contains_key(name));
    let settings =
        choices.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    for (name, value) in settings.take(MAX_TRIES) {
        let mut inputs = options.inputs.clone();
        inputs.parameters.insert(name.clone(), value.clone());
        if let Ok(plan) = bind(&inputs)
            && seen.insert(outcome(&*plan))
        {
            variants.push(Variant { plan, setting: Some(format!("{name}={value}")) });
        }
        if variants.len() == MAX_VARIANTS {
            break;
        }
    }
    Ok(variants)
}
