//! `format` and `formatlist`.

use ros_model::Text;

use super::call::{Call, Function, MANY};
use super::encoding::json_text;
use crate::hcl::problem::{Result, lacking, wrong};
use crate::hcl::value::{Shape, Value, check_weight};

pub(super) const ALL: &[Function] = &[
    Function("format", 1..=MANY, |it| format(&*it[0].to_text()?, &it.arguments[1..], it.at)),
    Function("formatlist", 1..=MANY, format_list),
];

/// What stands between a `%` and its letter.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// Counted from 1.
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    /// With what follows it.
    fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let take = |text: &'a str, marks: &str| {
            text.split_at(text.len() - text.trim_start_matches(|it| marks.contains(it)).len())
        };
        let number = |text| {
            let (digits, rest) = take(text, "0123456789");
            (if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) }, rest)
        };
        let (flags, rest) = take(text, "0#+- ");
        let (width, rest) = number(rest);
        let (precision, rest) =
            rest.strip_prefix('.').map(number).map_or((None, rest), |(it, rest)| (Some(it), rest));
        let (argument, rest) = match rest.strip_prefix('[').map(number) {
            Some((nth, rest)) => (Some(nth), rest.strip_prefix(']')?),
            None => (None, rest),
        };
        let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
        Some((Self { flags, width, precision, argument, letter }, &rest[1..]))
    }

    fn write(&self, value: &Value) -> Result<String> {
        check_weight(self.width.max(self.precision.unwrap_or(0).saturating_mul(100)))?;
        let cut = || {
            Result::<_>::Ok(String::from_iter(
                value
                    .to_string()?
                    .chars()
                    .take(self.precision.filter(|&it| it > 0).unwrap_or(usize::MAX)),
            ))
        };
        let digits = |write: fn(u64) -> String| {
            let number = value.to_integer()?;
            Result::<_>::Ok((
                number < 0,
                format!("{:0>1$}", write(number.unsigned_abs()), self.precision.unwrap_or(0)),
            ))
        };
        let (is_negative, text) = match (self.letter, value.shaped()?) {
            ('s', _) | ('v', Value::Text(_) | Value::Number(_)) if !self.flags.contains('#') => {
                return Ok(self.padded("", &cut()?));
            }
            ('q', _) => return Ok(self.padded("", &json_text(&cut()?.into()))),
            ('v', _) => return Ok(self.padded("", &json_text(&value.to_json()?))),
            ('t', _) => return Ok(value.to_bool()?.to_string()),
            ('d', _) => digits(|it| it.to_string())?,
            ('x', _) => digits(|it| format!("{it:x}"))?,
            ('X', _) => digits(|it| format!("{it:X}"))?,
            ('o', _) => digits(|it| format!("{it:o}"))?,
            ('b', _) => digits(|it| format!("{it:b}"))?,
            ('f', _) => (
                value.to_number()? < 0.0,
                format!("{:.1$}", value.to_number()?.abs(), self.precision.unwrap_or(6)),
            ),
            ('e' | 'E' | 'g' | 'G' | 's', _) => {
                return Err(lacking(format!("format's %{} is not simulated", self.letter)));
            }
            (letter, _) => {
                return Err(wrong(format!("%{letter} is no verb; write %% for a percent sign")));
            }
        };
        let plus = ["+", " "].into_iter().find(|it| self.flags.contains(it));
        Ok(self.padded(if is_negative { "-" } else { plus.unwrap_or_default() }, &text))
    }

    fn padded(&self, sign: &str, text: &str) -> String {
        let gap = self.width.saturating_sub(sign.len() + text.chars().count());
        match (self.flags.contains('-'), self.flags.contains('0')) {
            (true, _) => format!("{sign}{text}{}", " ".repeat(gap)),
            (false, true) => format!("{sign}{}{text}", "0".repeat(gap)),
            (false, false) => format!("{}{sign}{text}", " ".repeat(gap)),
        }
    }
}

fn format(pattern: &Text, arguments: &[Value], at: usize) -> Result<Value> {
    let (whole, mut text) = (pattern.as_str(), Text::default());
    let (mut done, mut next, mut used) = (0, 0, 0);
    while let Some(mark) = whole[done..].find('%').map(|it| done + it) {
        if whole[mark + 1..].starts_with('%') {
            text.push_part(pattern, done..mark + 1);
            done = mark + 2;
            continue;
        }
        text.push_part(pattern, done..mark);
        let (verb, rest) = Verb::read(&whole[mark + 1..])
            .ok_or_else(|| wrong("a % has no verb; write %% for a percent sign"))?;
        next = verb.argument.unwrap_or(next + 1);
        let value = arguments
            .get(next.wrapping_sub(1))
            .ok_or_else(|| wrong("it has too few arguments for its verbs"))?;
        (done, used) = (whole.len() - rest.len(), used.max(next));
        match &whole[mark..done] {
            "%s" => text.push_instead(&*value.to_text()?, pattern, mark),
            _ => text.push_instead(&Text::computed(verb.write(value)?, at), pattern, mark),
        }
        check_weight(text.as_str().len())?;
    }
    text.push_part(pattern, done..whole.len());
    if used < arguments.len() {
        Err(wrong("it has more arguments than verbs"))
    } else {
        Ok(text.into())
    }
}

fn format_list(call: &Call) -> Result<Value> {
    let arguments = call.arguments[1..].iter().map(Value::shaped).collect::<Result<Vec<_>>>()?;
    let mut lengths = arguments.iter().filter_map(|it| Some(it.items().ok()?.len()));
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|it| it != length) {
        return Err(wrong("its lists differ in length"));
    }
    let pattern = call[0].to_text()?;
    let nth = |nth: usize| {
        Vec::from_iter(
            arguments.iter().map(|it| it.items().map_or(it.clone(), |all| all[nth].clone())),
        )
    };
    Value::list(Shape::Uniform, (0..length).map(|index| format(&pattern, &nth(index), call.at)))
}
