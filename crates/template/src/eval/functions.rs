//! Applies a function, and holds the small ones. All here take arguments already evaluated.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::{Evaluator, jq};
use crate::convert;
use crate::error::{Error, ErrorKind};
use crate::pattern::Pattern;
use crate::value::Val;

/// Why a function has no result.
pub(super) enum Fault {
    /// Its arguments have the wrong shape.
    Usage,
    Plain(String),
    /// A reason that may quote an argument.
    Quoting(String),
    /// Not this function's own failure, and never forgiven.
    Error(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) type Outcome<T = Val> = Result<T, Fault>;

pub(super) struct Arguments<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub value: &'a Val,
    pub at: usize,
}

pub(super) fn text(value: &Val) -> Outcome<&str> {
    value.as_str().ok_or(Fault::Usage)
}

/// A list's items. Null is an empty list.
pub(super) fn list(value: &Val) -> Outcome<&[Val]> {
    match value {
        Val::List(items) => Ok(items),
        Val::Null | Val::Absent => Ok(&[]),
        _ => Err(Fault::Usage),
    }
}

pub(super) fn integer(value: &Val) -> Outcome<i64> {
    match value {
        Val::Bool(flag) => Ok((*flag).into()),
        _ => convert::integer(&value.to_json()).ok_or(Fault::Usage),
    }
}

/// A value that may be given as JSON text. Empty text is null.
pub(super) fn json(value: &Val) -> Outcome<Value> {
    match value.as_str() {
        Some("") => Ok(Value::Null),
        Some(text) => serde_json::from_str(text).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            Fault::Plain(format!("was given text that is not JSON, at {line}:{column} of it"))
        }),
        None => Ok(value.to_json()),
    }
}

