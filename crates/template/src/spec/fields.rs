//! Typed access to evaluated properties. Each fault is noted and a stand-in returned, so that one
//! pass finds them all. No message quotes a value, which may be a secret.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use ros_model::Invalid;
use serde_json::{Map, Value};

use crate::Template;
use crate::convert::{self, pasted};
use crate::error::ErrorKind;
use crate::node::Node;

pub(super) type Key = &'static str;

pub(crate) struct Fields<'a> {
    pub template: &'a Template,
    pub resource: &'a str,
    pub declaration: &'a Node,
    pub values: &'a Map<String, Value>,
    /// Whether a property is wholly made up, so that it is our fault if it has the wrong form.
    pub is_made_up: &'a dyn Fn(Key) -> bool,
    pub invalid: RefCell<Vec<Invalid>>,
}

impl Fields<'_> {
    pub(super) fn refuse(&self, key: Key, why: impl AsRef<str>) {
        self.note(ErrorKind::StackValidationFailed, key, why.as_ref());
    }

    fn mistyped(&self, key: Key, wanted: &str) {
        self.note(ErrorKind::InvalidTemplatePropertyType, key, &format!("must be {wanted}"));
    }

    fn note(&self, kind: ErrorKind, property: Key, why: &str) {
        let entry = self.declaration.get("Properties").and_then(|node| node.entry(property));
        let at = entry.map_or(self.declaration.at, |entry| entry.at);
        let error = self.template.error(kind, at, format!("{property} of {} {why}", self.resource));
        self.invalid.borrow_mut().push(Invalid { property, error });
    }

    pub(super) fn get(&self, key: Key) -> Option<&Value> {
        self.values.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn require(&self, keys: &[Key]) {
        for key in keys.iter().filter(|key| self.get(key).is_none()) {
            self.refuse(key, "is required");
        }
    }

    /// Empty text counts as none.
    pub(super) fn text(&self, key: Key) -> Option<String> {
        let value = self.get(key)?;
        if value.is_array() || value.is_object() {
            self.mistyped(
                key,
                if value.is_array() { "text, not a list" } else { "text, not a map" },
            );
            return None;
        }
        Some(pasted(value)).filter(|text| !text.is_empty())
    }

    pub(super) fn short_text(&self, key: Key, limit: usize) -> Option<String> {
        let text = self.text(key)?;
        if text.chars().count() > limit {
            self.refuse(key, format!("is over the limit of {limit} characters"));
        }
        Some(text)
    }

    /// A name is taken whole, since a pattern such as `web-[1,3]` holds a comma.
    pub(super) fn name(&self, key: Key) -> Option<String> {
        if self.get(key)?.is_string() { self.text(key) } else { self.id(key) }
    }

    /// Another resource's id. It may be a placeholder of the wrong shape, so a list gives its first.
    pub(super) fn id(&self, key: Key) -> Option<String> {
        self.ids(key).into_iter().next()
    }

    pub(super) fn ids(&self, key: Key) -> Vec<String> {
        fn collect(value: &Value, ids: &mut Vec<String>) {
            match value {
                Value::Array(items) => items.iter().for_each(|item| collect(item, ids)),
                Value::Object(record) => ids.extend(record.get("InstanceId").map(pasted)),
                Value::String(text) => match serde_json::from_str(text) {
                    Ok(list @ Value::Array(_)) => collect(&list, ids),
                    _ => ids.extend(text.split(',').map(|id| id.trim().to_owned())),
                },
                other => ids.push(pasted(other)),
            }
        }
        let mut ids = Vec::new();
        self.get(key).into_iter().for_each(|value| collect(value, &mut ids));
        ids.retain(|id| !id.is_empty());
        ids
    }

    pub(super) fn integer(&self, key: Key, range: RangeInclusive<i64>) -> Option<i64> {
        let Some(number) = convert::integer(self.get(key)?) else {
            if !(self.is_made_up)(key) {
                self.mistyped(key, "a whole number");
            }
            return None;
        };
        if !range.contains(&number) {
            let (min, max) = range.into_inner();
            let unbounded = max >= u32::MAX.into();
            let bounds =
                if unbounded { format!("at least {min}") } else { format!("from {min} to {max}") };
            self.refuse(key, format!("must be {bounds}"));
            return None;
        }
        Some(number)
    }

    pub(super) fn count(&self, key: Key, min: u32, max: u32) -> Option<u32> {
        self.integer(key, min.into()..=max.into())?.try_into().ok()
    }

    pub(super) fn flag(&self, key: Key) -> bool {
        let flag = self.get(key).map_or(Some(false), convert::boolean);
        flag.unwrap_or_else(|| {
            self.mistyped(key, "true or false");
            false
        })
    }

    /// The first option is the default, and stands in for a value that we made up.
    pub(super) fn choice<T: Copy>(&self, key: Key, options: &[(&str, T)]) -> T {
        let Some(text) = self.text(key) else { return options[0].1 };
        let chosen = options.iter().find(|(name, _)| *name == text).unwrap_or_else(|| {
            let names: Vec<_> = options.iter().map(|(name, _)| *name).collect();
            if !(self.is_made_up)(key) {
                self.refuse(key, format!("must be one of {}", names.join(", ")));
            }
            &options[0]
        });
        chosen.1
    }

    pub(super) fn map(&self, key: Key) -> Map<String, Value> {
        let parsed = self.get(key).and_then(|value| serde_json::from_str(value.as_str()?).ok());
        match parsed.as_ref().or(self.get(key)) {
            Some(Value::Object(map)) => return map.clone(),
            Some(_) => self.mistyped(key, "a map"),
            None => {}
        }
        Map::new()
    }
}
