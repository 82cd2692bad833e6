//! Traces of `set -x` that do not start with `+`, because a script has changed `PS4`.

use std::path::Path;

use ros_shell::programs::{SHELLS, SOURCERS};

use super::outline::{Kind, Outline, Site};
use crate::error_output::looks_like_an_error;
use crate::linux::launch::DEFAULT_PATH;

/// Whether `code` gives `set -x` a prefix that does not start with the usual `+`.
pub(super) fn hides_its_traces(code: &str) -> bool {
    let mut values = code.split("PS4=").skip(1);
    values.any(|value| !value.trim_start_matches(['$', '"', '\'']).starts_with('+'))
}

/// Whether `code` runs shell code that comes from a pipe or from a command. That may set any prefix.
pub(super) fn runs_unread_code(code: &str) -> bool {
    let reads_a_command = |site: &Site| {
        let text = code.get(site.span.clone()).unwrap_or_default();
        let is_piped = site.is_element && site.stages.first().is_some_and(|it| it.index > 0);
        is_piped || ["<(", "$(curl", "$(wget", "`curl"].iter().any(|it| text.contains(it))
    };
    let runs_code =
        |it: &&Site| SHELLS.has(&it.program) || SOURCERS.has(&it.program) || it.kind == Kind::Eval;
    Outline::of(code.as_bytes()).sites.iter().filter(runs_code).any(reads_a_command)
}

/// Whether `line` starts as only a message does: with a program's name, with a word such as
/// `ERROR`, or with plain words. A prefix has marks or numbers, as in `> ` and `Line 3: `.
pub(super) fn is_surely_no_trace(line: &str) -> bool {
    let is_a_word = |word: &str| {
        let letters = word.trim_end_matches([',', '.', '!']);
        letters.chars().all(|it| it.is_alphabetic() || it == '\'' || !it.is_ascii())
    };
    let start = Vec::from_iter(line.split(' ').take(2));
    let is_a_sentence = line.starts_with(|it: char| it.is_alphabetic() && !it.is_lowercase())
        && start.iter().all(|word| is_a_word(word));
    let label = start[0].trim_matches(['[', ']', ':']);
    let is_labelled = is_a_word(label) && looks_like_an_error(label) || line.starts_with("E: ");
    is_a_sentence || is_labelled || signer(line).is_some_and(is_installed)
}

/// The `cat` of a line that starts with `cat: ` or `/bin/cat: `.
pub(super) fn signer(line: &str) -> Option<&str> {
    line.trim_start().split_once(": ")?.0.rsplit('/').next()
}

pub(super) fn is_installed(program: &str) -> bool {
    DEFAULT_PATH.split(':').any(|folder| Path::new(folder).join(program).is_file())
}
