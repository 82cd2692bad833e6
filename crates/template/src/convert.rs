//! How ROS reads a value of one type as another.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Number, Value};

/// A value as text. ROS is written in Python, hence `True`, and the spaces in JSON.
pub(crate) fn pasted(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::String(text) => text.clone(),
        other => json_text(other),
    }
}

pub(crate) fn json_text(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(json_text).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let pair = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), json_text(value))
            };
            format!("{{{}}}", map.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

pub(crate) fn boolean(value: &Value) -> Option<bool> {
    match pasted(value).trim().to_lowercase().as_str() {
        "1" | "t" | "true" | "on" | "y" | "yes" => Some(true),
        "0" | "f" | "false" | "off" | "n" | "no" => Some(false),
        _ => None,
    }
}

/// A number, or text that spells one.
pub(crate) fn number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) => match text.trim().parse::<i64>() {
            Ok(integer) => Some(integer.into()),
            Err(_) => Number::from_f64(text.trim().parse().ok()?),
        },
        _ => None,
    }
}

/// A whole number, however it is written: `2`, `"2"` or `2.0`.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    let number = number(value)?;
    let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15);
    number.as_i64().or(whole.map(|float| float as i64))
}

/// Equality without coercion, except that `2` is `2.0`.
pub(crate) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => a == b,
    }
}

pub(crate) fn decode_base64(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
