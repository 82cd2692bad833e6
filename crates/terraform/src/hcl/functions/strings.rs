//! Functions of strings. Those that scripts go through keep the place of each byte.

use std::ops::Range;

use ros_model::Text;

use super::call::{Call, Function, MANY};
use super::regex;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::{Value, check_weight};

pub(super) const ALL: &[Function] = &[
    Function("basename", 1..=1, basename),
    Function("chomp", 1..=1, |it| part(it, |text| text.trim_end_matches(['\n', '\r']))),
    Function("endswith", 2..=2, |it| Ok(Value::Bool(it.string(0)?.ends_with(&it.string(1)?)))),
    Function("indent", 2..=2, indent),
    Function("join", 2..=MANY, join),
    Function("lower", 1..=1, |it| it.text(it.string(0)?.to_lowercase())),
    Function("replace", 3..=3, replace),
    Function("split", 2..=2, split),
    Function("startswith", 2..=2, |it| Ok(Value::Bool(it.string(0)?.starts_with(&it.string(1)?)))),
    Function("strcontains", 2..=2, |it| Ok(Value::Bool(it.string(0)?.contains(&it.string(1)?)))),
    Function("strrev", 1..=1, |it| it.text(String::from_iter(it.string(0)?.chars().rev()))),
    Function("substr", 3..=3, substr),
    Function("title", 1..=1, title),
    Function("trim", 2..=2, |it| {
        let marks = Vec::from_iter(it.string(1)?.chars());
        part(it, |text| text.trim_matches(&marks[..]))
    }),
    Function("trimprefix", 2..=2, |it| {
        let prefix = it.string(1)?;
        part(it, |text| text.strip_prefix(&prefix).unwrap_or(text))
    }),
    Function("trimspace", 1..=1, |it| part(it, str::trim)),
    Function("trimsuffix", 2..=2, |it| {
        let suffix = it.string(1)?;
        part(it, |text| text.strip_suffix(&suffix).unwrap_or(text))
    }),
    Function("upper", 1..=1, |it| it.text(String::from_iter(it.string(0)?.chars().map(upper)))),
];

/// What `cut` leaves of the first argument.
fn part(call: &Call, cut: impl Fn(&str) -> &str) -> Result<Value> {
    let (whole, mut text) = (call[0].to_text()?, Text::default());
    let kept = cut(whole.as_str());
    let start = kept.as_ptr().addr() - whole.as_str().as_ptr().addr();
    text.push_part(&whole, start..start + kept.len());
    Ok(text.into())
}

fn basename(call: &Call) -> Result<Value> {
    let path = call.string(0)?;
    let whole = if path.is_empty() { "." } else { "/" };
    call.text(path.rsplit('/').find(|it| !it.is_empty()).unwrap_or(whole))
}

fn indent(call: &Call) -> Result<Value> {
    let width = usize::try_from(call[0].to_integer()?)
        .map_err(|_| wrong("the width cannot be negative"))?;
    check_weight(width)?;
    let (text, start) =
        (call[1].to_text()?, Text::computed(format!("\n{}", " ".repeat(width)), call.at));
    replaced(&text, text.as_str().match_indices('\n').map(|(at, _)| (at..at + 1, start.clone())))
}

fn join(call: &Call) -> Result<Value> {
    let (separator, mut text, mut is_first) = (call[0].to_text()?, Text::default(), true);
    for list in &call.arguments[1..] {
        for item in &*list.items()? {
            if !std::mem::take(&mut is_first) {
                text.push(&separator);
            }
            text.push_instead(&*item.to_text()?, &Text::computed("", call.at), 0);
            check_weight(text.as_str().len())?;
        }
    }
    Ok(text.into())
}

fn replace(call: &Call) -> Result<Value> {
    let (text, old, new) = (call[0].to_text()?, call.string(1)?, call[2].to_text()?);
    match old.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
        Some(pattern) => {
            let regex = regex::compile(pattern)?;
            replaced(
                &text,
                regex.captures_iter(text.as_str()).filter_map(|found| {
                    let new = found.interpolate_string(text.as_str(), new.as_str());
                    Some((found.get_match()?.range(), Text::computed(new, call.at)))
                }),
            )
        }
        None => replaced(
            &text,
            text.as_str().match_indices(&old).map(|(at, _)| (at..at + old.len(), (*new).clone())),
        ),
    }
}

fn replaced(old: &Text, changes: impl Iterator<Item = (Range<usize>, Text)>) -> Result<Value> {
    let (mut text, mut done) = (Text::default(), 0);
    for (range, new) in changes {
        text.push_part(old, done..range.start);
        text.push_instead(&new, old, range.start);
        check_weight(text.as_str().len())?;
        done = range.end;
    }
    text.push_part(old, done..old.as_str().len());
    Ok(text.into())
}

fn split(call: &Call) -> Result<Value> {
    let (separator, text) = (call.string(0)?, call.string(1)?);
    if separator.is_empty() { call.texts(text.chars()) } else { call.texts(text.split(&separator)) }
}

fn substr(call: &Call) -> Result<Value> {
    let (text, offset, length) = (call.string(0)?, call[1].to_integer()?, call[2].to_integer()?);
    let start = if offset < 0 {
        (text.chars().count() as i64).saturating_add(offset).max(0)
    } else {
        offset
    };
    call.text(String::from_iter(
        text.chars().skip(start as usize).take(length.try_into().unwrap_or(usize::MAX)),
    ))
}

fn title(call: &Call) -> Result<Value> {
    let (mut text, mut starts_a_word) = (String::new(), true);
    for letter in call.string(0)?.chars() {
        match std::mem::replace(&mut starts_a_word, !letter.is_alphanumeric() && letter != '_') {
            true => text.push(upper(letter)),
            false => text.push(letter),
        }
    }
    call.text(text)
}

/// Go leaves a letter alone if its capital would be two.
fn upper(letter: char) -> char {
    let mut capital = letter.to_uppercase();
    capital.next().filter(|_| capital.next().is_none()).unwrap_or(letter)
}
