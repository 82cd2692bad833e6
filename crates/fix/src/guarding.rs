//! Guards the scripts of a template. A guard is renewed by taking it out and making it again.

use ros_check::deadline::Deadline;
use ros_check::guard::{Guard, VERSION};
use ros_check::survey::ScriptFacts;

use crate::choice::Choice;
use crate::draft::Draft;
use crate::guard_spec::GuardSpec;
use crate::options::{DeadlineChoice, Means, Options};
use crate::{notify_guard, verify};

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

/// What has become of one script.
pub(crate) struct Done {
    pub outcome: Outcome,
    pub unguarded: Vec<String>,
}

impl Done {
    fn changes_the_file(&self) -> bool {
        matches!(self.outcome, Outcome::Guarded { .. } | Outcome::Removed)
    }
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, unguarded: Vec::new() }
    }
}

/// Each of `groups` has the indices of one script's versions. All are tried at once. If that fails,
/// each half is tried in turn, so that few reads of the template are needed.
pub(crate) fn guard_each(draft: &mut Draft, groups: &[&[usize]], options: &Options) -> Vec<Done> {
    match (guard_together(draft, groups, options), groups) {
        (Ok(done), _) => done,
        (Err(why), [_]) => vec![Outcome::LeftAlone(why).into()],
        (Err(_), _) => {
            let halves = groups.chunks(groups.len().div_ceil(2));
            halves.flat_map(|half| guard_each(draft, half, options)).collect()
        }
    }
}

/// After an error, `draft` is as it was.
fn guard_together(
    draft: &mut Draft,
    groups: &[&[usize]],
    options: &Options,
) -> Result<Vec<Done>, String> {
    let has_a_guard = |indices: &[usize]| draft.scripts[indices[0]].guard.is_some();
    groups.iter().try_for_each(|indices| may_be_edited(&draft.scripts[indices[0]]))?;
    let guarded = Vec::from_iter(groups.iter().copied().filter(|it| has_a_guard(it))).concat();
    let mut bare =
        if guarded.is_empty() { draft.clone() } else { draft.without_guard(&guarded)? };
    if options.removes {
        let outcome = |it| if has_a_guard(it) { Outcome::Removed } else { Outcome::HadNoGuard };
        let done = groups.iter().map(|it| outcome(it).into()).collect();
        *draft = bare;
        return Ok(done);
    }
    bare.is_trusting = groups.len() > 1;
    let guard = |indices: &&[usize]| {
        guard(draft, &bare, indices, options)
            .unwrap_or_else(|why| (Outcome::LeftAlone(why).into(), None))
    };
    let (mut done, drafts): (Vec<Done>, Vec<_>) = groups.iter().map(guard).unzip();
    let mut drafts = drafts.into_iter().flatten().peekable();
    if drafts.peek().is_none() {
        return Ok(done);
    }
    let new = if bare.is_trusting {
        let insertions = drafts.map(|it| it.pending).collect::<Option<Vec<_>>>();
        let calls_notify = |new: &Draft| {
            new.scripts.iter().any(|it| it.guard.as_ref().is_some_and(|it| !it.is_shell))
        };
        let new = insertions.and_then(|all| bare.with_all(&all));
        new.filter(|new| !calls_notify(new) || !new.has_more_bad_options_than(&bare))
    } else {
        drafts.next()
    };
    let new = new.ok_or("the guards do not hold together")?;

    let is_as_it_was = |&it: &usize| {
        verify::has_the_lines(draft.scripts[it].text.as_str(), new.scripts[it].text.as_str())
    };
    for (done, indices) in done.iter_mut().zip(groups) {
        if done.changes_the_file() && indices.iter().all(is_as_it_was) {
            done.outcome = Outcome::AlreadyGuarded;
        }
    }
    let (changed, kept): (Vec<_>, Vec<_>) =
        (0..groups.len()).partition(|&at| done[at].changes_the_file());
    if !kept.iter().any(|&at| has_a_guard(groups[at])) {
        *draft = new;
    } else if !changed.is_empty() {
        // A guard that stays must keep its very bytes, so it must not be taken out.
        let again =
            guard_each(draft, &Vec::from_iter(changed.iter().map(|&at| groups[at])), options);
        changed.into_iter().zip(again).for_each(|(at, it)| done[at] = it);
    }
    Ok(done)
}

fn may_be_edited(script: &ScriptFacts) -> Result<(), String> {
    Guard::remains(script.text.as_str()).map_or(Ok(()), Err)?;
    if script.guard.as_ref().is_some_and(|it| it.version > VERSION) {
        return Err("a later release of ros-mock has written its guard".into());
    }
    Ok(())
}

/// `bare` is `draft` without the script's guard. The result has that with a new one, if there is to be any.
fn guard<'a>(
    draft: &Draft,
    bare: &Draft<'a>,
    indices: &[usize],
    options: &Options,
) -> Result<(Done, Option<Draft<'a>>), String> {
    // Forced conditions may make a stack that cannot be, so they count only where nothing else does.
    let mut versions = Vec::from_iter(indices.iter().map(|&it| &bare.scripts[it]));
    let first_text = versions[0].text.as_str();
    if versions.iter().any(|it| !it.is_forced) {
        versions.retain(|it| !it.is_forced || it.text.as_str() != first_text);
    }
    if versions[0].is_supervised {
        return Ok((Outcome::AlreadyGuarded.into(), None));
    }
    let old = &draft.scripts[indices[0]];
    let is_deadline_kept = matches!(options.deadline, DeadlineChoice::Kept);
    let options = with_those_of_its_guard(options, draft, old);
    let Some(spec) = GuardSpec::of(&versions, &options)? else {
        return Ok((Outcome::NotAwaited.into(), None));
    };
    if let Some(why) = shared_file(bare, &versions) {
        return Err(format!("{why}; give each use a file of its own"));
    }
    let mut choice = Choice { draft: bare, indices, spec, unguarded: Vec::new() };
    let new = choice.make(&options.means)?;
    let Choice { mut spec, mut unguarded, .. } = choice;
    for (timeout, owner) in &spec.too_late_for {
        let why = format!("the {timeout} s of {owner} come first");
        match is_deadline_kept {
            true => unguarded.push(format!("against a hang, since {why}; use --deadline auto")),
            false => spec.notes.push(format!("{why}, so a hang is not named")),
        }
    }
    let outcome = Outcome::Guarded {
        renewed: old.guard.as_ref().map(|it| why_renewed(it, &spec)),
        has_no_handle: spec.wait.is_none(),
        deadline: spec.deadline,
        notes: spec.notes,
    };
    Ok((Done { outcome, unguarded }, Some(new)))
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
