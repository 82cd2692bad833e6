//! Why a service that a script has written cannot run.

use super::docker;
use super::host::{File, Host, missing_program};
use crate::base_name;
use crate::programs::Names;

/// `systemctl start` waits for the program of these types, and so sees it fail.
const AWAITED_TYPES: Names = Names("dbus exec forking notify oneshot");

pub(super) struct Defect {
    pub why: String,
    pub help: String,
    /// Whether `systemctl start` fails too.
    pub fails_the_start: bool,
}

/// `text` is the unit, with its drop-ins after it.
pub(super) fn defect(text: &str, host: &dyn Host) -> Option<Defect> {
    let joined = text.replace("\\\n", " ");
    let (mut section, mut settings) = ("", Vec::new());
    for line in joined.lines().map(str::trim) {
        match line.split_once('=') {
            // A value that is not known may hold more lines.
            _ if line.starts_with(|it: char| !it.is_ascii()) => return None,
            _ if line.starts_with('[') => section = line,
            Some((key, value)) if section == "[Service]" => {
                settings.push((key.trim(), value.trim()))
            }
            _ => {}
        }
    }
    let last = |key: &str| settings.iter().rfind(|it| it.0 == key).map(|it| it.1);
    let refused = |why: &str, help: &str| Defect {
        why: why.into(),
        help: help.into(),
        fails_the_start: true,
    };
    let only_stops =
        last("RemainAfterExit").is_some() && last("Type").is_none_or(|it| it == "oneshot");
    let Some(command) = last("ExecStart").or(last("ExecStop").filter(|_| only_stops)) else {
        return Some(refused("it has no ExecStart under [Service]", "add one, spelt just so"));
    };
    let words = Vec::from_iter(command.split_whitespace().map(|it| it.trim_matches(['"', '\''])));
    let program = words.first()?.trim_start_matches(['@', '+', '!', ':']);
    if program.starts_with('-') || !program.is_ascii() || program.contains(['%', '$']) {
        return None;
    }
    let needs_a_path = program.contains('/') || host.image().is_some_and(|it| it.is_el7());
    if !program.starts_with('/') && needs_a_path {
        return Some(refused(
            &format!("its program {program} is not an absolute path"),
            "write the whole path",
        ));
    }
    // Each of these may make what the service needs, or move where that lies.
    if ["ExecStartPre", "RootDirectory", "RuntimeDirectory", "StateDirectory"]
        .into_iter()
        .any(|it| last(it).is_some())
    {
        return None;
    }
    let folder = last("WorkingDirectory").filter(|it| it.starts_with('/'));
    let missing = |what: &str, path: Option<&str>| {
        let path = path.filter(|it| it.starts_with('/'))?;
        Some((format!("its {what} {path} does not exist"), host.misses(path)?))
    };
    let fails_the_start = last("Type").is_some_and(|it| AWAITED_TYPES.has(it));
    if let Some((why, help)) = missing("EnvironmentFile", last("EnvironmentFile")) {
        return Some(refused(&why, &help));
    }
    let compose = match &words[..] {
        [_, "compose", rest @ ..] if base_name(program) == "docker" => Some(rest),
        [_, rest @ ..] if base_name(program) == "docker-compose" => Some(rest),
        _ => None,
    };
    let (why, help) = missing("WorkingDirectory", folder)
        .or_else(|| missing("program", Some(program)))
        .or_else(|| cannot_be_run(program, host))
        .or_else(|| {
            let refusal = docker::judge_compose(compose?, folder.unwrap_or("/"), host)?;
            Some((refusal.why, refusal.help))
        })?;
    Some(Defect { why, help, fails_the_start })
}

fn cannot_be_run(program: &str, host: &dyn Host) -> Option<(String, String)> {
    let (why, help) = match host.file(program) {
        File::Text { is_executable: Some(false), .. } => ("is not executable", "add `chmod +x`"),
        File::Text { text, .. } if !text.starts_with("#!") && text.is_ascii() => {
            ("has no #! line", "start it with #!/bin/bash")
        }
        File::Absent(_) | File::Unknown => {
            return missing_program(base_name(program), host).map(|it| (it.why, it.help));
        }
        _ => return None,
    };
    Some((format!("its program {program} {why}"), help.into()))
}
