//! Gives every parameter a value: the one given, the default, or one made up.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ros_model::spelling::suggestion;
use ros_model::{Binding, Inputs, Origin, Source};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::invent::Inventor;
use crate::node::{self, Functions, Node};
use crate::{Parameter, Template};

/// Reads a file of parameter values, in YAML or JSON: a map, or the API's list of `ParameterKey`
/// and `ParameterValue`, either of them perhaps under `Parameters`.
pub fn parse_parameters(bytes: &[u8]) -> Result<BTreeMap<String, Value>> {
    let source = Source::decode(bytes)?;
    let root = node::parse(&source)?;
    let is_container = |node: &&Node| node.as_map().is_some() || node.as_list().is_some();
    let values = root.get("Parameters").filter(is_container).unwrap_or(&root);
    if let Some(map) = values.as_map() {
        return Ok(map
            .iter()
            .map(|(name, e)| (name.clone(), as_typed(&source, &e.value)))
            .collect());
    }
    let pair = |item: &Node| {
        let name = item.get("ParameterKey")?.as_str()?;
        Some((name.to_owned(), as_typed(&source, &item.entry("ParameterValue")?.value)))
    };
    let message = "expected a map of names to values, or a list of ParameterKey and ParameterValue";
    let refuse = |item: &Node| source.error(ErrorKind::InvalidSchema, item.at, message);
    values.items().iter().map(|item| pair(item).ok_or_else(|| refuse(item))).collect()
}

/// A scalar as it was typed where YAML would change it, so that `1.10`, `0123` and `no` reach a
/// String parameter whole. The declared type converts it later.
pub fn as_typed(source: &Source, node: &Node) -> Value {
    let value = node.to_json();
    let canonical = value.to_string();
    let mut words =
        source.text()[node.at..].split(|c: char| c.is_whitespace() || ",]}".contains(c));
    match words.next().filter(|word| !word.starts_with('*')) {
        Some(word) if (value.is_number() || value.is_boolean()) && word != canonical => word.into(),
        _ => value,
    }
}

pub(crate) fn bind(template: &Template, inputs: &Inputs) -> Result<Vec<Binding>> {
    let declared = template.parameters();
    let unknown = |name: &&String| template.declared("Parameters", name).is_none();
    if let Some(name) = inputs.parameters.keys().find(unknown) {
        let hint = suggestion(name, declared.iter().map(|parameter| parameter.name.as_str()));
        let message = format!("the template has no parameter {name}{hint}");
        return Err(Error::new(ErrorKind::UnknownUserParameter, message));
    }
    let tested = referred_to(template, "Conditions");
    let bind = |(index, parameter): (usize, &Parameter)| {
        let name = &parameter.name;
        let refuse = |kind, message: String| template.error(kind, parameter.at, message);
        let accept = |value, what: &str| {
            let kind = ErrorKind::StackValidationFailed;
            parameter.accept(value).map_err(|why| refuse(kind, format!("{what} {name} {why}")))
        };
        let invent = || {
            let inventor = Inventor::new(declared, index, inputs.seed, inputs.region());
            Some((inputs.invent.then(|| inventor.invent())??, Origin::Invented))
        };
        let preset = template.shipped().presets.get(name).and_then(|value| match value {
            Value::Array(offered) if !is_a_list(parameter) => offered.first(),
            _ => Some(value),
        });
        let what = if preset.is_some() { "the preset of" } else { "the Default of" };
        let (value, origin) =
            match (inputs.parameters.get(name), preset.or(parameter.default.as_ref())) {
                (Some(value), _) => (accept(value, "the parameter")?, Origin::Given),
                (None, Some(Value::Null)) if is_filled_in(parameter, &tested) => {
                    invent().unwrap_or((Value::Null, Origin::Default))
                }
                (None, Some(value)) => (accept(value, what)?, Origin::Default),
                (None, None) => invent().ok_or_else(|| {
                    let why =
                        if inputs.invent { ", and none that fits could be made up" } else { "" };
                    let message = format!("the parameter {name} has no value{why}");
                    refuse(ErrorKind::UserParameterMissing, message)
                })?,
            };
        Ok(Binding { name: name.clone(), value, no_echo: parameter.no_echo, origin })
    };
    declared.iter().enumerate().map(bind).collect()
}

fn is_a_list(parameter: &Parameter) -> bool {
    matches!(parameter.r#type.as_str(), "Json" | "CommaDelimitedList")
}

/// Whether a user of the console would fill in this optional parameter. One that a condition tests
/// stays null, since its absence then means something.
fn is_filled_in(parameter: &Parameter, tested: &BTreeSet<&str>) -> bool {
    let offered = parameter.node.get("AssociationProperty").is_some() || parameter.no_echo;
    node::flag(&parameter.node, "Required")
        || (offered && !tested.contains(parameter.name.as_str()))
}

/// The names that a section refers to with `Ref`.
pub(crate) fn referred_to<'a>(template: &'a Template, section: &str) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for (_, entry) in template.section(section) {
        entry.value.walk(&mut |node| names.extend(node.get("Ref").and_then(Node::as_str)));
    }
    names
}

/// Other values that a parameter accepts and that could change what `section` comes to: those it
/// lists, its bounds, and those written in a function beside it.
pub(crate) fn alternatives(
    template: &Template,
    parameter: &Parameter,
    section: &str,
) -> Vec<Value> {
    let mut values = parameter.allowed_values();
    if parameter.r#type == "Boolean" {
        values.extend([true, false].map(Value::from));
    }
    let is_it = |node: &Node| node.get("Ref").and_then(Node::as_str) == Some(&parameter.name);
    for (_, entry) in template.section(section) {
        entry.value.walk(&mut |node| {
            let operands = node.as_list().filter(|items| items.iter().any(is_it));
            let others = operands.into_iter().flatten().flat_map(Node::items);
            values.extend(others.filter(|other| other.call().is_none()).map(Node::to_json));
        });
    }
    let bounds = ["MinValue", "MaxValue"].into_iter().filter_map(|key| parameter.node.get(key));
    values.extend(bounds.map(Node::to_json));
    values.iter().filter_map(|value| parameter.accept(value).ok()).collect()
}

/// Draws again the values that we were free to choose and that Rules look at. Returns whether
/// there is any.
pub(crate) fn redraw(
    template: &Template,
    inputs: &Inputs,
    bindings: &mut [Binding],
    rng: &mut Rng,
) -> bool {
    let mut ruled = referred_to(template, "Rules");
    ruled.extend(referred_to(template, "Conditions"));
    let mut any = false;
    for (index, binding) in bindings.iter_mut().enumerate() {
        let unset = binding.origin == Origin::Default && binding.value.is_null();
        if (unset || binding.origin == Origin::Invented) && ruled.contains(binding.name.as_str()) {
            let all = template.parameters();
            let mut values = alternatives(template, &all[index], "Rules");
            values.extend(Inventor::new(all, index, rng.u64(..), inputs.region()).invent());
            if let Some(value) = rng.choice(values) {
                (binding.value, binding.origin, any) = (value, Origin::Invented, true);
            }
        }
    }
    any
}
