//! Each script of a template, with all that decides whether and how it can be guarded.

use std::cell::RefCell;
use std::collections::BTreeSet;

use ros_model::{Blueprint, Document, Error, Inputs, Spec};
use ros_template::inspect::{Functions, Node};
use ros_template::{Plan, Template};

use crate::facts;
pub use crate::facts::{Awaited, CommandFacts, ScriptFacts, Shell, SignalCommand};
use crate::shell::Cache;
use crate::stack::{Nesting, Stack};
use crate::{Options, on_a_large_stack, variants};

/// How many arms of Fn::If are each given a plan of their own.
const MAX_FORCED_PLANS: usize = 64;

/// Every script under every arm of Fn::If, in an order that an edit of their texts does not change.
///
/// # Errors
/// If the parameters are refused, so that there is no stack to look at.
pub fn survey(template: &dyn Document, options: &Options) -> Result<Vec<ScriptFacts>, Error> {
    Surveyor::lend(|it| it.survey(template, options))
}

/// Surveys many edits of one template, and follows a script only once for as long as it is unchanged.
pub struct Surveyor(RefCell<Cache>);

impl Surveyor {
    pub fn lend<T: Send>(work: impl Fn(&Self) -> T + Sync) -> T {
        on_a_large_stack(|| work(&Self(RefCell::default())))
    }

    /// # Errors
    /// As for [`survey`].
    pub fn survey(
        &self,
        template: &dyn Document,
        options: &Options,
    ) -> Result<Vec<ScriptFacts>, Error> {
        let inputs = Inputs { invent: true, ..options.inputs.clone() };
        survey_level(template, &Options { inputs, ..*options }, 0, &self.0)
    }
}

fn survey_level(
    template: &dyn Document,
    options: &Options,
    level: usize,
    cache: &RefCell<Cache>,
) -> Result<Vec<ScriptFacts>, Error> {
    let variants = variants::plans(template, options, &BTreeSet::new())?;
    let mut plans = Vec::from_iter(variants.into_iter().map(|it| (it.plan, false)));
    for (template, forced) in Template::of(template)
        .filter(|_| options.vary)
        .iter()
        .flat_map(|&it| arms(it).into_iter().map(move |arm| (it, arm)))
    {
        let takes_it = |(plan, _): &(Box<dyn Blueprint>, bool)| {
            let holding = Plan::of(&**plan).map(Plan::true_conditions).unwrap_or_default();
            forced.iter().all(|(name, value)| holding.contains(name) == *value)
        };
        if plans.len() < MAX_FORCED_PLANS
            && !plans.iter().any(takes_it)
            && let Ok(plan) = template.forced_plan(&options.inputs, &forced)
        {
            plans.push((Box::new(plan), true));
        }
    }
    let nesting = Nesting { level, ..Nesting::default() };
    let (mut all, mut nested_seen) = (Vec::new(), BTreeSet::new());
    for (plan, is_forced) in &plans {
        let stack = Stack::new(&**plan, options.preinstalled, &nesting, &mut cache.borrow_mut());
        all.extend(stack.scripts.iter().map(|it| facts::of(&stack, it, *is_forced)));
        for (index, spec) in stack.all_specs() {
            if let Spec::Stack(nested) = spec
                && std::ptr::eq(nested.template.source(), template.source())
                && let Some(body) = Template::of(&*nested.template)
                && nested_seen.insert(stack.name(index).to_owned())
            {
                let inputs =
                    Inputs { parameters: nested.parameters.clone(), ..options.inputs.clone() };
                let inner = ros_dialects::unpack(body)?;
                let look = |inputs| {
                    survey_level(&*inner, &Options { inputs, ..*options }, level + 1, cache)
                };
                // What the parent passes may be a placeholder, which the child is free to refuse.
                let bare = Inputs { parameters: Default::default(), ..inputs.clone() };
                for mut script in look(inputs).or_else(|_| look(bare))? {
                    let names = script
                        .starters
                        .iter_mut()
                        .chain(&mut script.hosts)
                        .chain([&mut script.resource]);
                    names.for_each(|name| name.insert_str(0, &format!("{}/", stack.name(index))));
                    all.push(script);
                }
            }
        }
        let images = stack.into_images(&mut cache.borrow_mut());
        all.extend(images.scripts.iter().map(|it| facts::of(&images, it, *is_forced)));
    }
    Ok(all)
}

/// The conditions under which each script, and each arm of an Fn::If in it, is used.
fn arms(template: &Template) -> Vec<Vec<(&str, bool)>> {
    fn collect<'a>(node: &'a Node, path: &[(&'a str, bool)], all: &mut Vec<Vec<(&'a str, bool)>>) {
        if let Some(("Fn::If", arguments)) = node.call()
            && let [condition, yes, no] = arguments.items()
            && let Some(name) = condition.as_str()
        {
            for (arm, value) in [(yes, true), (no, false)] {
                let path = [path, &[(name, value)]].concat();
                collect(arm, &path, all);
                all.push(path);
            }
        } else {
            node.children().for_each(|it| collect(it, path, all));
        }
    }
    let mut all = Vec::new();
    for (_, entry) in template.section("Resources") {
        let properties = entry.value.get("Properties");
        let keys = ["UserData", "CommandContent", "CommandId", "TemplateBody"];
        let Some(text) = keys.iter().find_map(|key| properties?.get(key)) else { continue };
        let own = entry.value.get("Condition").and_then(Node::as_str).map(|name| (name, true));
        let path = Vec::from_iter(own);
        if text.get("Resources").is_none() {
            collect(text, &path, &mut all);
        }
        all.push(path);
    }
    all
}