impl Arguments<'_> {
    pub(super) fn items(&self) -> &[Val] {
        match self.value {
            Val::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub(super) fn made(&self, value: impl Into<Value>) -> Val {
        Val::from_json(&value.into(), self.at)
    }

    pub(super) fn apply(&self, name: &str) -> Outcome {
        let position = |items: &Val, wanted: &Val| -> Outcome<_> {
            self.evaluator.spend(items.weight(), self.at)?;
            let wanted = wanted.to_json();
            Ok(list(items)?.iter().position(|item| convert::equal(&item.to_json(), &wanted)))
        };
        Ok(match (name.trim_start_matches("Fn::"), self.items()) {
            ("Sub", [text]) => self.sub(text, &Val::Null)?,
            ("Sub", [text, variables]) => self.sub(text, variables)?,
            ("Join", [separator, items]) => self.join(separator, list(items)?)?,
            ("Replace", [Val::Map(map), text]) => self.replace(map, text)?,
            ("Split", [separator, text]) => self.split(separator, text)?,
            ("Indent", [text, level, width @ ..]) => self.indent(text, level, width.first())?,
            ("Str", _) if self.value.is_null() => self.made("None"),
            ("Str", _) if self.value.is_container() => {
                self.made(convert::ascii_json_text(&self.value.to_json()))
            }
            ("Str", _) => Val::Text(self.value.to_text(self.at)),
            ("Base64", _) => self.value.clone(),
            ("Base64Encode" | "Base64Decode", _) if self.value.is_null() => Val::Null,
            ("Base64Encode", [Val::Text(plain)]) => Val::Text(plain.encoded(self.at)),
            ("Base64Decode", _) => {
                let decoded = convert::decode_base64(text(self.value)?);
                self.made(decoded.ok_or(Fault::Plain("was given text that is not Base64".into()))?)
            }
            ("MatchPattern", [pattern, subject]) => {
                let pattern = Pattern::new(text(pattern)?).ok_or(Fault::Usage)?;
                Val::Bool(pattern.matches(subject.to_text(self.at).as_str()))
            }
            ("Equals", [a, b]) => Val::Bool(convert::equal(&a.to_json(), &b.to_json())),
            ("Contains", [items, wanted]) => Val::Bool(position(items, wanted)?.is_some()),
            ("EachMemberIn", [members, items]) => {
                let found = list(members)?.iter().map(|member| position(items, member));
                Val::Bool(found.collect::<Outcome<Vec<_>>>()?.iter().all(Option::is_some))
            }
            ("Index", [wanted, items]) => self.made(position(items, wanted)?),
            ("Any", _) if self.value.is_null() => Val::Null,
            ("Any", items) => Val::Bool(items.iter().any(|it| convert::is_truthy(&it.to_json()))),
            ("Length", _) => self.made(match self.value {
                Val::Text(text) => text.as_str().chars().count(),
                Val::Map(map) => map.len(),
                other => list(other)?.iter().filter(|item| item.is_present()).count(),
            }),
            ("Select", [key, from, rest @ ..]) if rest.len() <= 2 => {
                self.select(key, from, rest)?
            }
            ("SelectMapList", [key, _]) if key.is_null() => Val::Null,
            ("SelectMapList", [key, maps]) => self.select_map_list(text(key)?, list(maps)?)?,
            ("FindInMap", [mapping, first, second]) => {
                self.find_in_map(mapping, [first, second])?
            }
            ("ListMerge", lists) => self.list_merge(lists)?,
            ("MergeMap", maps) => self.merge_maps(maps)?,
            ("MergeMapToList", maps) => self.merge_map_to_list(maps)?,
            ("MemberListToMap", [key, value, members]) => {
                self.member_list_to_map(key, value, members)?
            }
            ("Add" | "Max" | "Min", operands) if operands.iter().any(Val::is_null) => Val::Null,
            ("Add", operands @ [_, _, ..]) => self.add(operands)?,
            ("Calculate", [formula, digits, rest @ ..]) if rest.len() <= 1 => self.calculate(
                text(formula)?,
                integer(digits)?,
                rest.first().map_or(Ok(&[][..]), list)?,
            )?,
            ("Avg", [digits, numbers]) => self.average(integer(digits)?, list(numbers)?)?,
            (name @ ("Max" | "Min"), numbers) => self.extreme(numbers, name == "Max")?,
            ("GetJsonValue", [key, object]) => match json(object)? {
                Value::Null => Val::Null,
                Value::Object(map) => match map.get(key.to_text(self.at).as_str()) {
                    None | Some(Value::Null) => Val::Null,
                    Some(Value::String(text)) => self.made(text.as_str()),
                    Some(other) => self.made(convert::ascii_json_text(other)),
                },
                _ => return Err(Fault::Usage),
            },
            ("Jq", [mode, script, input]) => match (text(mode)?, json(input)?) {
                ("First" | "All", Value::Null) => Val::Null,
                (mode @ ("First" | "All"), input) => {
                    self.evaluator.spend(jq::COST_BYTES, self.at)?;
                    self.made(
                        jq::run(text(script)?, &input, mode == "All").map_err(Fault::Quoting)?,
                    )
                }
                _ => return Err(Fault::Usage),
            },
            ("Cidr", [block, count, bits]) => self
                .made(subnets(text(block)?, integer(count)?, integer(bits)?).ok_or(Fault::Usage)?),
            (name, arguments) => self.outside(name, arguments)?,
        })
    }

    /// The functions whose result comes from the cloud, and so is made up.
    fn outside(&self, name: &str, arguments: &[Val]) -> Outcome {
        let scope = self.evaluator.scope;
        let plausible = scope.plausible(name, "");
        let value = match (name, arguments) {
            ("GetAZs", [region]) => {
                let region = region.as_str().filter(|r| !r.is_empty()).unwrap_or(plausible.region);
                ros_model::Plausible { region, ..plausible }.attribute("ZoneIds")
            }
            ("GetStackOutput", [_, output, ..]) => plausible.attribute(text(output)?),
            ("MarketplaceImage", [_]) => plausible.attribute("ImageId"),
            ("FormatTime", [format, ..]) => {
                let fields = [("%Y", "2025"), ("%y", "25"), ("%m", "01"), ("%d", "01")];
                let fields =
                    fields.into_iter().chain(["%H", "%M", "%S"].map(|field| (field, "00")));
                fields
                    .fold(text(format)?.to_owned(), |time, (field, n)| time.replace(field, n))
                    .into()
            }
            ("ResourceFacade" | "TransformNamespace", _) => {
                let message = format!("Fn::{name} is not simulated");
                return Err(self.evaluator.error(ErrorKind::NotSimulated, self.at, message).into());
            }
            _ => return Err(Fault::Usage),
        };
        self.evaluator.guessed();
        Ok(self.made(value))
    }
}

fn subnets(block: &str, count: i64, bits: i64) -> Option<Vec<String>> {
    let (address, prefix) = block.split_once('/')?;
    let room = 32_u32.checked_sub(prefix.parse().ok()?)?;
    let bits = u32::try_from(bits).ok()?;
    let fits = (1..=256).contains(&count) && count <= 1 << room.checked_sub(bits)?;
    let base = u64::from(address.parse::<Ipv4Addr>().ok()?.to_bits()) >> room << room;
    let subnet =
        |n: u64| format!("{}/{}", Ipv4Addr::from_bits((base + (n << bits)) as u32), 32 - bits);
    fits.then(|| (0..count.unsigned_abs()).map(subnet).collect())
}
