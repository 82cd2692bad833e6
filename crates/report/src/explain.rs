//! Says in words why a stack ended as it did, and how far a success can be trusted.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use ros_engine::{Happening, Phase, ScriptId, ScriptKind, ScriptView, SenderView, View, WaitView};
use ros_model::System;
use ros_model::text::{count, last_lines, one_line};
use ros_model::time::{SECOND, stopwatch};
use ros_signal::Status;
use ros_sim::Notes;

/// How many commands, and lines of output, are shown for one script. `--json` has them all.
const SHOWN: usize = 8;

/// A paragraph: a sentence, and indented lines of evidence.
pub(crate) struct Finding {
    pub headline: String,
    pub details: Vec<String>,
    /// The script that it is about, if any.
    script: Option<ScriptId>,
}

/// What is to be said of one script.
struct Story<'a> {
    script: ScriptView<'a>,
    text: String,
    went_wrong: bool,
}

pub(crate) fn explain(stack: &View) -> Vec<Finding> {
    let mut findings = Vec::from_iter(stack.waits().flat_map(|wait| explain_wait(stack, &wait)));
    // A script that holds no handle can still be why a stack failed, or be quietly broken.
    let told: HashSet<_> = stack.waits().flat_map(|wait| wait.senders()).collect();
    let stories =
        stack.scripts().filter(|script| !told.contains(&script.id)).filter_map(|script| {
            let went_wrong = script.failed_count > 0 || !script.succeeded();
            let text = match script.stubbed_count {
                _ if went_wrong => script.outcome(),
                // Where no script signals, nothing else would list what was stubbed.
                stubbed @ 1.. if told.is_empty() => {
                    format!("{} after {}", script.outcome(), count(stubbed, "stubbed command"))
                }
                _ => return None,
            };
            Some(Story { script, text, went_wrong })
        });
    findings.extend(grouped(stories));

    // A script that holds two handles has two findings, and one showing of its evidence is enough.
    let mut shown = HashSet::new();
    for finding in &mut findings {
        if !shown.insert((finding.script, finding.details.clone())) {
            finding.details.clear();
        }
        for line in finding.details.iter_mut().chain([&mut finding.headline]) {
            *line = one_line(line, 300);
        }
    }
    findings
}

fn explain_wait(stack: &View, wait: &WaitView) -> Vec<Finding> {
    let (path, sent, mut senders) = (wait.path, sent_to(stack, wait), wait.senders());
    senders.extend(sent.keys());
    senders.sort_unstable();
    senders.dedup();

    let mut findings = Vec::new();
    if wait.has_timed_out && !wait.is_undecided {
        let seconds = wait.timeout_seconds;
        let headline =
            format!("{path} timed out after {seconds} s ({}).", stopwatch(seconds * SECOND));
        let mut details =
            Vec::from_iter(wait.unstarted_senders().into_iter().map(|(sender, blockers)| {
                let blockers = Vec::from_iter(blockers.into_iter().map(|it| &**it)).join(" and ");
                format!("{sender} holds the handle but never started: it waits for {blockers}")
            }));
        if senders.is_empty() && details.is_empty() && stack.options().closed {
            details.push(format!("no script that was started holds the URL of {}", wait.handle));
        }
        findings.push(Finding { headline, details, script: None });
    }

    let stories = senders.into_iter().map(|id| {
        let (script, outcome) = (stack.script(id), stack.script(id).outcome());
        let Some((status, SenderView { failed, stubbed, .. })) = sent.get(&id) else {
            let text = format!("{outcome}; no signal came from it for {path}");
            return Story { script, text, went_wrong: true };
        };
        let after = match script.is_on_a_vm && failed + stubbed == 0 {
            true => String::new(),
            false => format!(" after {failed} failed and {}", count(*stubbed, "stubbed command")),
        };
        let text = format!("signalled {status}{after}, and {outcome}");
        Story { script, text, went_wrong: *status == Status::Failure }
    });
    findings.extend(grouped(stories));
    findings
}

