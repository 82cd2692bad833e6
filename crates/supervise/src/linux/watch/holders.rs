//! Which of a script's variables hold the handle.

use std::collections::HashMap;
use std::process::Command;

use ros_shell::{assigned_name, read_variables, set_variables};
use ros_signal::{Handle, curl};

use super::outline::{Kind, Site};

pub(super) struct Holders<'a> {
    pub(super) handle: &'a Handle,
    /// For each variable, whether the body of a FAILURE goes with the handle.
    variables: HashMap<String, bool>,
}

impl<'a> Holders<'a> {
    /// Those that `command` starts with.
    pub(super) fn in_environment(handle: &'a Handle, command: &Command) -> Self {
        let given =
            command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let variables = std::env::vars_os()
            .chain(given)
            .filter(|(_, value)| handle.is_in(&value.to_string_lossy()))
            .map(|(name, _)| (name.to_string_lossy().into_owned(), false));
        Self { handle, variables: variables.collect() }
    }

    /// Takes in the command `site`, which is written as `text` and has the here-document `input`.
    pub(super) fn note(&mut self, site: &Site, text: &str, input: &str) {
        let all = format!("{text}\n{input}");
        if !self.are_in(&all) {
            return;
        }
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
                let holders = words.iter().filter(|word| self.are_in(word));
                holders.filter_map(|word| assigned_name(word.as_bytes())).collect()
            }
        };
        let is_a_failure = self.go_with_a_failure(&all);
        self.variables.extend(names.into_iter().map(|name| (name.into(), is_a_failure)));
    }

    /// Whether `text` has the handle, as it is or in a variable.
    pub(super) fn are_in(&self, text: &str) -> bool {
        self.handle.is_in(text) || self.read_by(text).next().is_some()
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
