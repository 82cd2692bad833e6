//! Command lines that ros-notify and ros-agent refuse, by their own definitions. clap cannot read
//! a whole line, since only a running script knows some of its words.

use std::error::Error;
use std::sync::LazyLock;

use clap::{Arg, Command, CommandFactory};
use ros_signal::curl_options::{Arguments, is_curl};

use super::Traced;
use crate::marks;

static NOTIFY: LazyLock<Command> = LazyLock::new(built::<ros_usage::notify::Cli>);
static AGENT: LazyLock<Command> = LazyLock::new(built::<ros_usage::agent::Cli>);

/// With the global options copied into each command.
fn built<Cli: CommandFactory>() -> Command {
    let mut command = Cli::command();
    command.build();
    command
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
    let top: &Command = if program == "ros-notify" { &NOTIFY } else { &AGENT };
    let (mut name, mut command) = (program.to_owned(), top);
    // The first option that only the form with no command takes.
    let (mut rest, mut bare_option) = (words.iter(), None);
    while let Some(word) = rest.next() {
        let text = word.text.as_str();
        let is_bare = command.get_name() == "ros-notify";
        if ["--", "-h", "--help", "-V", "--version"].contains(&text) {
            return None;
        }
        if text == "-" || !text.starts_with('-') {
            match top.find_subcommand(text) {
                // It may be any number of options, or the `--` that ends them.
                _ if !marks::is_known(text) => return None,
                _ if command.get_name() == "run" => return None,
                _ if command.get_name() != program => {}
                _ if text == "help" => return None,
                Some(_) if !is_curl(text) && bare_option.is_some() => {
                    return bare_option.map(|word| no_command(&format!("{program} {text}"), word));
                }
                Some(own) if !is_curl(text) => (command, name) = (own, format!("{program} {text}")),
                _ if is_bare => return like_curl(words),
                _ => return Some(no_command(program, word)),
            }
            continue;
        }
        let (flag, attached) = split(word);
        match option(command, flag) {
            Some(option) if option.get_action().takes_values() => {
                bare_option = bare_option.or((!option.is_global_set()).then_some(word));
                let value = attached.or_else(|| rest.next().cloned())?;
                if let Some(misuse) = bad_value(&name, flag, option, &value) {
                    return Some(misuse);
                }
            }
            Some(_) => {}
            None if is_bare => return like_curl(words),
            None if !marks::is_known(flag) => return None,
            None => {
                let all = Vec::from_iter(command.get_arguments().flat_map(flags));
                let help = match ros_model::spelling::closest(flag, all.iter().map(String::as_str))
                {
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
    let option = NOTIFY.find_subcommand("run").and_then(|run| option(run, flag));
    option.is_some_and(|it| !it.get_action().takes_values())
}

fn option<'a>(command: &'a Command, flag: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| flags(option).any(|it| it == flag))
}

fn flags(option: &Arg) -> impl Iterator<Item = String> {
    let long = option.get_long().into_iter();
    long.map(|name| format!("--{name}")).chain(option.get_short().map(|it| format!("-{it}")))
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
        bad_value("ros-notify", flag, self::option(&NOTIFY, flag)?, &word.end(value.len()))
    })
}

fn no_command(program: &str, word: &Traced) -> Misuse {
    let why = format!("`{program}` does not expect {:?} here", word.text);
    Misuse { word: word.clone(), why, help: format!("see `{program} --help`") }
}

fn bad_value(name: &str, flag: &str, option: &Arg, value: &Traced) -> Option<Misuse> {
    // An empty value has no place in the template, so it may be a parameter's.
    let text =
        Some(value.text.as_str()).filter(|text| marks::is_known(text) && !text.is_empty())?;
    let alone = Arg::new("value")
        .value_parser(option.get_value_parser().clone())
        .ignore_case(option.is_ignore_case_set());
    let error = Command::new("").arg(alone).try_get_matches_from(["", "--", text]).err()?;
    let help = error.source().map_or_else(|| format!("see `{name} --help`"), ToString::to_string);
    Some(Misuse { word: value.clone(), why: format!("`{name}` refuses {text:?} for {flag}"), help })
}
