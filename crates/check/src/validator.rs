//! The calls that we evaluate and that Alibaba's validator, in its package iac-code, does not take.
//! tests/clients/test_validator.py holds this to that package.

use ros_template::Template;
use ros_template::inspect::{Functions, Kind, Node, split_attribute, sub_variables, type_of};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    ConditionRoot,
    /// Further inside a condition, or in a rule.
    Condition,
    Count,
    Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Null,
    Flag,
    Number,
    Text,
    List,
    Map,
}

/// What the validator does with a call, and how to write it instead.
type Complaint = (String, &'static str);

const LOGIC: [&str; 4] = ["Fn::Equals", "Fn::And", "Fn::Or", "Fn::Not"];
/// These are worked out only once the stack is being created.
const LATE: [&str; 6] = [
    "Fn::Sub",
    "Fn::GetAtt",
    "Fn::Base64",
    "Fn::GetStackOutput",
    "Fn::MarketplaceImage",
    "Fn::ResourceFacade",
];

pub(crate) fn complaint(
    template: &Template,
    function: &str,
    argument: &Node,
    place: Place,
) -> Option<Complaint> {
    misplaced(function, place)
        .or_else(|| misshapen(template, function, argument))
        .or_else(|| misnamed(template, function, argument))
}

fn misplaced(function: &str, place: Place) -> Option<Complaint> {
    let is_logic = LOGIC.contains(&function);
    let (place, help) = match place {
        Place::Value | Place::Count if is_logic => {
            ("outside Conditions and Rules", "define a condition, and use its name")
        }
        Place::ConditionRoot if !is_logic && !["Ref", "Fn::FindInMap"].contains(&function) => {
            ("as a whole condition", "compare its result with Fn::Equals")
        }
        Place::Condition | Place::Count if LATE.contains(&function) => (
            "in a condition, a rule or a Count",
            "use only Ref and such functions as Fn::Join here",
        ),
        _ => return None,
    };
    Some((format!("refuses {function} {place}"), help))
}

fn misshapen(template: &Template, function: &str, argument: &Node) -> Option<Complaint> {
    let is = |node: &Node, wanted| shape(template, node) == Some(wanted);
    let is_not = |node: &Node, wanted: &[Shape]| {
        shape(template, node).is_some_and(|shape| !wanted.contains(&shape))
    };
    let (what, help) = match (function.trim_start_matches("Fn::"), argument.as_list()) {
        ("Not", Some([operand])) if operand.call().is_some() && is(operand, Shape::Flag) => {
            let what = "takes Fn::Not of a function in a list to be always false";
            return Some((what.into(), "write the function with no list around it"));
        }
        ("And" | "Or", Some([_])) => ("of one condition", "write that condition alone"),
        ("And" | "Or", None) => ("with no list", "give it a list of two conditions or more"),
        ("Sub", Some([_])) => ("of a list of one", "give it the text alone"),
        ("Sub", Some([_, variables])) if variables.as_map().is_none() => {
            ("whose second item is no map", "give it the text alone")
        }
        ("Sub", Some([text, _])) if text.call().is_some_and(|(name, _)| name != "Ref") => {
            ("of what another function makes", "write the text out")
        }
        ("Sub", None) if argument.call().is_some() => {
            ("of what another function makes", "write the text out")
        }
        ("GetJsonValue", Some([key, _])) if is_not(key, &[Shape::Text]) => {
            ("with a key that is not text", "put the key in quotes")
        }
        ("Select", Some([key, from, ..]))
            if is(from, Shape::Map) && is_not(key, &[Shape::Text, Shape::Null]) =>
        {
            ("of a map with a key that is not text", "put the key in quotes")
        }
        ("Select", Some([_, _, _, why])) if is_not(why, &[Shape::Text, Shape::Null]) => {
            ("with a message that is not text", "put the message in quotes")
        }
        ("Add" | "Max" | "Min", Some(items)) if items.iter().any(|it| is(it, Shape::Text)) => {
            ("of text", "give it numbers, and parameters of the type Number")
        }
        ("Any" | "Max" | "Min", None) if is_not(argument, &[Shape::List, Shape::Null]) => {
            ("with no list", "give it a list")
        }
        ("MergeMap", Some(maps))
            if maps.len() != 2 || maps.iter().any(|it| is(it, Shape::Null)) =>
        {
            ("of anything but two maps", "merge two at a time")
        }
        ("MergeMap", None) if is_not(argument, &[Shape::List]) => {
            ("with no list", "give it two maps")
        }
        ("Contains", Some([list, _])) if is(list, Shape::Null) => ("of null", "give it a list"),
        ("EachMemberIn", Some(lists)) if lists.iter().any(|it| is_not(it, &[Shape::List])) => {
            ("of anything but two lists", "give it two lists")
        }
        ("Base64Encode", Some(_)) => ("of a list", "give it the text alone"),
        ("Base64Decode", None) if argument.as_str().is_some_and(is_not_one_word) => {
            ("of text that is empty or has white space in it", "write the Base64 on one line")
        }
        _ => return None,
    };
    Some((format!("refuses {function} {what}"), help))
}

fn is_not_one_word(text: &str) -> bool {
    text.is_empty() || text.strip_suffix('\n').unwrap_or(text).contains(char::is_whitespace)
}

fn misnamed(template: &Template, function: &str, argument: &Node) -> Option<Complaint> {
    let first = argument.items().first()?.as_str()?;
    if function != "Fn::Sub" {
        let name = split_attribute(first).map_or(first, |(name, _)| name);
        let (resource, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        let count = template.declared("Resources", resource)?.get("Count")?.to_json().as_u64()?;
        let is_beyond =
            ["Ref", "Fn::GetAtt"].contains(&function) && index.parse::<u64>().ok()? >= count;
        let what = format!("refuses {name}, since {resource} has Count {count}");
        return is_beyond.then_some((what, "the copies are numbered from 0"));
    }
    let is_given = |name| argument.items().get(1).is_some_and(|map| map.entry(name).is_some());
    sub_variables(first).filter(|name| !is_given(name)).find_map(|name| {
        let resource = split_attribute(name).map_or(name, |(resource, _)| resource);
        let kind = match template.declared("Resources", resource) {
            Some(declaration) => declaration.get("Count").map(|_| "a resource with Count")?,
            None => template.declared("Locals", resource).map(|_| "a local")?,
        };
        let what = format!("refuses ${{{name}}} in Fn::Sub, since {resource} is {kind}");
        Some((what, "pass it in the map that is Fn::Sub's second item"))
    })
}

/// The shape of a value, where that shows without evaluating it.
fn shape(template: &Template, node: &Node) -> Option<Shape> {
    let Some((function, argument)) = node.call() else {
        return Some(match node.kind {
            Kind::Null => Shape::Null,
            Kind::Bool(_) => Shape::Flag,
            Kind::Number(_) => Shape::Number,
            Kind::Text(_) => Shape::Text,
            Kind::List(_) => Shape::List,
            Kind::Map(_) => Shape::Map,
        });
    };
    Some(match function.trim_start_matches("Fn::") {
        "Ref" => match type_of(template.declared("Parameters", argument.as_str()?)?) {
            "String" => Shape::Text,
            "Number" => Shape::Number,
            "Boolean" => Shape::Flag,
            _ => return None,
        },
        "Sub" | "Join" | "Str" => Shape::Text,
        "Length" | "Calculate" | "Avg" => Shape::Number,
        "Equals" | "And" | "Or" | "Not" | "Contains" | "EachMemberIn" | "MatchPattern" => {
            Shape::Flag
        }
        _ => return None,
    })
}
