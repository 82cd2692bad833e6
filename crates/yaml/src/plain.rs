//! The type of an unquoted scalar, as PyYAML gives it.

use serde_json::Number;

use crate::node::Kind;

/// `None` for text, such as `095`, `1.5e3` and `y`.
pub(crate) fn plain(text: &str, json: bool) -> Option<Kind> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Some(Kind::Bool(true))
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(Kind::Bool(false))
        }
        _ if json => text.parse().ok().map(Kind::Number),
        _ => number(text).map(Kind::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    // A fraction with no whole part takes no sign.
    if !unsigned.starts_with(is_digit) && !text.strip_prefix('.')?.starts_with(is_digit) {
        return None;
    }
    let Some((whole, rest)) = unsigned.split_once('.') else {
        return Number::from_i128(i128::from(sign) * i128::from(integer(unsigned)?));
    };
    let (fraction, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
    let whole = match whole.contains(':') {
        true if exponent.is_empty() => base_sixty(whole)?.to_string(),
        _ => digits(whole, 10)?,
    };
    // An exponent needs its sign.
    if !exponent.is_empty() && !exponent[1..].starts_with(['-', '+']) {
        return None;
    }
    let size: f64 = format!("{whole}.{}{exponent}", digits(fraction, 10)?).parse().ok()?;
    Number::from_f64(f64::from(sign) * size)
}

fn integer(text: &str) -> Option<u64> {
    let (text, radix) = match text.as_bytes() {
        [b'0', b'x', ..] => (&text[2..], 16),
        [b'0', b'b', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ if text.contains(':') => return base_sixty(text),
        _ => (text, 10),
    };
    u64::from_str_radix(&digits(text, radix)?, radix).ok()
}

/// `1:30` is 90.
fn base_sixty(text: &str) -> Option<u64> {
    let mut parts = text.split(':');
    let first: u64 = digits(parts.next()?, 10)?.parse().ok()?;
    parts.try_fold(first, |total, part| {
        let is_plain = part.len() <= 2 && part.chars().all(is_digit);
        total.checked_mul(60)?.checked_add(part.parse().ok().filter(|&it| is_plain && it < 60)?)
    })
}

/// The text without its underscores, if all the rest are digits.
fn digits(text: &str, radix: u32) -> Option<String> {
    let digits = text.replace('_', "");
    digits.chars().all(|c| c.is_digit(radix)).then_some(digits)
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}
