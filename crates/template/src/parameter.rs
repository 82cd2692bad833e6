//! A declared parameter: its type and its constraints.

use std::sync::OnceLock;

use itertools::Itertools;
use ros_model::Source;
use serde_json::Value;

use crate::convert::{self, pasted};
use crate::error::{ErrorKind, Result};
use crate::node::{self, Entry, Node};
use crate::pattern::Pattern;

const SECRET_TYPE: &str = "ALIYUN::OOS::SecretParameter::Value";
const TYPES: [&str; 7] = [
    "String",
    "Number",
    "Boolean",
    "Json",
    "CommaDelimitedList",
    "ALIYUN::OOS::Parameter::Value",
    SECRET_TYPE,
];

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub r#type: String,
    pub label: String,
    pub description: String,
    pub no_echo: bool,
    /// `Some(Value::Null)` for `Default: null`, which makes the parameter optional.
    pub default: Option<Value>,
    pub(crate) at: usize,
    pub(crate) node: Node,
    pattern: OnceLock<Option<Pattern>>,
}

impl Parameter {
    pub(crate) fn read(source: &Source, name: &str, entry: &Entry) -> Result<Self> {
        let node = &entry.value;
        let r#type = crate::node::type_of(node);
        if !TYPES.contains(&r#type) {
            let message = format!("the parameter {name} needs a Type: {}", TYPES.join(", "));
            let at = node.get("Type").map_or(entry.at, |node| node.at);
            return Err(source.error(ErrorKind::InvalidSchema, at, message));
        }
        Ok(Self {
            name: name.into(),
            r#type: r#type.into(),
            label: node::prose(node, "Label"),
            description: node::prose(node, "Description"),
            no_echo: node::flag(node, "NoEcho") || r#type == SECRET_TYPE,
            default: node.entry("Default").map(|entry| entry.value.to_json()),
            at: entry.at,
            node: node.clone(),
            pattern: OnceLock::new(),
        })
    }

    /// `value` in the declared type, or else what it must be. The reason never quotes the value.
    pub(crate) fn accept(&self, value: &Value) -> Result<Value, String> {
        if value.is_null() && self.default == Some(Value::Null) {
            return Ok(Value::Null);
        }
        let value = self.coerce(value).ok_or_else(|| format!("must be of type {}", self.r#type))?;
        match (self.violation(&value), node::prose(&self.node, "ConstraintDescription")) {
            (None, _) => Ok(value),
            (Some(reason), advice) if advice.is_empty() => Err(reason),
            (Some(reason), advice) => Err(format!("{reason} ({})", advice.trim())),
        }
    }

    fn coerce(&self, value: &Value) -> Option<Value> {
        match (self.r#type.as_str(), value) {
            ("Number", _) => convert::number(value).map(Value::Number),
            ("Boolean", _) => convert::boolean(value).map(Value::Bool),
            ("Json", Value::String(text)) if text.is_empty() => Some(value.clone()),
            ("Json", Value::String(text)) => serde_json::from_str(text).ok(),
            ("Json", _) | ("CommaDelimitedList", Value::Array(_)) => Some(value.clone()),
            ("CommaDelimitedList", _) => Some(match pasted(value).as_str() {
                "" => Value::Array(Vec::new()),
                text => text.split(',').collect(),
            }),
            _ => Some(pasted(value).into()),
        }
    }

    fn violation(&self, value: &Value) -> Option<String> {
        let allowed = self.allowed_values();
        let is_allowed = |value: &Value| {
            allowed
                .iter()
                .any(|other| convert::equal(other, value) || pasted(other) == pasted(value))
        };
        let each_allowed = value.as_array().is_some_and(|items| items.iter().all(is_allowed));
        if !(allowed.is_empty() || is_allowed(value) || each_allowed) {
            let shown = if self.no_echo {
                "its AllowedValues".into()
            } else {
                allowed.iter().map(pasted).join(", ")
            };
            return Some(format!("must be one of {shown}"));
        }
        let (size, measure, min, max) = match value {
            Value::Number(number) => (number.as_f64()?, "be", "MinValue", "MaxValue"),
            Value::Array(items) => {
                (items.len() as f64, "have a length of", "MinLength", "MaxLength")
            }
            Value::String(text) => {
                (text.chars().count() as f64, "have a length of", "MinLength", "MaxLength")
            }
            _ => return None,
        };
        if let Some(min) = self.bound(min).filter(|&min| size < min) {
            return Some(format!("must {measure} at least {min}"));
        }
        if let Some(max) = self.bound(max).filter(|&max| size > max) {
            return Some(format!("must {measure} at most {max}"));
        }
        let (text, pattern) = (value.as_str()?, self.pattern()?);
        (!pattern.matches(text))
            .then(|| format!("must match {}", node::prose(&self.node, "AllowedPattern")))
    }

    pub(crate) fn allowed_values(&self) -> Vec<Value> {
        let listed = self.node.get("AllowedValues").and_then(Node::as_list).unwrap_or_default();
        let typed = |value: Value| match self.r#type.as_str() {
            "Number" | "Boolean" => self.coerce(&value).unwrap_or(value),
            _ => value,
        };
        listed.iter().map(Node::to_json).map(typed).collect()
    }

    pub(crate) fn bound(&self, key: &str) -> Option<f64> {
        convert::number(&self.node.get(key)?.to_json())?.as_f64()
    }

    /// `None` too for a pattern that we cannot read, which ROS perhaps can.
    pub(crate) fn pattern(&self) -> Option<&Pattern> {
        self.pattern
            .get_or_init(|| Pattern::new(self.node.get("AllowedPattern")?.as_str()?))
            .as_ref()
    }
}
