//! Says in words why a stack ended as it did, and how far a success can be trusted.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use ros_engine::{Phase, ScriptId, View, WaitView};
use ros_model::text::{count, last_lines, one_line, short_line};
use ros_model::time::{SECOND, stopwatch};
use ros_model::{Doubt, Gap, Lack, ResourcePath};
use ros_verdict::stories::{Standing, Story, of_others, of_wait};
use ros_verdict::{Blame, Leftover, OUTPUT_LINES};

use crate::{advice, stories};

/// How many commands are shown for one script. `--json` has them all.
const SHOWN: usize = 8;

/// A paragraph: a sentence, and indented lines of evidence.
pub(crate) struct Finding {
    /// Who it is about, if about scripts, and then what is said.
    pub subject: String,
    pub text: String,
    pub evidence: Evidence,
    /// The evidence is that of the first.
    pub scripts: Vec<ScriptId>,
    /// The place of its wait among those that have started. Those with none come last.
    pub wait: usize,
    pub standing: Standing,
    pub is_earlier: bool,
    /// Its place among the verdict's causes.
    pub rank: Option<usize>,
    pub has_a_failed_command: bool,
}

/// The verdict's causes by their scripts, each with its place in the list.
type Causes<'a> = HashMap<ScriptId, (usize, &'a Blame)>;

/// Lines, each ready to be shown.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Evidence {
    /// The place of a cause in the user's file.
    pub cause: Vec<String>,
    pub stubbed: Vec<String>,
    pub failed: Vec<String>,
    pub output: Vec<String>,
    pub notes: Vec<String>,
}

pub(crate) fn explain(stack: &View, causes: &[Blame]) -> Vec<Finding> {
    let causes = causes.iter().enumerate().filter_map(|(rank, it)| Some((it.script?, (rank, it))));
    let causes = &Causes::from_iter(causes);
    let (mut findings, mut told) = (Vec::new(), HashSet::new());
    for (index, wait) in stack.waits().enumerate() {
        let stories = of_wait(stack, &wait);
        told.extend(stories.iter().map(|story| story.script.id));
        findings.extend(timeout(stack, &wait, stories.is_empty()));
        let worded = stories.into_iter().map(|it| (stories::of_sender(stack, &it, &wait), it));
        findings.extend(grouped(stack, worded, index, causes));
    }
    let others = of_others(stack, &told).into_iter();
    let worded =
        others.filter_map(|it| Some((stories::of_other(stack, &it, !told.is_empty())?, it)));
    findings.extend(grouped(stack, worded, stack.waits().count(), causes));
    // A timeout leads up to its causes.
    findings.sort_by_key(|it| {
        let is_sound = it.standing == Standing::Fine && !it.has_a_failed_command;
        (it.is_earlier, !it.scripts.is_empty(), it.rank.unwrap_or(usize::MAX), is_sound)
    });

    // A script that holds two handles has two findings, and one showing of its evidence is enough.
    let mut shown = HashSet::new();
    for Finding { subject, text, evidence, scripts, .. } in &mut findings {
        if !shown.insert((scripts.first().copied(), evidence.clone())) {
            *evidence = Evidence::default();
        }
        let Evidence { cause, stubbed, failed, output, notes } = evidence;
        for line in
            [cause, stubbed, failed, output, notes].into_iter().flatten().chain([subject, text])
        {
            *line = short_line(line, 300);
        }
    }
    findings
}

fn timeout(stack: &View, wait: &WaitView, has_no_senders: bool) -> Option<Finding> {
    if !wait.has_timed_out || wait.is_undecided {
        return None;
    }
    let seconds = wait.timeout_seconds;
    let mut notes =
        Vec::from_iter(wait.unstarted_senders().into_iter().map(|(sender, blockers)| {
            let blockers = Vec::from_iter(blockers.into_iter().map(|it| &**it)).join(" and ");
            format!("{sender} holds the handle but never started: it waits for {blockers}")
        }));
    notes.extend(repeated_ids(wait));
    if has_no_senders && notes.is_empty() && stack.options().closed {
        notes.push(format!("no script that was started holds the URL of {}", wait.handle));
    }
    Some(Finding {
        subject: wait.path.to_string(),
        text: format!("timed out after {seconds} s ({}).", stopwatch(seconds * SECOND)),
        evidence: Evidence { notes, ..Evidence::default() },
        scripts: Vec::new(),
        wait: 0,
        standing: Standing::WentWrong,
        is_earlier: false,
        rank: None,
        has_a_failed_command: false,
    })
}

