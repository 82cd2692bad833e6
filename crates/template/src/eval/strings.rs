//! The functions that build text, keeping track of where each part was written.

use std::ops::Range;

use indexmap::IndexMap;
use ros_model::Text;

use super::functions::{Arguments, Fault, Outcome, integer, text};
use super::split_attribute;
use crate::scope;
use crate::value::Val;

/// What tracing one piece of text takes.
const PIECE_BYTES: usize = 64;

/// Cuts the text of an `Fn::Sub` into parts, each with its name if it is a variable. The `!` of
/// `${!x}` is in none of them.
pub(crate) fn sub_parts(text: &str) -> Vec<(Range<usize>, Option<&str>)> {
    let mut parts = Vec::new();
    let mut from = 0;
    while let Some(open) = text[from..].find("${").map(|at| from + at) {
        if text[open + 2..].starts_with('!') {
            parts.push((from..open + 2, None));
            from = open + 3;
            continue;
        }
        let Some(close) = text[open..].find('}').map(|at| open + at) else { break };
        parts.push((from..open, None));
        parts.push((open..close + 1, Some(text[open + 2..close].trim())));
        from = close + 1;
    }
    parts.push((from..text.len(), None));
    parts
}

fn traced(value: &Val) -> Outcome<&Text> {
    match value {
        Val::Text(text) => Ok(text),
        _ => Err(Fault::Usage),
    }
}

impl Arguments<'_> {
    fn pasted(&self, value: &Val) -> Outcome<Text> {
        self.evaluator.spend(value.weight() + PIECE_BYTES, self.at)?;
        Ok(value.to_text(self.at))
    }

    pub(super) fn sub(&self, host: &Val, variables: &Val) -> Outcome {
        let host = traced(host)?;
        let variables = match variables {
            Val::Map(map) => Some(map),
            Val::Null => None,
            _ => return Err(Fault::Usage),
        };
        let evaluator = self.evaluator;
        let mut out = Text::default();
        for (range, variable) in sub_parts(host.as_str()) {
            let Some(name) = variable else {
                out.push_part(host, range);
                continue;
            };
            let known = scope::meaning(&evaluator.scope.template, name).is_some();
            let value = match (variables.and_then(|map| map.get(name)), split_attribute(name)) {
                (Some(value), _) => self.pasted(value)?,
                (None, Some((owner, attribute))) if !known => {
                    self.pasted(&evaluator.attribute(owner, attribute, self.at)?)?
                }
                (None, _) => self.pasted(&evaluator.reference(name, self.at)?)?,
            };
            out.push_instead(&value, host, range.start);
        }
        Ok(Val::Text(out))
    }

    pub(super) fn join(&self, separator: &Val, items: &[Val]) -> Outcome {
        traced(separator)?;
        let mut out = Text::default();
        for (index, item) in items.iter().filter(|item| item.is_present()).enumerate() {
            if item.is_container() || matches!(item, Val::Number(number) if number.is_f64()) {
                let kind = if item.is_container() { item.kind() } else { "a fraction" };
                return Err(Fault::Plain(format!(
                    "cannot join item {}, which is {kind}",
                    index + 1
                )));
            }
            if index > 0 {
                out.push(&self.pasted(separator)?);
            }
            out.push(&self.pasted(item)?);
        }
        Ok(Val::Text(out))
    }

    pub(super) fn replace(&self, map: &IndexMap<String, Val>, host: &Val) -> Outcome {
        if host.is_null() {
            return Ok(Val::Null);
        }
        let mut host = traced(host)?.clone();
        for (key, value) in map.iter().filter(|(key, _)| !key.is_empty()) {
            if value.is_container() {
                return Err(Fault::Quoting(format!("cannot put {} for {key}", value.kind())));
            }
            self.evaluator.spend(host.as_str().len(), self.at)?;
            let (mut out, mut from) = (Text::default(), 0);
            for (at, _) in host.as_str().match_indices(key.as_str()) {
                out.push_part(&host, from..at);
                out.push_instead(&self.pasted(value)?, &host, at);
                from = at + key.len();
            }
            out.push_part(&host, from..host.as_str().len());
            host = out;
        }
        Ok(Val::Text(host))
    }

    pub(super) fn split(&self, separator: &Val, whole: &Val) -> Outcome {
        match text(separator)? {
            _ if whole.is_null() => Ok(Val::List(Vec::new())),
            "" => Err(Fault::Usage),
            separator => {
                let pieces = text(whole)?.split(separator);
                self.evaluator.spend(pieces.clone().count() * PIECE_BYTES, self.at)?;
                Ok(Val::List(pieces.map(|piece| Val::text(piece, self.at)).collect()))
            }
        }
    }

    pub(super) fn indent(&self, host: &Val, level: &Val, width: Option<&Val>) -> Outcome {
        let (host, level, width) = (traced(host)?, integer(level)?, width.map_or(Ok(2), integer)?);
        if !(0..=20).contains(&level) || !(0..=4).contains(&width) {
            return Err(Fault::Usage);
        }
        let margin = Val::text(" ".repeat((level * width) as usize), self.at);
        let (mut out, mut from) = (Text::default(), 0);
        for line in host.as_str().split_inclusive('\n') {
            if line != "\n" {
                out.push_instead(&self.pasted(&margin)?, host, from);
            }
            out.push_part(host, from..from + line.len());
            from += line.len();
        }
        Ok(Val::Text(out))
    }
}
