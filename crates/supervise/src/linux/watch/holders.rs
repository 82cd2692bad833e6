//! Which of a script's variables and files hold the handle.

use std::collections::{HashMap, HashSet};
use std::process::Command;

use ros_shell::{assigned_name, is_in_a_name, read_variables, set_variables};
use ros_signal::{Handle, curl};

use super::files::{NamedFile, paths_in};
use super::outline::{Kind, Site};

pub(super) struct Holders<'a> {
    pub(super) handle: &'a Handle,
    /// For each variable, whether the body of a FAILURE goes with the handle.
    variables: HashMap<String, bool>,
    /// The files that have it, by the names that the scripts give them.
    files: HashSet<String>,
    /// The variables that were set from those files. They may hold another of a file's values.
    from_files: HashSet<String>,
}

impl<'a> Holders<'a> {
    /// Those in the environment of `command`, and among `files`.
    pub(super) fn new(handle: &'a Handle, command: &Command, files: &[NamedFile]) -> Self {
        let given =
            command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let variables = std::env::vars_os()
            .chain(given)
            .filter(|(_, value)| handle.is_in(&value.to_string_lossy()))
            .map(|(name, _)| (name.to_string_lossy().into_owned(), false));
        let files = files.iter().filter(|it| handle.is_in(&it.text)).map(|it| it.name.clone());
        Self {
            handle,
            variables: variables.collect(),
            files: files.collect(),
            from_files: [].into(),
        }
    }

    /// Takes in the command `site`, which is written as `text` and has the here-document `input`.
    pub(super) fn note(&mut self, site: &Site, text: &str, input: &str) {
        let all = format!("{text}\n{input}");
        if self.are_in(&all) {
            let is_a_failure = self.go_with_a_failure(&all);
            let names = assigned(site, text, |word| self.are_in(word));
            self.variables.extend(names.into_iter().map(|name| (name, is_a_failure)));
            // The script may have deleted such a file by now.
            let written = text.split('>').skip(1).filter(|it| !it.starts_with('&'));
            let written = written.filter_map(|it| paths_in(it).next());
            self.files.extend(written.filter(|it| !it.starts_with("/dev/")).map(String::from));
        } else if self.may_be_in(text) {
            let names = assigned(site, text, |word| self.may_be_in(word));
            self.from_files.extend(names);
        }
    }

    /// Whether `text` has the handle, as it is or in a variable.
    pub(super) fn are_in(&self, text: &str) -> bool {
        self.handle.is_in(text) || self.read_by(text).next().is_some()
    }

    /// Whether `text` names a file that has the handle, or has a value from such a file.
    pub(super) fn may_be_in(&self, text: &str) -> bool {
        paths_in(text).any(|it| self.files.contains(it))
            || read_variables(text.as_bytes()).any(|it| self.from_files.contains(it))
    }

    /// Whether `code`, which is in another language, takes the handle from its environment.
    pub(super) fn are_looked_up_in(&self, code: &str) -> bool {
        let mut lookups = code.lines().filter(|it| it.to_ascii_lowercase().contains("env"));
        let is_a_holder = |name: &str| self.variables.contains_key(name);
        lookups.any(|line| line.split(|it: char| !is_in_a_name(it as u8)).any(is_a_holder))
    }

    /// Whether `text`, or a variable in it, has a FAILURE and no SUCCESS.
    pub(super) fn go_with_a_failure(&self, text: &str) -> bool {
        let upper = text.to_ascii_uppercase();
        !upper.contains("SUCCESS") && (upper.contains("FAILURE") || self.read_by(text).any(|it| it))
    }

    fn read_by(&self, text: &str) -> impl Iterator<Item = bool> {
        read_variables(text.as_bytes()).filter_map(|name| self.variables.get(name).copied())
    }
}

/// The variables to which the command `site`, written as `text`, gives a value that is `wanted`.
fn assigned(site: &Site, text: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let words = curl::split(text).unwrap_or_default();
    let names: Vec<&str> = match site.program.as_str() {
        "for" => text.split_whitespace().take(1).collect(),
        "read" | "mapfile" => text.split('<').take(1).flat_map(str::split_whitespace).collect(),
        // The words of an array or a substitution belong to one name.
        _ if text.contains("$(") || text.contains('`') || text.contains("=(") => {
            let is_an_assignment = site.kind != Kind::Program;
            set_variables(text.as_bytes()).take(is_an_assignment.into()).collect()
        }
        _ => {
            let holders = words.iter().filter(|word| wanted(word));
            holders.filter_map(|word| assigned_name(word.as_bytes())).collect()
        }
    };
    names.into_iter().map(String::from).collect()
}
