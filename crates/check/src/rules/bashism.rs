//! The rules for shell that the host's own does not have.

use ros_shell::dialects::{Feature, Shell, lacking};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Start;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "bashism",
    severity: Severity::Error,
    summary: "A script that sh runs needs bash; an error where its image's sh stops there",
    test: Test::Script(needs_bash),
};

pub(super) const NEWER_BASH: Rule = Rule {
    name: "newer-bash",
    severity: Severity::Error,
    summary: "A script needs a newer bash than its image has",
    test: Test::Script(needs_a_newer_bash),
};

fn needs_bash(stack: &Stack, script: &Script, findings: &mut Findings) {
    let Some((why, help)) = why_sh(script) else { return };
    let old_sh =
        script.image.and_then(|it| it.bash()).map(|version| Shell::Bash { version, is_sh: true });
    let own_sh =
        if script.image.is_some_and(|it| it.is_debians()) { Some(Shell::Dash) } else { old_sh };
    let newer = own_sh
        .filter(|it| *it != Shell::Dash)
        .map(|_| lacked_by_its_bash(script))
        .unwrap_or_default();
    let own = own_sh.map(|it| lacked(script, it)).unwrap_or_default();
    let gravest = own
        .into_iter()
        .filter(|it| !newer.contains(it))
        .min_by_key(|it| (!it.stops_the_script, it.at));
    let (feature, severity, effect) = match (gravest, script.image) {
        (Some(it), Some(image)) => {
            let (severity, effect) = effect(&it);
            (it, severity, format!("the sh of {image} does not have it, {effect}"))
        }
        _ if !script.text.as_str().starts_with('#') => return,
        _ => {
            let Some(it) = lacked(script, Shell::Dash).into_iter().min_by_key(|it| it.at) else {
                return;
            };
            (
                it,
                Severity::Note,
                "it works where sh is bash, as on CentOS, and not on Debian and Ubuntu".into(),
            )
        }
    };
    let message = format!("{} needs bash, but {why}", feature.what);
    findings.add_as(severity, stack.locate(script, feature.at), [&message, &effect, help]);
}

fn needs_a_newer_bash(stack: &Stack, script: &Script, findings: &mut Findings) {
    let Some((image, version)) = script.image.and_then(|it| Some((it, it.bash()?))) else {
        return;
    };
    for feature in lacked_by_its_bash(script) {
        let message = format!(
            "{} is not in bash {}.{}, which {image} has",
            feature.what,
            version / 100,
            version % 100
        );
        let (severity, effect) = effect(&feature);
        let texts = [
            &message,
            &format!("that bash does not know it, {effect}"),
            "write it in another way, or choose a newer image",
        ];
        findings.add_as(severity, stack.locate(script, feature.at), texts);
    }
}

/// Why sh runs it, and how to change that.
fn why_sh(script: &Script) -> Option<(&'static str, &'static str)> {
    const HELP: &str = "start it with #!/bin/bash";
    match script.start {
        Start::Shell { posix: true, .. } => Some(("the script asks for sh", HELP)),
        Start::Shell { .. } if !script.text.as_str().starts_with("#!") => {
            Some(("a command with no #! line is run by sh", HELP))
        }
        Start::CloudConfig => Some(("cloud-init runs this with sh", "run it with `bash -c`")),
        _ => None,
    }
}

fn lacked_by_its_bash(script: &Script) -> Vec<Feature> {
    let is_bash = match why_sh(script) {
        Some(_) => script.image.is_some_and(|it| !it.is_debians()),
        None => script.text.as_str().lines().next().is_some_and(|it| it.contains("bash")),
    };
    let version = script.image.and_then(|it| it.bash()).filter(|_| is_bash);
    version.map(|version| lacked(script, Shell::Bash { version, is_sh: false })).unwrap_or_default()
}

/// With their places in the script.
fn lacked(script: &Script, shell: Shell) -> Vec<Feature> {
    let has_errexit = matches!(&script.start, Start::Shell { flags, .. } if flags.contains('e'));
    let mut all = Vec::new();
    for code in &script.behaviour.code {
        for mut feature in lacking(&code.text, shell, has_errexit) {
            feature.at = code.origin(feature.at);
            all.extend(script.text.is_literal(feature.at).then_some(feature));
        }
    }
    all
}

fn effect(feature: &Feature) -> (Severity, &'static str) {
    match feature.stops_the_script {
        true => (Severity::Error, "so the script ends there"),
        false => (Severity::Warning, "so this command fails or does something else"),
    }
}
