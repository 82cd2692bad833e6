//! Takes the scripts of a template one by one. A guard is renewed by taking it out and making it again.

use std::collections::BTreeMap;

use ros_check::deadline::Deadline;
use ros_check::guard::{Guard, VERSION};
use ros_check::survey::ScriptFacts;
use ros_model::Document;
use ros_template::Template;

use crate::choice::Choice;
use crate::draft::Draft;
use crate::guard_spec::GuardSpec;
use crate::options::{DeadlineChoice, Means, Options};
use crate::{form, notify_guard, verify};

pub struct ScriptReport {
    pub resource: String,
    /// Where it starts, in the file as it was.
    pub line: usize,
    pub outcome: Outcome,
    /// What it is not guarded against, though it has a guard.
    pub unguarded: Vec<String>,
    /// The lines that someone had added to its guard, and that go with it.
    pub dropped: Vec<String>,
    /// The commands that `--strict` makes fatal though they often fail with no harm done, each with its line.
    pub made_fatal: Vec<(usize, String)>,
}

pub enum Outcome {
    Guarded {
        /// What was wrong with the guard that it had, if it had one.
        renewed: Option<String>,
        deadline: Deadline,
        notes: Vec<String>,
        /// The stack goes by its exit code alone, and only its output can name a step.
        has_no_handle: bool,
    },
    AlreadyGuarded,
    /// It has no handle, and no Sync command runs it.
    NotAwaited,
    LeftAlone(String),
    Removed,
    HadNoGuard,
}

pub(crate) fn guard_all(mut draft: Draft, options: &Options) -> (Vec<u8>, Vec<ScriptReport>) {
    let first = draft.clone();
    let source = first.template.source();
    // The versions of one script start at the same place.
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, script) in first.scripts.iter().enumerate() {
        groups.entry(script.text.locate(source, 0)).or_default().push(index);
    }
    let report = |(start, indices): (usize, Vec<usize>)| {
        let (script, mut unguarded) = (&first.scripts[indices[0]], Vec::new());
        let outcome =
            guard(&mut draft, &indices, options, &mut unguarded).unwrap_or_else(Outcome::LeftAlone);
        let is_strict = |it: &ScriptFacts| it.guard.as_ref().is_some_and(|it| it.header.is_strict);
        let is_newly_strict = is_strict(&draft.scripts[indices[0]]) && !is_strict(script);
        let harmless = script.harmless_commands.iter().filter(|_| is_newly_strict);
        let line = |at| source.position(script.text.locate(source, at)).line;
        let made_fatal = harmless.map(|(at, name)| (line(*at), name.clone())).collect();
        let is_gone = matches!(outcome, Outcome::Guarded { .. } | Outcome::Removed);
        let edited = script.guard.as_ref().filter(|it| is_gone && !it.is_intact);
        let dropped = edited.map(|it| form::foreign_lines(&script.text.as_str()[it.span.clone()]));
        ScriptReport {
            dropped: dropped.unwrap_or_default(),
            resource: script.resource.clone(),
            line: source.position(start).line,
            outcome,
            unguarded,
            made_fatal,
        }
    };
    let mut reports = Vec::from_iter(groups.into_iter().map(report));
    if !options.removes {
        reports.extend(unread(&*first.template, first.checking));
    }
    (draft.file, reports)
}

/// The scripts whose text could not be worked out, which only other dialects have.
fn unread(
    template: &dyn Document,
    checking: &ros_check::Options,
) -> impl Iterator<Item = ScriptReport> {
    let findings = Template::of(template).is_none().then(|| ros_check::check(template, checking));
    findings.into_iter().flatten().flatten().filter(|it| it.rule == "unread-script").map(|it| {
        ScriptReport {
            resource: it.resource,
            line: it.position.line,
            outcome: Outcome::LeftAlone(it.message),
            unguarded: Vec::new(),
            dropped: Vec::new(),
            made_fatal: Vec::new(),
        }
    })
}