/// Each script's first FAILURE to the wait's handle, or else its last signal.
fn sent_to<'a>(stack: &'a View, wait: &WaitView) -> HashMap<ScriptId, (Status, SenderView<'a>)> {
    let mut sent = HashMap::new();
    for event in stack.events().filter(|event| event.resource == wait.handle) {
        if let Happening::Signal { status, sender: Some(sender), .. } = event.what
            && let Some(script) = sender.script
            && !matches!(sent.get(&script), Some((Status::Failure, _)))
        {
            sent.insert(script, (status, sender));
        }
    }
    sent
}

/// One finding for all the hosts of a resource with the same story. What went wrong comes first.
fn grouped<'a>(stories: impl Iterator<Item = Story<'a>>) -> Vec<Finding> {
    let mut groups = IndexMap::<_, Vec<ScriptView>>::new();
    for Story { script, text, went_wrong } in stories {
        groups.entry((script.resource, script.label, text, went_wrong)).or_default().push(script);
    }
    groups.sort_by_cached_key(|(.., went_wrong), _| !went_wrong);
    let findings = groups.into_iter().map(|((resource, label, text, went_wrong), scripts)| {
        let (first, more) = (&scripts[0], scripts.len() - 1);
        let others =
            if more > 0 { format!(" and {}", count(more, "more host")) } else { String::new() };
        Finding {
            headline: format!("{resource} on {}{others}: {label} {text}", first.host),
            details: evidence(first, went_wrong),
            script: Some(first.id),
        }
    });
    findings.collect()
}

fn evidence(script: &ScriptView, went_wrong: bool) -> Vec<String> {
    let mut details = Vec::new();
    for (word, lines) in [("stubbed:", script.stubbed()), ("failed: ", script.failed())] {
        // The last ones, which are nearest to how it ended.
        let hidden = lines.len().saturating_sub(SHOWN);
        details.extend((hidden > 0).then(|| format!("{word} … {hidden} before these")));
        details.extend(lines[hidden..].iter().map(|line| format!("{word} {line}")));
    }
    if went_wrong {
        details.extend(
            last_lines(&script.output(), SHOWN).iter().map(|line| format!("output:  {line}")),
        );
        details.extend(script.failure_in_doubt().map(|said| format!("reason:  {said}")));
        details.extend(script.blame().map(|note| format!("note:    {note}")));
    }
    details
}

/// A sentence for each resource whose user data went wrong with nothing waiting for it.
pub(crate) fn unnoticed_failures(stack: &View) -> Vec<String> {
    let told: HashSet<_> = stack.waits().flat_map(|wait| wait.senders()).collect();
    let mut all = IndexMap::new();
    let is_unwatched = |it: &ScriptView| it.kind == ScriptKind::UserData && !told.contains(&it.id);
    for script in stack.scripts().filter(is_unwatched).filter(|it| it.has_ended_badly()) {
        let advice = match script.excuses().is_empty() {
            true => "--strict makes that a failure",
            false => "That may be for what a sandbox lacks",
        };
        let (resource, outcome) = (script.resource, one_line(&script.outcome(), 200));
        let sentence =
            || format!("the user data of {resource} {outcome}, and nothing waits for it. {advice}");
        all.entry(resource).or_insert_with(sentence);
    }
    all.into_values().filter(|_| stack.status().phase == Phase::Complete).collect()
}

/// What the user should know whatever the verdict.
pub(crate) fn warnings(stack: &View, notes: &Notes) -> Vec<String> {
    let mut warnings = IndexSet::<String>::from_iter(notes.warnings.clone());
    for script in stack.scripts() {
        warnings.extend(script.unfetched.iter().map(|program| {
            format!(
                "{} calls {program} but never fetched it, and no stock image holds it. \
                 If yours does, pass --preinstalled",
                script.resource
            )
        }));
    }
    for script in stack.scripts().filter(|it| it.kind != ScriptKind::RcLocal && !it.is_on_a_vm) {
        let has_dash = matches!(script.system(), System::Debian | System::Ubuntu);
        if has_dash && script.text().split_whitespace().next() == Some("#!/bin/sh") {
            warnings.insert(format!(
                "{}'s /bin/sh is bash here, and dash on its image. `ros-mock check --notes` lists what dash lacks",
                script.resource
            ));
        }
    }
    for event in stack.events() {
        if let Happening::Warning(text) = event.what {
            warnings.insert(text.to_string());
        }
    }
    warnings.into_iter().collect()
}
