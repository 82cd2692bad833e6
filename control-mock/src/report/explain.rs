//! Says in words why a stack ended as it did, and how far a success can be trusted.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use ros_signal::Status;

use super::{Mask, blame};
use crate::sim::{Override, Simulator};
use crate::stack::{Script, ScriptKind, Sender, Stack, State, Step, System, Wait, What};
use crate::text::{count, last_lines, one_line};
use crate::time::{SECOND, stopwatch};
use crate::wait::Verdict;

/// How many commands, and lines of output, are shown for one script. `--json` has them all.
const SHOWN: usize = 8;

/// What the stack itself does not know about how it was run.
pub(crate) struct Context {
    overrides: Vec<Override>,
    shortfall: Option<String>,
}

impl Context {
    pub(crate) fn of(simulator: &Simulator) -> Self {
        Self {
            overrides: simulator.settings.overrides.clone(),
            shortfall: simulator.shortfall().map(str::to_owned),
        }
    }
}

/// A paragraph: a sentence, and indented lines of evidence.
pub(crate) struct Finding {
    pub headline: String,
    pub details: Vec<String>,
    /// The job that it is about, if any.
    script: Option<String>,
}

/// Each script's first FAILURE, or else its last signal, by the script's index.
type Sent<'a> = HashMap<usize, (Status, &'a Sender)>;

pub(super) fn explain(stack: &Stack, context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, wait) in stack.waits() {
        findings.extend(explain_wait(stack, path, wait, context));
    }
    // A script that holds no handle can still be why a stack failed, or be quietly broken.
    let told: HashSet<_> =
        stack.waits().flat_map(|(_, wait)| stack.senders(&wait.handle)).collect();
    let story = |(index, script): (usize, &Script)| match script.stubbed.count {
        _ if script.failed.count > 0 || !script.succeeded() => {
            Some((index, script.outcome(), true))
        }
        // Where no script signals, nothing else would say how little a success means.
        stubbed @ 1.. if told.is_empty() => Some((
            index,
            format!("{} after {}", script.outcome(), count(stubbed, "stubbed command")),
            false,
        )),
        _ => None,
    };
    let others = stack.scripts.iter().enumerate().filter(|(index, _)| !told.contains(index));
    findings.extend(grouped(stack, others.filter_map(story), context));

    // A script that holds two handles has two findings, and one showing of its evidence is enough.
    let mut shown = HashSet::new();
    for finding in findings.iter_mut().filter(|it| !it.details.is_empty()) {
        if !shown.insert((finding.script.clone(), finding.details.clone())) {
            finding.details.clear();
        }
    }

    let mask = Mask::of(stack);
    for finding in &mut findings {
        for line in finding.details.iter_mut().chain([&mut finding.headline]) {
            *line = one_line(&mask.log(line), 300);
        }
    }
    findings
}

fn explain_wait(stack: &Stack, path: &str, wait: &Wait, context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    let sent = sent_to(stack, &wait.handle);
    let mut senders = stack.senders(&wait.handle);
    senders.extend(sent.keys());
    senders.sort_unstable();
    senders.dedup();

    let timed_out = matches!(wait.condition.verdict(), Some(Verdict::Timeout { .. }));
    if timed_out && stack.resources[path].step != Step::Undecided {
        let seconds = wait.condition.timeout_seconds();
        let headline =
            format!("{path} timed out after {seconds} s ({}).", stopwatch(seconds * SECOND));
        let mut details: Vec<_> = stack
            .unstarted_senders(&wait.handle)
            .map(|(sender, resource)| {
                let blockers: Vec<_> =
                    stack.blockers(resource).into_iter().map(String::as_str).collect();
                format!(
                    "{sender} holds the handle but never started: it waits for {}",
                    blockers.join(" and ")
                )
            })
            .collect();
        if senders.is_empty() && details.is_empty() && stack.options.closed {
            details.push(format!("no script that was started holds the URL of {}", wait.handle));
        }
        findings.push(Finding { headline, details, script: None });
    }

    let stories = senders.into_iter().map(|index| {
        let outcome = stack.scripts[index].outcome();
        match sent.get(&index) {
            Some((status, Sender { failed, stubbed, .. })) => {
                let after =
                    format!("after {failed} failed and {}", count(*stubbed, "stubbed command"));
                (
                    index,
                    format!("signalled {status} {after}, and {outcome}"),
                    *status == Status::Failure,
                )
            }
            None => (index, format!("{outcome}; no signal came from it for {path}"), true),
        }
    });
    findings.extend(grouped(stack, stories, context));
    findings
}

