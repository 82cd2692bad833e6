//! What a function gives when an argument was made up and turns out to have the wrong shape.
//!
//! The fault is then ours and not the template's, so the result is made up in turn.

use super::functions::{Arguments, Fault, Outcome};
use serde_json::Value;

use super::Evaluator;
use crate::node::{Node, type_of};
use crate::scope::Scope;
use crate::value::Val;

impl Arguments<'_> {
    /// A better result than `outcome`, if that is a failure or empty.
    pub(super) fn guess(&self, name: &str, outcome: &Outcome) -> Option<Val> {
        let failed = match outcome {
            Err(Fault::Error(_)) => return None,
            Err(_) => true,
            Ok(value) if value.is_null() || value.as_str() == Some("") => false,
            Ok(_) => return None,
        };
        let plausible = self.evaluator.scope.plausible("value", "");
        let named = |name: &str| self.made(plausible.attribute(name));
        Some(match (name.trim_start_matches("Fn::"), self.items()) {
            // An absent value stays absent: templates test for that.
            ("Jq" | "Select" | "GetJsonValue", [.., last]) if !failed && last.is_null() => {
                return None;
            }
            ("Jq", [mode, script, _]) => {
                let value = named(last_field(script.as_str()?));
                if mode.as_str()? == "All" { Val::List(vec![value]) } else { value }
            }
            ("GetJsonValue", [key, _]) => self.made(plausible.scalar(key.as_str()?)),
            ("Select", [_, _, _, ..]) if !failed => return None,
            ("Select", [key, from, ..]) => {
                let key = key.to_text(self.at);
                match from {
                    _ if key.as_str().starts_with(char::is_alphabetic) => named(key.as_str()),
                    _ if key.as_str().contains(':') => Val::List(leaves(from)),
                    Val::List(items) if !items.is_empty() => items.last()?.clone(),
                    other => self.scalar(other),
                }
            }
            _ if !failed => return None,
            // No value of the other argument makes up for such a separator.
            ("Join" | "Split", [Val::List(_) | Val::Map(_), _]) => return None,
            ("Join", [separator, Val::List(items)]) => self
                .join(separator, &items.iter().map(|v| self.scalar(v)).collect::<Vec<_>>())
                .ok()?,
            ("Join", [_, other]) => self.scalar(other),
            ("Replace", [Val::Map(map), host]) => {
                let map =
                    map.iter().map(|(key, value)| (key.clone(), self.scalar(value))).collect();
                self.replace(&map, &self.scalar(host)).ok()?
            }
            ("Split", [_, whole]) => Val::List(leaves(whole)),
            ("ListMerge", lists) => Val::List(lists.iter().flat_map(leaves).collect()),
            ("SelectMapList", [key, _]) => Val::List(vec![named(key.as_str()?)]),
            ("FindInMap", [mapping, first, second]) => {
                let mut node =
                    self.evaluator.scope.template.declared("Mappings", mapping.as_str()?)?;
                for key in [first, second].map(|key| key.to_text(self.at)) {
                    node =
                        &node.entry(key.as_str()).or(node.entries().next().map(|(_, e)| e))?.value;
                }
                self.made(node.to_json())
            }
            ("Base64Decode" | "Base64Encode" | "Indent", [value, ..]) => self.scalar(value),
            ("Calculate" | "Add" | "Avg" | "Max" | "Min" | "Length", _) => self.made(1),
            ("Index", [_, _]) => self.made(0),
            ("Contains" | "EachMemberIn", [_, _]) => Val::Bool(true),
            ("MergeMap", maps) => {
                let maps = maps.iter().filter(|item| matches!(item, Val::Map(_)));
                self.merge_maps(&maps.cloned().collect::<Vec<_>>()).ok()?
            }
            ("MergeMapToList", _) => Val::List(Vec::new()),
            ("Cidr", [_, count, bits]) => {
                let value = Val::List(vec![self.made("10.0.0.0/8"), count.clone(), bits.clone()]);
                Arguments { value: &value, ..*self }.apply(name).ok()?
            }
            _ => return None,
        })
    }

    /// The first plain value in `value`, as text.
    fn scalar(&self, value: &Val) -> Val {
        Val::Text(leaves(value).first().unwrap_or(&Val::Null).to_text(self.at))
    }
}

fn leaves(value: &Val) -> Vec<Val> {
    match value {
        Val::List(items) => items.iter().flat_map(leaves).collect(),
        Val::Map(map) => map.values().take(1).flat_map(leaves).collect(),
        Val::Null | Val::Absent => Vec::new(),
        plain => vec![plain.clone()],
    }
}

/// The last field that a jq script names, which says best what it is after. One that it goes on
/// to index gives a single item.
fn last_field(script: &str) -> &str {
    let fields = script.split('.').skip(1).map(|rest| {
        let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let field = &rest[..rest.len() - after.len()];
        let single = field.strip_suffix("sses").map(|stem| &field[..stem.len() + 2]);
        let single = single.or(field.strip_suffix('s').filter(|_| !field.ends_with("ss")));
        single.filter(|_| after.starts_with('[')).unwrap_or(field)
    });
    fields.filter(|field| !field.is_empty()).last().unwrap_or_default()
}

/// A made-up Ref or attribute of a resource or a data source. An attribute that repeats a
/// property, such as an account's name, has that property's value.
pub(crate) fn placeholder(
    scope: &Scope,
    name: &str,
    declaration: &Node,
    attribute: Option<&str>,
) -> Value {
    let kind = type_of(declaration);
    let plausible = scope.plausible(name, kind);
    let Some(attribute) = attribute else { return plausible.reference() };
    let made_up = plausible.attribute(attribute);
    let long = format!("{}{attribute}", kind.rsplit("::").next().unwrap_or_default());
    let property = declaration.get("Properties").and_then(|p| p.get(attribute).or(p.get(&long)));
    let evaluator = Evaluator::new(scope, None).without_data_sources();
    match property.and_then(|node| evaluator.eval(node).ok()).map(|value| value.to_json()) {
        Some(value) if !value.is_null() && value.is_array() == made_up.is_array() => value,
        _ => made_up,
    }
}