fn guard(
    draft: &mut Draft,
    indices: &[usize],
    options: &Options,
    unguarded: &mut Vec<String>,
) -> Result<Outcome, String> {
    let old = draft.scripts[indices[0]].guard.clone();
    Guard::remains(draft.scripts[indices[0]].text.as_str()).map_or(Ok(()), Err)?;
    if old.as_ref().is_some_and(|it| it.version > VERSION) {
        return Err("a later release of ros-mock has written its guard".into());
    }
    let bare = if old.is_some() { draft.without_guard(indices)? } else { draft.clone() };
    if options.removes {
        *draft = bare;
        return Ok(if old.is_some() { Outcome::Removed } else { Outcome::HadNoGuard });
    }
    // Forced conditions may make a stack that cannot be, so they count only where nothing else does.
    let mut versions = Vec::from_iter(indices.iter().map(|&it| &bare.scripts[it]));
    let first_text = versions[0].text.as_str();
    if versions.iter().any(|it| !it.is_forced) {
        versions.retain(|it| !it.is_forced || it.text.as_str() != first_text);
    }
    if versions[0].is_supervised {
        return Ok(Outcome::AlreadyGuarded);
    }
    let is_deadline_kept = matches!(options.deadline, DeadlineChoice::Kept);
    let options = with_those_of_its_guard(options, draft, &draft.scripts[indices[0]]);
    let Some(spec) = GuardSpec::of(&versions, &options)? else { return Ok(Outcome::NotAwaited) };
    if let Some(why) = shared_file(&bare, &versions) {
        return Err(format!("{why}; give each use a file of its own"));
    }
    let mut choice = Choice { draft: &bare, indices, spec, unguarded: Vec::new() };
    let new = choice.make(&options.means)?;
    let Choice { mut spec, unguarded: lacking, .. } = choice;
    *unguarded = lacking;
    for (timeout, owner) in &spec.too_late_for {
        let why = format!("the {timeout} s of {owner} come first");
        match is_deadline_kept {
            true => unguarded.push(format!("against a hang, since {why}; use --deadline auto")),
            false => spec.notes.push(format!("{why}, so a hang is not named")),
        }
    }
    let is_as_it_was = |&it: &usize| {
        verify::has_the_lines(draft.scripts[it].text.as_str(), new.scripts[it].text.as_str())
    };
    if indices.iter().all(is_as_it_was) {
        return Ok(Outcome::AlreadyGuarded);
    }
    *draft = new;
    Ok(Outcome::Guarded {
        renewed: old.map(|it| why_renewed(&it, &spec)),
        has_no_handle: spec.wait.is_none(),
        deadline: spec.deadline,
        notes: spec.notes,
    })
}

fn with_those_of_its_guard(options: &Options, draft: &Draft, script: &ScriptFacts) -> Options {
    let Some(Guard { span, header, is_shell, .. }) = &script.guard else { return options.clone() };
    let fetch = || {
        let source = draft.template.source();
        let written =
            script.text.locate(source, span.start)..script.text.locate(source, span.end - 1);
        let has_region = source.text().get(written).is_some_and(|it| it.contains("ALIYUN::Region"));
        let region = has_region.then(|| draft.checking.inputs.region());
        notify_guard::fetch_of(&script.text.as_str()[span.clone()], region)
    };
    let means = match options.means.clone() {
        Means::Shell if header.is_preinstalled => Means::Preinstalled,
        Means::Shell if !is_shell => fetch().map_or(Means::Shell, Means::Fetch),
        given => given,
    };
    let deadline = match (options.deadline, header.deadline) {
        (DeadlineChoice::Kept, Some(it)) if header.is_deadline_chosen => {
            DeadlineChoice::Seconds(it)
        }
        (given, _) => given,
    };
    Options { strict: options.strict || header.is_strict, means, deadline, ..*options }
}

fn why_renewed(old: &Guard, spec: &GuardSpec) -> String {
    match old.header.deadline {
        None => "it was of version 1, or had lost its second line".into(),
        _ if !old.is_intact => "it had been edited".into(),
        Some(seconds) if seconds != spec.deadline.seconds => {
            format!("its deadline was {seconds} s")
        }
        _ => "the options or the script have changed".into(),
    }
}

/// Why no one guard suits every use of the file that holds a script.
fn shared_file(draft: &Draft, versions: &[&ScriptFacts]) -> Option<String> {
    let first = versions.first().filter(|it| it.property.is_none())?;
    let is_awaited = |it: &ScriptFacts| it.command.as_ref().is_some_and(|it| it.is_sync);
    if let Some(other) = versions.iter().find(|it| is_awaited(it) != is_awaited(first)) {
        return Some(format!(
            "{} has the same text, and only one of them is waited for",
            other.resource
        ));
    }
    let start = first.text.locate(draft.template.source(), 0);
    draft
        .template
        .is_read_in_two_ways(start)
        .then(|| "its file is read both as it is and by templatefile".into())
}