/// A common reason why a wait has fewer signals than were sent.
pub(crate) fn repeated_ids(wait: &WaitView) -> Option<String> {
    let signals = count(wait.replaced, "signal");
    (wait.replaced > 0)
        .then(|| format!("{signals} had the id of an earlier one, and each id counts once"))
}

/// One finding for all the hosts of a resource with the same story and the same cause. What went wrong comes first.
fn grouped<'a>(
    stack: &View,
    stories: impl Iterator<Item = (String, Story<'a>)>,
    wait: usize,
    causes: &Causes,
) -> Vec<Finding> {
    let has_completed = stack.status().phase == Phase::Complete && !stack.has_failed();
    // A script that holds two handles may have done right by one of them.
    let blame_of = |story: &Story| {
        let found = causes.get(&story.script.id).copied();
        found.filter(|_| has_completed || story.standing == Standing::WentWrong)
    };
    let mut groups = IndexMap::<_, Vec<Story>>::new();
    for (text, story) in stories {
        let (Story { script, standing, is_earlier, .. }, blame) = (&story, blame_of(&story));
        let likeness = match blame {
            None if *standing != Standing::WentWrong => None,
            None if script.succeeded() => script.failed().pop(),
            _ => Some(likeness(&story)),
        };
        let line = blame.map(|(_, it)| it.place.as_ref().map(|place| place.line));
        let key = (*standing, *is_earlier, script.resource, script.label, text, (line, likeness));
        groups.entry(key).or_default().push(story);
    }
    groups.sort_by_cached_key(|(standing, ..), _| *standing);
    let findings =
        groups.into_iter().map(|((standing, is_earlier, resource, label, text, _), stories)| {
            let (first, more) = (&stories[0], stories.len() - 1);
            let others =
                if more > 0 { format!(" and {}", count(more, "more host")) } else { String::new() };
            let (rank, blame) = blame_of(first).unzip();
            Finding {
                subject: format!("{resource} on {}{others}:", first.script.host_name),
                text: format!("{label} {text}"),
                evidence: evidence(stack, first, blame),
                scripts: stories.iter().map(|story| story.script.id).collect(),
                wait,
                standing,
                is_earlier,
                rank,
                has_a_failed_command: first.script.failed_count > 0,
            }
        });
    findings.collect()
}

/// What tells one failure from another: the last command to fail, and the last words. The host's own name does not.
fn likeness(Story { script, signal, .. }: &Story) -> String {
    let (failed, output) = (script.failed().pop(), script.output());
    let said = signal.filter(|_| failed.is_none()).map(|(it, _)| it.reason.to_string());
    // A program's own error may hold the time, or a process id.
    let last = last_lines(&output, 1)
        .concat()
        .replace(|it: char| it.is_ascii_digit() && failed.is_some(), "");
    let all = [failed.unwrap_or_default(), said.unwrap_or_default(), last].join("\n");
    let name = script.host_name.to_string();
    let names =
        [script.host.to_string(), name.clone(), name.replace(|it: char| it.is_ascii_digit(), "")];
    names.iter().fold(all, |all, name| all.replace(name, ""))
}

/// Those are nearest to how it ended.
fn last_commands(word: &str, lines: &[String]) -> Vec<String> {
    let hidden = lines.len().saturating_sub(SHOWN);
    let before = (hidden > 0).then(|| format!("{word} … {hidden} before these"));
    before.into_iter().chain(lines[hidden..].iter().map(|line| format!("{word} {line}"))).collect()
}

