//! Cloud Assistant's `{{name}}` substitution.

use std::collections::BTreeSet;

use crate::Command;

const BUILT_IN: &str = "acs::";
const MAX_NAME_BYTES: usize = 64;
const MAX_NAMES: usize = 20;
const MAX_VALUES: usize = 10;

/// Why a command's parameters do not fit its script.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParameterError {
    #[error("the script uses {{{{{0}}}}}, but Parameters has no value for it")]
    Missing(String),
    #[error("Parameters has {0:?}, which the script does not use")]
    Unused(String),
    #[error("the script uses {0} parameters; the limit is {MAX_NAMES}")]
    TooManyNames(usize),
    #[error("Parameters has {0} entries; the limit is {MAX_VALUES}")]
    TooManyValues(usize),
}

impl Command {
    /// The script to run: the content, with each `{{name}}` replaced if EnableParameter is set.
    pub fn script(&self) -> Result<String, ParameterError> {
        if !self.enable_parameter {
            return Ok(self.command_content.clone());
        }
        let own = || self.parameters.keys().filter(|key| !is_built_in(key));
        if own().count() > MAX_VALUES {
            return Err(ParameterError::TooManyValues(own().count()));
        }

        let mut script = String::with_capacity(self.command_content.len());
        let mut used = BTreeSet::new();
        let mut rest = self.command_content.as_str();
        while let Some(open) = rest.find("{{") {
            let Some((name, after)) = placeholder(&rest[open + 2..]) else {
                script.push_str(&rest[..=open]);
                rest = &rest[open + 1..];
                continue;
            };
            let value = self.parameters.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            let (_, value) = value.ok_or_else(|| ParameterError::Missing(name.to_owned()))?;
            script.push_str(&rest[..open]);
            script.push_str(value);
            used.insert(name.to_ascii_lowercase());
            rest = after;
        }
        script.push_str(rest);

        if used.len() > MAX_NAMES {
            return Err(ParameterError::TooManyNames(used.len()));
        }
        match own().find(|key| !used.contains(&key.to_ascii_lowercase())) {
            Some(key) => Err(ParameterError::Unused(key.clone())),
            None => Ok(script),
        }
    }

    /// The shell script that runs `script` by its Launcher. `None` if it has none.
    pub fn launching(&self, script: &str) -> Option<String> {
        let launcher = self.launcher.as_deref().filter(|it| !it.trim().is_empty())?;
        let (before, rest) = launcher.split_once("{{").unwrap_or((launcher, "}}"));
        let (inside, after) = rest.split_once("}}")?;
        let is_plain = |it: &char| it.is_ascii_alphanumeric() || *it == '.';
        let extension =
            String::from_iter(inside.split('"').nth(1).unwrap_or("").chars().filter(is_plain));
        let quoted = script.replace('\'', r"'\''");
        Some(format!(
            "#!/bin/sh\nfolder=$(mktemp -d) && trap 'rm -rf \"$folder\"' EXIT || exit\n\
             printf %s '{quoted}' >\"$folder/script{extension}\"\n\
             {} \"$folder/script{extension}\"{after}\n",
            before.trim_end()
        ))
    }
}

/// Splits `name }}rest`. Anything else between braces, such as a Go template's `.State`, is text.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let prefix = if is_built_in(text) { BUILT_IN.len() } else { 0 };
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let length = text[prefix..].bytes().take(MAX_NAME_BYTES).take_while(in_name).count();
    let (name, rest) = text.split_at(prefix + length);
    rest.trim_start().strip_prefix("}}").filter(|_| length > 0).map(|rest| (name, rest))
}

fn is_built_in(name: &str) -> bool {
    name.get(..BUILT_IN.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(BUILT_IN))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(content: &str, parameters: &[(&str, &str)]) -> Command {
        Command {
            command_content: content.into(),
            enable_parameter: true,
            parameters: parameters.iter().map(|&(k, v)| (k.into(), v.into())).collect(),
            ..Command::default()
        }
    }

    #[test]
    fn names_ignore_case_and_blanks_and_values_are_not_rescanned() {
        let parameters = [("Port", "{{x}}"), ("x", ""), ("ACS::RegionId", "cn-beijing")];
        let command = command("{{ port }}|{{{X}}}|{{acs::regionid}}", &parameters);
        assert_eq!(command.script().unwrap(), "{{x}}|{}|cn-beijing");
    }

    #[test]
    fn other_braces_are_text() {
        let text = "docker inspect -f '{{.State}}' {{ computenest::acr::id }} {{}} {{é";
        assert_eq!(command(text, &[("ACS::InvokeId", "t-1")]).script().unwrap(), text);
    }

    #[test]
    fn nothing_is_replaced_unless_enabled() {
        let command = Command { enable_parameter: false, ..command("{{a}}", &[("a", "1")]) };
        assert_eq!(command.script().unwrap(), "{{a}}");
    }

    #[test]
    fn names_and_values_must_match() {
        assert_eq!(command("{{a}}", &[]).script(), Err(ParameterError::Missing("a".into())));
        assert_eq!(command("", &[("b", "")]).script(), Err(ParameterError::Unused("b".into())));
    }
}
