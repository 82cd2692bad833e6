//! The functions on lists and maps.

use indexmap::IndexMap;

use super::functions::{Arguments, Fault, Outcome, integer, json, list, text};
use crate::convert::pasted;
use crate::value::Val;

fn map(value: &Val) -> Outcome<&IndexMap<String, Val>> {
    match value {
        Val::Map(map) => Ok(map),
        _ => Err(Fault::Usage),
    }
}

impl Arguments<'_> {
    /// `rest` is the default, then a message that makes a miss an error.
    pub(super) fn select(&self, key: &Val, from: &Val, rest: &[Val]) -> Outcome {
        let default = || rest.first().cloned().unwrap_or_else(|| self.made(""));
        let found = match from {
            Val::Null | Val::Absent => return Ok(default()),
            _ if key.is_null() => return Ok(default()),
            Val::Text(_) => match self.made(json(from)?) {
                Val::Text(_) => return Err(Fault::Usage),
                parsed => return self.select(key, &parsed, rest),
            },
            Val::Map(map) => map.get(key.to_text(self.at).as_str()).cloned(),
            Val::List(items) => match key.as_str().filter(|key| key.contains(':')) {
                Some(range) => Some(Val::List(slice(items, range).ok_or(Fault::Usage)?)),
                None => {
                    let index = integer(key)?;
                    let index = if index < 0 { index + items.len() as i64 } else { index };
                    usize::try_from(index).ok().and_then(|index| items.get(index)).cloned()
                }
            },
            _ => return Err(Fault::Usage),
        };
        match (found, rest) {
            (Some(value), _) => Ok(value),
            (None, [_, why]) if !why.is_null() => {
                Err(Fault::Quoting(format!("found nothing: {}", text(why)?)))
            }
            (None, _) => Ok(default()),
        }
    }

    pub(super) fn select_map_list(&self, key: &str, maps: &[Val]) -> Outcome {
        let maps = maps.iter().filter(|item| !item.is_null());
        let found = maps.filter_map(|item| map(item).map(|m| m.get(key).cloned()).transpose());
        found.collect::<Outcome<_>>().map(Val::List)
    }

    pub(super) fn find_in_map(&self, mapping: &Val, keys: [&Val; 2]) -> Outcome {
        let name = text(mapping)?;
        let mut node = (self.evaluator.scope.template.declared("Mappings", name))
            .ok_or_else(|| Fault::Quoting(format!("names {name}, which is not in Mappings")))?;
        for key in keys.map(Val::to_json) {
            // Keys are kept as written, so a boolean may be `true` or `True` there.
            let entry = node.entry(&pasted(&key)).or_else(|| node.entry(&key.to_string()));
            node = &entry.ok_or_else(|| Fault::Quoting(format!("finds no {key} in {name}")))?.value;
        }
        Ok(Val::from_json(&node.to_json(), node.at))
    }

    pub(super) fn list_merge(&self, lists: &[Val]) -> Outcome {
        Ok(Val::List(lists.iter().map(list).collect::<Outcome<Vec<_>>>()?.concat()))
    }

    pub(super) fn merge_maps(&self, maps: &[Val]) -> Outcome {
        let mut merged = IndexMap::new();
        for item in maps.iter().filter(|item| !item.is_null()) {
            merge(&mut merged, map(item)?);
        }
        Ok(Val::Map(merged))
    }

    pub(super) fn merge_map_to_list(&self, maps: &[Val]) -> Outcome {
        let mut columns = Vec::new();
        for item in maps {
            for (key, values) in map(item)? {
                columns.push((key, list(values)?));
            }
        }
        let mut rows = Vec::new();
        for row in 0..columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0) {
            let cells = columns.iter().filter_map(|&(key, values)| {
                Some((key.clone(), values.get(row).or(values.last())?.clone()))
            });
            let row = Val::Map(cells.collect());
            self.evaluator.spend(row.weight(), self.at)?;
            rows.push(row);
        }
        Ok(if rows.is_empty() { Val::Null } else { Val::List(rows) })
    }

    /// Pairs `.member.0.Name=a` with `.member.0.Value=b`, as the function of that name in Heat does.
    pub(super) fn member_list_to_map(&self, key: &Val, value: &Val, members: &Val) -> Outcome {
        let pairs = list(members)?.iter().map(|m| text(m)?.split_once('=').ok_or(Fault::Usage));
        let fields: IndexMap<_, _> = pairs.collect::<Outcome<_>>()?;
        let (key, value) = (text(key)?, text(value)?);
        let entries = fields.iter().filter_map(|(path, name)| {
            let found = fields.get(format!("{}{value}", path.strip_suffix(key)?).as_str())?;
            Some((name.to_string(), self.made(*found)))
        });
        Ok(Val::Map(entries.collect()))
    }

    pub(super) fn add(&self, operands: &[Val]) -> Outcome {
        match operands.first() {
            Some(Val::List(_)) => self.list_merge(operands),
            Some(Val::Map(_)) => {
                let maps = operands.iter().map(map).collect::<Outcome<Vec<_>>>()?;
                Ok(Val::Map(maps.into_iter().flat_map(IndexMap::clone).collect()))
            }
            _ => self.sum(operands),
        }
    }
}

fn merge(into: &mut IndexMap<String, Val>, from: &IndexMap<String, Val>) {
    for (key, value) in from {
        match (into.get_mut(key), value) {
            (Some(Val::Map(into)), Val::Map(from)) => merge(into, from),
            _ => _ = into.insert(key.clone(), value.clone()),
        }
    }
}

/// Python's `items[start:stop:step]`.
fn slice(items: &[Val], range: &str) -> Option<Vec<Val>> {
    let bound = |text: &str| match text.trim() {
        "" => Some(None),
        digits => digits.parse::<i32>().ok().map(|n| Some(i64::from(n))),
    };
    let (start, stop, step) = match range.split(':').map(bound).collect::<Option<Vec<_>>>()?[..] {
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != Some(0) => (start, stop, step.unwrap_or(1)),
        _ => return None,
    };
    let length = items.len() as i64;
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i64| (if index < 0 { index + length } else { index }).clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
    let indices =
        (0..).map(|n| start + n * step).take_while(|&at| (stop - at).signum() == step.signum());
    Some(indices.map(|index| items[index as usize].clone()).collect())
}
