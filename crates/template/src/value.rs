//! What evaluation works on: JSON whose text is traced to the source.

use indexmap::IndexMap;
use ros_model::Text;
use serde_json::{Number, Value};

use crate::convert::pasted;

#[derive(Debug, Clone)]
pub(crate) enum Val {
    /// `ALIYUN::NoValue`: null, except that a property or a list leaves it out.
    Absent,
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(Vec<Val>),
    Map(IndexMap<String, Val>),
}

impl Val {
    pub(crate) fn from_json(value: &Value, at: usize) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(number.clone()),
            Value::String(text) => Self::text(text, at),
            Value::Array(items) => {
                Self::List(items.iter().map(|v| Self::from_json(v, at)).collect())
            }
            Value::Object(map) => Self::Map(
                map.iter().map(|(key, v)| (key.clone(), Self::from_json(v, at))).collect(),
            ),
        }
    }

    pub(crate) fn text(text: impl Into<String>, at: usize) -> Self {
        Self::Text(Text::computed(text, at))
    }

    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Absent | Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Number(number) => Value::Number(number.clone()),
            Self::Text(text) => text.as_str().into(),
            Self::List(items) => {
                items.iter().filter(|v| v.is_present()).map(Self::to_json).collect()
            }
            Self::Map(map) => {
                let present = map.iter().filter(|(_, value)| value.is_present());
                present.map(|(key, value)| (key.clone(), value.to_json())).collect()
            }
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    pub(crate) fn is_container(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_))
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text.as_str()),
            _ => None,
        }
    }

    /// The value as it reads when pasted into text.
    pub(crate) fn to_text(&self, at: usize) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            other => Text::computed(pasted(&other.to_json()), at),
        }
    }

    /// Roughly, the bytes that the value takes.
    pub(crate) fn weight(&self) -> usize {
        16 + match self {
            Self::Text(text) => text.as_str().len(),
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(map) => map.iter().map(|(key, value)| key.len() + value.weight()).sum(),
            _ => 0,
        }
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Absent | Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}