fn sent_to<'a>(stack: &'a Stack, handle: &str) -> Sent<'a> {
    let mut sent = Sent::new();
    for event in stack.events().iter().filter(|event| event.resource == handle) {
        if let What::Signal { signal, sender: Some(sender), .. } = &event.what
            && let Some(script) = sender.script
            && sent.get(&script).is_none_or(|(status, _)| *status != Status::Failure)
        {
            sent.insert(script, (signal.status, sender));
        }
    }
    sent
}

/// One finding for all the hosts of a resource with the same story. The flag says that it went wrong.
fn grouped(
    stack: &Stack,
    stories: impl Iterator<Item = (usize, String, bool)>,
    context: &Context,
) -> Vec<Finding> {
    let mut groups = IndexMap::<_, Vec<&Script>>::new();
    for (index, story, wrong) in stories {
        let script = &stack.scripts[index];
        groups.entry((&script.resource, script.label(), story, wrong)).or_default().push(script);
    }
    let finding = |((resource, label, story, wrong), scripts): ((_, _, _, bool), Vec<&Script>)| {
        let others =
            (scripts.len() > 1).then(|| format!(" and {}", count(scripts.len() - 1, "more host")));
        let headline = format!(
            "{resource} on {}{}: {label} {story}",
            scripts[0].host,
            others.unwrap_or_default()
        );
        Finding {
            headline,
            details: evidence(stack, scripts[0], wrong, context),
            script: Some(scripts[0].job.clone()),
        }
    };
    groups.sort_by_cached_key(|(.., wrong), _| !wrong);
    groups.into_iter().map(finding).collect()
}

fn evidence(stack: &Stack, script: &Script, wrong: bool, context: &Context) -> Vec<String> {
    let mut details = Vec::new();
    for (word, calls) in [("stubbed:", &script.stubbed), ("failed: ", &script.failed)] {
        // The last ones, which are nearest to how it ended.
        let hidden = calls.listed.len().saturating_sub(SHOWN);
        details.extend((hidden > 0).then(|| format!("{word} … {hidden} before these")));
        details.extend(calls.listed[hidden..].iter().map(|line| format!("{word} {line}")));
    }
    if wrong {
        details.extend(
            last_lines(&script.output, SHOWN).into_iter().map(|line| format!("output:  {line}")),
        );
        details.extend(
            blame::note(stack, script, &context.overrides).map(|note| format!("note:    {note}")),
        );
    }
    details
}

/// What the user should know whatever the verdict.
pub(super) fn warnings(stack: &Stack, context: &Context) -> Vec<String> {
    let mut warnings = indexmap::IndexSet::new();
    warnings.extend(context.shortfall.clone());
    warnings.extend(context.overrides.iter().filter_map(|it| it.missed(stack)));
    for script in &stack.scripts {
        warnings.extend(script.unfetched.iter().map(|program| {
            format!(
                "{} calls {program} but never fetched it, and no stock image holds it. \
                 If yours does, pass --preinstalled",
                script.resource
            )
        }));
    }
    for script in stack.scripts.iter().filter(|script| script.kind != ScriptKind::RcLocal) {
        let has_dash =
            matches!(stack.hosts[&script.host].system(), System::Debian | System::Ubuntu);
        if has_dash && script.text().split_whitespace().next() == Some("#!/bin/sh") {
            warnings.insert(format!(
                "{}'s /bin/sh is bash here, and dash on its image. `ros-mock check --notes` lists what dash lacks",
                script.resource
            ));
        }
    }
    for event in stack.events() {
        if let What::Warning { text } = &event.what {
            warnings.insert(text.clone());
        }
    }
    warnings.into_iter().collect()
}

/// The resources of which nothing was simulated, by path, with their types.
pub(super) fn placeholders(stack: &Stack) -> IndexMap<String, String> {
    let made_up = stack
        .resources
        .iter()
        .filter(|(_, it)| it.is_complete() && matches!(it.state, State::Placeholder));
    made_up.map(|(path, resource)| (path.clone(), resource.r#type.clone())).collect()
}
