//! Command lines that ros-notify and ros-agent refuse.
//!
//! tests/tests/check/usage.rs holds these tables to the real programs.

use ros_clock::duration;
use ros_signal::Status;
use ros_signal::curl_options::{Arguments, is_curl};

use super::Traced;
use crate::marks;

// An option that takes a value ends in `=`.
const DELIVERY: &str = "--handle= -H= --header= --id= --no-id --retry-for= --try-timeout= \
                        --stop-if-unsure --cacert= --proxy= --noproxy= --protocol=";
const SUPERVISION: &str = "--timeout= --grace= --ready= --ready-interval= --only-failure \
                           --data-file= --no-output --mask= --mask-env= --strict";
const RUN: &str = "--no-handle";
const SEND: &str = "--status= --exit-code= --reason= --data= --data-json= --data-file= --mask= \
                    --mask-env=";
const SUBMIT: &str = "--name= --wait --user= --working-dir= --workdir= --cwd= -e= --env= \
                      --rerun-on-reboot";
const QUIET: &str = "-q --quiet";
const AGENT: &str = "--state-dir= --config=";

type Options = &'static [&'static str];

/// The options of each command, and under the empty name those that may stand before one.
fn options(program: &str, command: &str) -> Option<Options> {
    Some(match (program, command) {
        ("ros-notify", "") => &[QUIET, DELIVERY],
        ("ros-notify", "run") => &[QUIET, DELIVERY, SUPERVISION, RUN],
        ("ros-notify", "send") => &[QUIET, DELIVERY, SEND],
        ("ros-agent", "" | "cancel" | "install") => &[QUIET, AGENT],
        ("ros-agent", "submit") => &[QUIET, AGENT, DELIVERY, SUPERVISION, SUBMIT],
        ("ros-agent", "watch-cloud-init") => &[QUIET, AGENT, DELIVERY, "--timeout="],
        ("ros-agent", "daemon") => &[QUIET, AGENT, "--check"],
        ("ros-agent", "status") => &[QUIET, AGENT, "--json"],
        ("ros-agent", "logs") => &[QUIET, AGENT, "-f --follow"],
        _ => return None,
    })
}

/// A word for which one of our programs exits 2.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Misuse {
    pub word: Traced,
    pub why: String,
    pub help: String,
}

/// The first word of a call that is surely refused.
pub(super) fn misuse(program: &str, words: &[Traced]) -> Option<Misuse> {
    let (mut name, mut command) = (program.to_owned(), "");
    let mut known = options(program, "")?;
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        let text = word.text.as_str();
        let is_bare = program == "ros-notify" && command.is_empty();
        if ["--", "-h", "--help", "-V", "--version"].contains(&text) {
            return None;
        }
        if text == "-" || !text.starts_with('-') {
            match options(program, text) {
                // It may be any number of options, or the `--` that ends them.
                _ if !marks::is_known(text) => return None,
                _ if command == "run" => return None,
                _ if !command.is_empty() => {}
                Some(own) if !text.is_empty() => {
                    (known, command, name) = (own, text, format!("{program} {text}"));
                }
                _ if text == "help" => return None,
                _ if is_bare => return like_curl(words),
                _ => return Some(no_command(program, word)),
            }
            continue;
        }
        let (flag, attached) = split(word);
        match names(known).find(|option| option.trim_end_matches('=') == flag) {
            Some(option) if option.ends_with('=') => {
                let value = attached.or_else(|| rest.next().cloned())?;
                if let Some(misuse) = bad_value(&name, flag, &value) {
                    return Some(misuse);
                }
            }
            Some(_) => {}
            None if is_bare => return like_curl(words),
            None if !marks::is_known(flag) => return None,
            None => {
                let all = names(known).map(|option| option.trim_end_matches('='));
                let help = match ros_template::inspect::closest(flag, all) {
                    Some(other) if flag.starts_with("--") => format!("did you mean {other}?"),
                    _ => format!("see `{name} --help`"),
                };
                let why = format!("`{name}` has no option {flag}");
                return Some(Misuse { word: word.part(0..flag.len()), why, help });
            }
        }
    }
    None
}

/// Whether `ros-notify run` takes this option without a value.
pub(super) fn is_switch(flag: &str) -> bool {
    names(&[QUIET, DELIVERY, SUPERVISION, RUN]).any(|option| option == flag)
}

fn names(options: Options) -> impl Iterator<Item = &'static str> {
    options.iter().flat_map(|group| group.split(' '))
}

/// The flag and the value of `--flag=value` or `-fvalue`.
fn split(word: &Traced) -> (&str, Option<Traced>) {
    let text = word.text.as_str();
    let end = match text.starts_with("--") {
        true => text.find('=').unwrap_or(text.len()),
        false => text.ceil_char_boundary(2),
    };
    let start = end + usize::from(text[end..].starts_with('='));
    (&text[..end], (end < text.len()).then(|| word.part(start..text.len())))
}

/// The two forms of ros-notify that take curl's options.
fn like_curl(words: &[Traced]) -> Option<Misuse> {
    let texts: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
    let read = match Arguments::read(&texts) {
        Ok(read) => read,
        Err(refusal) => {
            let word = words[refusal.word].clone();
            let why = format!("`ros-notify` refuses this: {}", refusal.why);
            let help =
                "it takes curl's usual options; those of `run` and `send` go after that word";
            return marks::is_known(&word.text).then(|| Misuse { word, why, help: help.into() });
        }
    };
    if let Some(first) = read.operands.first()
        && marks::is_known(first)
        && !first.split(' ').next().is_some_and(is_curl)
        // A body with no -d has a finding of its own.
        && !first.trim_start().starts_with('{')
    {
        let word = words.iter().find(|word| word.text == *first)?;
        return Some(no_command("ros-notify", word));
    }
    read.options.iter().find_map(|option| {
        let (flag, value) = option.split_once('=')?;
        let word = words.iter().rfind(|word| word.text.ends_with(value))?;
        bad_value("ros-notify", flag, &word.part(word.text.len() - value.len()..word.text.len()))
    })
}

fn no_command(program: &str, word: &Traced) -> Misuse {
    let why = format!("`{program}` does not expect {:?} here", word.text);
    Misuse { word: word.clone(), why, help: format!("see `{program} --help`") }
}

fn bad_value(name: &str, flag: &str, value: &Traced) -> Option<Misuse> {
    // An empty value has no place in the template, so it may be a parameter's.
    let text =
        Some(value.text.as_str()).filter(|text| marks::is_known(text) && !text.is_empty())?;
    let help = match flag {
        "--timeout" | "--try-timeout" | "--ready-interval" => {
            duration::parse_positive(text).err()?
        }
        "--grace" | "--retry-for" => duration::parse(text).err()?,
        "--status" => {
            text.parse::<Status>().err().map(|_| "write SUCCESS, FAILURE or WARNING")?.into()
        }
        "--exit-code" => text
            .trim()
            .parse::<i64>()
            .err()
            .map(|_| "write a number, or $? outside single quotes")?
            .into(),
        _ => return None,
    };
    Some(Misuse { word: value.clone(), why: format!("`{name}` refuses {text:?} for {flag}"), help })
}
