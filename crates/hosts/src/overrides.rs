//! `--stub [TARGET:]NAME=SCRIPT`.

use std::str::FromStr;

use ros_link::layout::OVERRIDES;
use ros_link::layout::{BIN, RUN, STUB_FLAG};
use ros_model::{HostSpec, ResourcePath, Server};

#[derive(Debug, Clone, PartialEq)]
pub struct Override {
    pub(crate) target: Option<String>,
    pub name: String,
    pub(crate) script: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (left, script) =
            text.split_once('=').ok_or("expected NAME=SCRIPT, as in 'yum=exit 1'")?;
        let (target, name) =
            left.rsplit_once(':').map_or((None, left), |(target, name)| (Some(target), name));
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "._+-/".contains(letter);
        let has_letter = name.contains(|letter: char| letter.is_ascii_alphanumeric());
        if !name.chars().all(plain) || !has_letter || name.starts_with('-') || name.len() > 100 {
            return Err(format!("{name:?} is not the name of a command"));
        }
        Ok(Self {
            target: target.map(str::to_owned),
            name: name.to_owned(),
            script: script.to_owned(),
        })
    }
}

impl Override {
    /// The resource of the top template that its target names or lies in.
    pub fn resource(&self) -> Option<&str> {
        resource_of(self.target.as_deref()?)
    }

    /// A warning, if its target is none of `servers` and ran none of the scripts, which belong to
    /// `resources`. Nothing was then tried out.
    pub fn missed<'a>(
        &self,
        mut servers: impl Iterator<Item = Server>,
        mut resources: impl Iterator<Item = &'a ResourcePath>,
    ) -> Option<String> {
        let target = self.target.as_ref()?;
        let is_hit = servers.any(|it| self.covers(&it)) || resources.any(|it| it.lies_in(target));
        (!is_hit).then(|| {
            format!(
                "--stub for {} had no effect: {target} is no host, and ran no script",
                self.name
            )
        })
    }

    /// Whether it applies to all that runs on `server`.
    fn covers(&self, server: &Server) -> bool {
        self.target.as_ref().is_none_or(|target| server.is_named_by(target))
    }

    /// Where on `host` it applies: to all, or to the jobs with some prefixes.
    fn scopes(&self, host: &HostSpec) -> Vec<String> {
        let Some(target) = self.target.as_ref().filter(|_| !self.covers(&host.server)) else {
            return vec!["all".into()];
        };
        let named = host.job_prefixes.iter().filter(|(path, _)| path.lies_in(target));
        named.map(|(_, prefix)| prefix.clone()).collect()
    }
}

/// `None` for an instance id.
pub(crate) fn resource_of(target: &str) -> Option<&str> {
    target.split(['/', '[']).next().filter(|_| !target.starts_with("i-"))
}

/// The files that put `overrides` into effect on `host`. Of two for one command, the narrower wins.
pub(crate) fn files(overrides: &[Override], host: &HostSpec) -> Vec<(String, String)> {
    let mut ordered: Vec<_> = overrides.iter().collect();
    ordered.sort_by_key(|it| {
        it.target.as_ref().map(|target| target.starts_with("i-") || target.ends_with(']'))
    });
    let (mut files, mut shell) = (Vec::new(), String::new());
    for it in ordered {
        let name = &it.name;
        for scope in it.scopes(host) {
            files.push((
                format!("{OVERRIDES}/{scope}/{}", name.replace('/', "%")),
                it.script.clone(),
            ));
            // A file on PATH hides neither a builtin nor a path; the prelude runs these lines for them.
            let hide = match name.contains('/') {
                true => format!("{name}() {{ {BIN}/ros-mock {STUB_FLAG}{name} {name} \"$@\"; }}"),
                false => format!("enable -n {name} 2>/dev/null || true"),
            };
            let jobs = if scope == "all" { "" } else { &scope };
            shell += &format!("if [[ ${{ROS_AGENT_JOB-}} == {jobs}* ]]; then {hide}; fi\n");
        }
    }
    if !shell.is_empty() {
        files.push((format!("{RUN}/overrides.bash"), shell));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_may_hold_anything_and_the_name_may_not() {
        let parsed: Override = "Web[1]:yum=a=b:c".parse().unwrap();
        assert_eq!(
            parsed,
            Override { target: Some("Web[1]".into()), name: "yum".into(), script: "a=b:c".into() }
        );
        for bad in ["yum", "=x", "a b=x", "..=x", "$(x)=y", "-n=x"] {
            assert!(bad.parse::<Override>().is_err(), "{bad}");
        }
    }
}