fn evidence(
    stack: &View,
    Story { script, standing, .. }: &Story,
    blame: Option<&Blame>,
) -> Evidence {
    let stubbed = last_commands("stubbed:", &script.stubbed());
    let mut others = script.failed();
    let mut failed = match blame.and_then(|it| Some((it.has_failed, it.command.as_ref()?))) {
        // A harmless failure must not be read as the cause.
        Some((has_failed, command)) => {
            let own = command.lines().next().filter(|_| has_failed);
            others.retain(|it| Some(&**it) != own);
            let own = own.map(|it| format!("failed:  {it}"));
            own.into_iter().chain(last_commands("also failed:", &others)).collect()
        }
        None => last_commands("failed: ", &others),
    };
    let at = blame
        .and_then(|it| Some(format!("at:      {}: {}", it.place.as_ref()?, it.written_command()?)));
    let cause = Vec::from_iter(at);
    let mistakes = stack.facts().fleet[script.id].seen.mistakes.iter().filter_map(advice::mistake);
    let mistakes = mistakes.map(|it| stack.hide(&it)).take(SHOWN);
    let noted = |notes: IndexSet<String>| notes.into_iter().map(|note| format!("note:    {note}"));
    if *standing != Standing::WentWrong {
        return Evidence { cause, stubbed, failed, ..Evidence::default() };
    }
    // The output of a host that did no harm would bury that of the cause.
    if blame.is_none() && script.succeeded() && stack.has_failed() {
        return Evidence {
            stubbed,
            failed,
            notes: noted(mistakes.collect()).collect(),
            ..Evidence::default()
        };
    }
    // There we see no commands, and its agent does.
    let error =
        script.error().filter(|_| script.is_on_a_real_machine && script.exit_code.is_some());
    failed.extend(error.map(|error| format!("failed:  {error}")));
    let output = last_lines(&script.output(), OUTPUT_LINES)
        .iter()
        .map(|line| format!("output:  {line}"))
        .collect();
    let reason = script.failure_in_doubt().map(|said| format!("reason:  {said}"));
    let note = ros_verdict::note(stack, script).and_then(|it| advice::note(stack, it));
    let notes = reason.into_iter().chain(noted(mistakes.chain(note).collect())).collect();
    Evidence { cause, stubbed, failed, output, notes }
}

/// A sentence for each mistake and each script that went wrong, or never ended, in a stack that completes.
pub(crate) fn unnoticed_failures(stack: &View) -> Vec<String> {
    let has_succeeded =
        stack.status().phase == Phase::Complete && !stack.has_failed() && !stack.is_gone();
    let all = has_succeeded.then(|| ros_verdict::leftovers(stack)).into_iter().flatten();
    let unnoticed = all.filter(|(_, it)| !matches!(it, Leftover::NotRun(_)));
    unnoticed.map(|(resource, it)| leftover(stack, resource, &it)).collect()
}

/// In a sentence.
pub fn leftover(stack: &View, resource: &ResourcePath, leftover: &Leftover) -> String {
    let (script, advice) = match leftover {
        Leftover::Mistake(it) => {
            return stack.hide(&format!("{resource}: {}", advice::mistake(it).unwrap_or_default()));
        }
        Leftover::Uninstalled(at, why) => {
            let gap = Gap { at: Some((*at).clone()), lack: Lack::Uninstalled((*why).into()) };
            return advice::each(stack, &[Doubt::Gap(resource.clone(), gap)]).concat();
        }
        Leftover::NotRun(why) => return format!("{resource} was not run: it {why}"),
        Leftover::Unfinished(script) => (script, "It may hang, or fail later"),
        Leftover::Failure(script, doubts) if !doubts.is_empty() => {
            (script, "That may be for what a sandbox lacks")
        }
        Leftover::Failure(script, _) => (script, "On ROS nobody would be told"),
    };
    let outcome = one_line(&script.outcome(), 200);
    format!("the {} of {resource} {outcome}, and nothing waits for it. {advice}", script.label)
}

/// What the user should know whatever the verdict.
pub(crate) fn warnings(stack: &View, of_the_run: &[String]) -> Vec<String> {
    let mut warnings = IndexSet::<String>::from_iter(of_the_run.to_vec());
    for script in stack.scripts() {
        warnings.extend(script.unfetched.iter().map(|program| {
            format!(
                "{} calls {program} but never fetched it, and no stock image holds it. \
                 If yours does, pass --preinstalled",
                script.resource
            )
        }));
    }
    warnings.extend(stack.warnings());
    warnings.into_iter().collect()
}
