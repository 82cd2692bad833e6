//! Functions of time. The present is one fixed moment, so that a configuration evaluates alike each time.

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Zoned};

use super::call::{Call, Function};
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::Value;

pub(crate) const NOW: &str = "2025-01-01T00:00:00Z";

pub(super) const ALL: &[Function] = &[
    Function("formatdate", 2..=2, format_date),
    Function("plantimestamp", 0..=0, |it| it.text(NOW)),
    Function("timeadd", 2..=2, |it| {
        let span = SignedDuration::try_from_secs_f64(seconds(&it.string(1)?)?).ok();
        let later =
            span.and_then(|span| moment(it, 0).map(|it| it.checked_add(span).ok()).transpose());
        let later = later.ok_or_else(|| wrong("the time lies out of range"))??;
        it.text(later.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string().replace("+00:00", "Z"))
    }),
    Function("timecmp", 2..=2, |it| {
        Ok(Value::Number((moment(it, 0)?.cmp(&moment(it, 1)?) as i8).into()))
    }),
    Function("timestamp", 0..=0, |it| it.text(NOW)),
];

/// A duration as Go writes it, such as `1h30m`.
pub(crate) fn seconds(text: &str) -> Result<f64> {
    let refuse = || wrong("a duration such as \"90s\", \"15m\" or \"1h30m\" is needed");
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0.0);
    let is_digit = |it: char| it.is_ascii_digit() || it == '.';
    while rest != "0" {
        let (number, after) = rest.split_at(rest.find(|it| !is_digit(it)).ok_or_else(refuse)?);
        let (unit, after) = after.split_at(after.find(is_digit).unwrap_or(after.len()));
        let units = [
            ("h", 3600.0),
            ("m", 60.0),
            ("s", 1.0),
            ("ms", 1e-3),
            ("us", 1e-6),
            ("µs", 1e-6),
            ("ns", 1e-9),
        ];
        let (_, size) = units.into_iter().find(|it| it.0 == unit).ok_or_else(refuse)?;
        total += size * number.parse::<f64>().map_err(|_| refuse())?;
        if after.is_empty() {
            break;
        }
        rest = after;
    }
    Ok(if text.starts_with('-') { -total } else { total })
}

fn moment(call: &Call, index: usize) -> Result<Zoned> {
    let text = call.string(index)?;
    let read = || {
        let offset = Pieces::parse(&text).ok()?.to_numeric_offset()?;
        Some(text.parse::<jiff::Timestamp>().ok()?.to_zoned(TimeZone::fixed(offset)))
    };
    read().ok_or_else(|| wrong(format!("a time such as {NOW} is needed")))
}

fn format_date(call: &Call) -> Result<Value> {
    const CODES: &str = "YYYY=%Y YY=%y MMMM=%B MMM=%b MM=%m M=%-m DD=%d D=%-d EEEE=%A EEE=%a hh=%H h=%-H \
        HH=%I H=%-I AA=%p aa=%P mm=%M m=%-M ss=%S s=%-S ZZZZZ=%:z ZZZZ=%z ZZZ=%z Z=%:z";
    let (pattern, moment, mut text) = (call.string(0)?, moment(call, 1)?, String::new());
    let (mut rest, mut is_quoted) = (pattern.as_str(), false);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if rest.starts_with("''") {
            text.push('\'');
            length = 2;
        } else if first == '\'' {
            is_quoted = !is_quoted;
        } else if is_quoted || !first.is_ascii_alphabetic() {
            text.push(first);
        } else {
            length = rest.len() - rest.trim_start_matches(first).len();
            let word = &rest[..length];
            let code =
                CODES.split_whitespace().find_map(|it| it.strip_prefix(word)?.strip_prefix('='));
            let code = code.ok_or_else(|| wrong(format!("{word} stands for no part of a date")))?;
            text += &match (word, moment.offset().is_zero()) {
                ("Z", true) => "Z".into(),
                ("ZZZ", true) => "UTC".into(),
                _ => moment.strftime(code).to_string(),
            };
        }
        rest = &rest[length..];
    }
    call.text(text)
}
