//! The plans worth checking: that of the given parameters, then one for each other way that a
//! single parameter can make the conditions fall.

use std::collections::{BTreeSet, HashSet};

use ros_model::{Blueprint, Document, Error};
use ros_template::Plan;
use ros_template::Template;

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
    let Some(template) = Template::of(template) else {
        return Ok(vec![Variant {
            plan: template.bind_leniently(&options.inputs)?,
            setting: None,
        }]);
    };
    let plan = template.lenient_plan(&options.inputs, made_up)?;
    let outcome = |plan: &Plan| plan.true_conditions().join("/");
    let mut seen = HashSet::from([outcome(&plan)]);
    let mut variants = vec![Variant { plan: Box::new(plan), setting: None }];
    let mut choices = if options.vary { template.choices() } else { Vec::new() };
    choices.retain(|(name, _)| !options.inputs.parameters.contains_key(*name));
    let settings =
        choices.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    for (name, value) in settings.take(MAX_TRIES) {
        let mut inputs = options.inputs.clone();
        inputs.parameters.insert(name.to_string(), value.clone());
        if let Ok(plan) = template.lenient_plan(&inputs, made_up)
            && seen.insert(outcome(&plan))
        {
            variants
                .push(Variant { plan: Box::new(plan), setting: Some(format!("{name}={value}")) });
        }
        if variants.len() == MAX_VARIANTS {
            break;
        }
    }
    Ok(variants)
}
