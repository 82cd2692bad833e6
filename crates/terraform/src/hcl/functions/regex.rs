//! Regular expressions, as Go writes them.

use regex_automata::PatternID;
use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;

use super::call::{Call, Function};
use crate::hcl::problem::{Result, lacking, wrong};
use crate::hcl::value::{Shape, Value};

const MAX_COMPILED_BYTES: usize = 1 << 20;

pub(super) const ALL: &[Function] = &[
    Function("regex", 2..=2, |it| {
        let (regex, text) = (compile(&it.string(0)?)?, it.string(1)?);
        let found = regex
            .captures_iter(&text)
            .next()
            .ok_or_else(|| wrong("the pattern matches no part of the string"))?;
        groups(it, &text, &found)
    }),
    Function("regexall", 2..=2, |it| {
        let (regex, text) = (compile(&it.string(0)?)?, it.string(1)?);
        Value::list(
            Shape::Uniform,
            regex.captures_iter(&text).map(|found| groups(it, &text, &found)),
        )
    }),
];

pub(super) fn compile(pattern: &str) -> Result<Regex> {
    // Most are used once, on a short text, so a slow search is cheaper than preparing a quick one.
    let plain = Regex::config()
        .nfa_size_limit(Some(MAX_COMPILED_BYTES))
        .auto_prefilter(false)
        .onepass(false)
        .hybrid(false)
        .dfa(false);
    Regex::builder().configure(plain).build(&translate(pattern)).map_err(|error| {
        let cause = error.syntax_error().map(ToString::to_string).unwrap_or_default();
        match ["look-around", "backreferences", "unclosed", "unopened"].iter().any(|it| cause.contains(it)) {
            true => wrong("the pattern is not valid in Terraform, which has no look-around and no backreferences"),
            false => lacking("this regular expression is not simulated"),
        }
    })
}

/// Go's classes are ASCII, any mark may be escaped, and fewer are special inside brackets.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    // Whether a `-` would now make a range.
    let mut may_start_a_range = false;
    let mut is_in_a_range = false;
    while let Some(letter) = rest.chars().next() {
        let escaped = rest[letter.len_utf8()..].chars().next().filter(|_| letter == '\\');
        let mut length = letter.len_utf8() + escaped.map_or(0, char::len_utf8);
        let coded = |it: char| format!("\\x{{{:x}}}", it as u32);
        let (mut is_a_letter, was_in_a_range) = (true, std::mem::take(&mut is_in_a_range));
        match (letter, escaped) {
            (_, Some(class @ ('d' | 'D' | 'w' | 'W' | 's' | 'S'))) => {
                let items = match class.to_ascii_lowercase() {
                    'd' => "0-9",
                    'w' => "0-9A-Za-z_",
                    _ => r"\t\n\f\r ",
                };
                out += &format!("[{}{items}]", if class.is_uppercase() { "^" } else { "" });
                is_a_letter = false;
            }
            (_, Some(edge @ ('b' | 'B'))) => out += &format!("(?-u:\\{edge})"),
            (_, Some('p' | 'P' | 'x')) if rest[2..].starts_with('{') => {
                length = rest.find('}').map_or(rest.len(), |end| end + 1);
                is_a_letter = rest.starts_with("\\x");
                out += &rest[..length];
            }
            (_, Some(mark)) if mark.is_ascii_punctuation() => out += &coded(mark),
            ('[', _) if in_class && rest.starts_with("[:") && rest.contains(":]") => {
                length = rest.find(":]").map_or(1, |end| end + 2);
                out += &rest[..length];
                is_a_letter = false;
            }
            ('[', _) if !in_class => {
                length = if rest.starts_with("[^") { 2 } else { 1 };
                length += usize::from(rest[length..].starts_with(']'));
                out += &rest[..length];
                (in_class, is_a_letter) = (true, false);
            }
            (']', _) if in_class => {
                out.push(']');
                in_class = false;
            }
            ('-', _) if in_class && may_start_a_range && !rest.starts_with("-]") => {
                out.push('-');
                (is_in_a_range, is_a_letter) = (true, false);
            }
            ('[' | '&' | '~' | '-', _) if in_class => out += &coded(letter),
            ('{', _) if !in_class && !rest[1..].starts_with(|it: char| it.is_ascii_digit()) => {
                out += &coded(letter)
            }
            _ => out += &rest[..length],
        }
        may_start_a_range = is_a_letter && !was_in_a_range;
        rest = &rest[length..];
    }
    out
}

/// The match itself, or a list of its groups, or a map of them if they have names.
fn groups(call: &Call, text: &str, found: &Captures) -> Result<Value> {
    let group = |index| {
        found.get_group(index).map_or(Ok(Value::Null), |span| call.text(&text[span.range()]))
    };
    let names =
        Vec::from_iter(found.group_info().pattern_names(PatternID::ZERO).enumerate().skip(1));
    match names.iter().filter(|(_, name)| name.is_some()).count() {
        _ if names.is_empty() => group(0),
        0 => Value::tuple(names.iter().map(|&(index, _)| group(index))),
        named if named < names.len() => Err(wrong("either all groups have names, or none")),
        _ => Value::object(
            names.iter().map(|&(index, name)| Ok((name.unwrap_or_default().into(), group(index)?))),
        ),
    }
}
