//! Traces of `set -x` that do not start with `+`, because a script has changed `PS4`.

use std::collections::HashSet;
use std::path::Path;

use ros_shell::assigned_name;
use ros_shell::programs::{BUILTINS, SHELLS, SOURCERS};

use super::outline::{Kind, Outline, Site};
use crate::error_output::looks_like_an_error;
use crate::linux::launch::DEFAULT_PATH;

const LONGEST_PREFIX: usize = 100;

/// Whether `code` has the shell print each line that it reads.
pub(super) fn echoes_itself(code: &str) -> bool {
    let sets_it = |line: &str| {
        let mut words = line.split_whitespace();
        let is_a_setting = words.next().is_some_and(|it| it == "set" || it.starts_with("#!"));
        is_a_setting && words.any(|it| it == "verbose" || it.starts_with('-') && it.contains('v'))
    };
    code.lines().any(sets_it)
}

/// Whether `code` gives `set -x` a prefix that does not start with the usual `+`.
pub(super) fn hides_its_traces(code: &str) -> bool {
    let mut values = code.split("PS4=").skip(1);
    values.any(|value| !value.trim_start_matches(['$', '"', '\'']).starts_with('+'))
}

/// Whether `code` runs shell code that comes from a pipe or from a command. That may set any prefix.
pub(super) fn runs_unread_code(code: &[u8], outline: &Outline) -> bool {
    let reads_a_command = |site: &Site| {
        let text = String::from_utf8_lossy(code.get(site.span.clone()).unwrap_or_default());
        let is_piped = site.is_element && site.stages.first().is_some_and(|it| it.index > 0);
        is_piped || ["<(", "$(curl", "$(wget", "`curl"].iter().any(|it| text.contains(it))
    };
    let runs_code =
        |it: &&Site| SHELLS.has(&it.program) || SOURCERS.has(&it.program) || it.kind == Kind::Eval;
    outline.sites.iter().filter(runs_code).any(reads_a_command)
}

/// Takes out the lines that are a command after some prefix, and all others with such a prefix.
pub(super) fn remove_traces(lines: &mut Vec<&str>) {
    // A prefix may hold a line's number or the time.
    let shape = |text: &str| text.replace(char::is_numeric, "");
    let prefixes = HashSet::<_>::from_iter(lines.iter().filter_map(|it| prefix(it)).map(shape));
    let has_one = |line| prefixes.iter().any(|it| !it.is_empty() && shape(line).starts_with(it));
    lines.retain(|line| prefix(line).is_none() && !has_one(line));
}

/// What comes before the command in `line`, if it reads as a trace.
fn prefix(line: &str) -> Option<&str> {
    let ends = line.match_indices(|it| ">:]+$#|)-*= \t".contains(it)).map(|(at, _)| at + 1);
    let ends_in_a_mark = |prefix: &&str| !prefix.trim_end().ends_with(char::is_alphabetic);
    let prefixes = [0].into_iter().chain(ends).take_while(|&at| at <= LONGEST_PREFIX);
    let prefixes = prefixes.map(|at| &line[..at]).take_while(|it| !looks_like_an_error(it));
    prefixes.filter(ends_in_a_mark).find(|it| starts_with_a_command(&line[it.len()..]))
}

fn starts_with_a_command(text: &str) -> bool {
    let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
    let is_a_name = name.starts_with(|it: char| it.is_ascii_alphabetic() || "./".contains(it))
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "._/-".contains(it));
    let looks_like_one = name.contains(['/', '_']) && !rest.is_empty() || rest.starts_with('-');
    assigned_name(name.as_bytes()).is_some()
        || BUILTINS.has(name)
        || is_a_name && (looks_like_one || is_installed(name) && !rest.starts_with("ERR"))
}

/// The `cat` of a line that starts with `cat: ` or `/bin/cat: `.
pub(super) fn signer(line: &str) -> Option<&str> {
    line.trim_start().split_once(": ")?.0.rsplit('/').next()
}

pub(super) fn is_installed(program: &str) -> bool {
    DEFAULT_PATH.split(':').any(|folder| Path::new(folder).join(program).is_file())
}
