//! Explains a failed resource from its reason.

use ros_check::Severity;
use ros_model::text::one_line;
use ros_verdict::Blame;

use crate::account::{Account, Conclusion};
use crate::reported;
use crate::script::Script;
use crate::search::{Evidence, trace};
use crate::template::{Templates, is_named};

/// The rules of `check` that find a way to send no signal, and are no errors.
const SILENCES: [&str; 3] = ["silent-path", "never-returns", "timeout-order"];

/// For a reason as the console shows it, or any part of one. Output may follow it.
pub fn of_reason(templates: &Templates, reason: &str) -> Account {
    let mut account = Account::default();
    let reason = templates.0.iter().fold(reason.to_owned(), |text, it| it.mask.apply_to_log(&text));
    let (failed, said) = split(&reason);
    // The reason of a failed build names the server first, and then the image's script.
    let built = said.split_once("the script of ").filter(|_| reason.contains("ImageBuildFailed"));
    let (failed, said) = built.and_then(|(_, it)| it.split_once(' ')).unwrap_or((failed, said));
    if !failed.is_empty() && !templates.0.iter().any(|it| it.has(failed)) {
        account.note(format!(
            "The reason does not fit this template, which has no resource {failed}."
        ));
    } else if is_a_timeout(&reason) {
        silence(templates, failed, &mut account);
    } else {
        let is_stuck = reason.contains("ExecutionTimeout");
        let evidence =
            Evidence { failed, resource: failed, words: said, is_stuck, ..Evidence::default() };
        if !trace(templates, evidence, &mut account) {
            untraced(templates, failed, said, &mut account);
        }
    }
    account
}

/// The innermost resource that a reason names, and what follows.
pub(crate) fn split(reason: &str) -> (&str, &str) {
    let (mut name, mut rest) = ("", reason);
    while let Some((before, after)) = rest.split_once("resources.")
        && (name.is_empty()
            || before.trim().is_empty()
            || before.contains("Resource ") && !before.contains('\n'))
        && let Some((path, said)) = after.split_once(':').filter(|(it, _)| !it.contains(' '))
    {
        (name, rest) = (path.rsplit("resources.").next().unwrap_or(path), said);
    }
    (name, rest.trim_start_matches([':', ' ']).trim())
}

pub(crate) fn is_a_timeout(reason: &str) -> bool {
    let is_bare = |it: &str| {
        it.ends_with(" received") && it.contains(" of ")
            || it.ends_with("timed out")
            || it == "timeout"
    };
    reason.contains("WaitConditionTimeout")
        || reported::reports(reason).is_empty()
            && is_bare(reason.to_lowercase().trim_end_matches([':', '.', ' ', '\n']))
}

/// For a resource whose reason leads to no step.
pub(crate) fn untraced(templates: &Templates, name: &str, said: &str, account: &mut Account) {
    // A server that ROS could not make has never run its user data.
    let scripts = Vec::from_iter(templates.0.iter().flat_map(|it| it.scripts_of(name)));
    let awaits_a_script =
        scripts.iter().any(|it| it.command.is_some() || !is_named(&it.resource, name));
    let is_a_misfit = account.notes.iter().any(|it| it.contains("does not fit"));
    let report = reported::reports(said).into_iter().next();
    let error = report
        .as_ref()
        .map_or_else(|| one_line(said, 500), |it| format!("the script {}", it.ending));
    let host = report.as_ref().and_then(|it| it.host.map(str::to_owned));
    let cause = Blame { resource: name.into(), host, error: Some(error), ..Blame::default() };
    match () {
        () if is_a_misfit => {}
        () if name.is_empty() => account.note("The reason names no resource and no step of this template. Give all of it, as the stack's events have it."),
        () if awaits_a_script || templates.0.is_empty() => {
            let build = templates.0.iter().find_map(|it| it.place_of_a_build(name));
            let is_a_build = build.is_some();
            account.suspect(Blame { place: build, ..cause });
            account.note(match report {
                _ if is_a_build => "The reason names no step of the image's script. Add the end of its output.",
                Some(_) => "The guard has named no line. It can only in bash, so start the script with #!/bin/bash.",
                None if scripts.iter().any(|it| it.guard.is_some()) => "The reason names no step. A Sync command names it in its output, which ECS keeps.",
                None => "The reason names no step. A command's output may, which ECS keeps. After `ros-mock fix`, a script names its own line.",
            });
        }
        () => account.blame(Blame { place: templates.0.iter().find_map(|it| it.place_of(name)), ..cause }),
    }
}

/// For a wait that has not had its signals, with nothing known of its hosts.
pub(crate) fn silence(templates: &Templates, wait: &str, account: &mut Account) {
    let Some(template) = templates.0.iter().find(|it| wait.is_empty() || it.has(wait)) else {
        return account.suspect(Blame {
            resource: wait.into(),
            error: Some("it has not had its signals".into()),
            ..Blame::default()
        });
    };
    let senders = Vec::from_iter(template.scripts_of(wait).filter(|it| !it.waits.is_empty()));
    let mut findings = template.findings();
    findings.retain(|it| {
        let is_about_it = is_named(&it.resource, wait)
            || senders.iter().any(|script| is_named(&script.resource, &it.resource));
        it.is_proof
            || is_about_it && (it.severity == Severity::Error || SILENCES.contains(&it.rule))
    });
    findings.sort_by_key(|it| (!it.is_proof, it.severity));
    for finding in findings {
        let place = template.masked(template.places.at(finding.position));
        let error = Some(template.mask.apply(&format!("{}; {}", finding.message, finding.help)));
        let cause = Blame {
            resource: finding.resource,
            command: place.text.clone(),
            place: Some(place),
            error,
            ..Blame::default()
        };
        if finding.is_proof { account.blame(cause) } else { account.suspect(cause) }
    }
    for facts in &senders {
        let script = Script::new(facts, None);
        let awaited = facts.waits.iter().filter(|it| wait.is_empty() || is_named(&it.name, wait));
        let signal = awaited.filter_map(|it| script.text.rfind(&it.curl_cli)).max();
        let error = Some("it could have sent the signal, unless a step before this hung or the host has no way to ROS".into());
        account.suspect(Blame { error, ..template.blame(&script, signal.unwrap_or(0)) });
    }
    if senders.is_empty() && account.causes.is_empty() {
        account.note("No script of this template holds the handle of that wait, so its signal must come from elsewhere.");
    }
    if account.conclusion != Conclusion::Found {
        account.note("The stack does not say which of these has happened. The host knows: see /var/log/cloud-init-output.log there.");
    }
}
