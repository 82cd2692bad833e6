//! How ROS reads a value of one type as another.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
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
            format!("[{}]", items.iter().map(json_text).join(", "))
        }
        Value::Object(map) => {
            let pair = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), json_text(value))
            };
            format!("{{{}}}", map.iter().map(pair).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// As Python writes JSON unless told otherwise: with an escape for all that is not ASCII.
pub(crate) fn ascii_json_text(value: &Value) -> String {
    let mut text = String::new();
    for unit in json_text(value).encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => text.push(byte.into()),
            None => text += &format!("\\u{unit:04x}"),
        }
    }
    text
}

/// Whether Python takes a value to be true.
pub(crate) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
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

/// Equality as in Python: text is never a number, but `2` is `2.0`, and `true` is `1`.
pub(crate) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Bool(flag), Value::Number(number)) | (Value::Number(number), Value::Bool(flag)) => {
            number.as_f64() == Some(u8::from(*flag).into())
        }
        _ => a == b,
    }
}

pub(crate) fn decode_base64(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
