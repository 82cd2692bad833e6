//! Takes the scripts of a template one by one, and keeps each edit that holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use ros_check::survey::{ScriptFacts, survey};
use ros_model::{Document, Error, MAX_TEMPLATE_BYTES, Open};
use ros_template::Template;
use ros_template::inspect::Node;

use crate::deadline::Deadline;
use crate::edit::{self, Edit};
use crate::guard_spec::{GuardSpec, Means, Options};
use crate::place::Place;
use crate::spot::Writer;
use crate::{form, notify_guard, saved_answer, shell_guard, verify};

/// Many templates have Fn::Replace turn this word into a CurlCli, which would spoil the program's name.
const PROGRAM: &str = "ros-notify";
const RENAMED: &str = "ROS_CURL_CLI";
const NO_PLACE: &str = "no guard can be put after its first line without changing what it says";

pub struct ScriptReport {
    pub resource: String,
    /// Where it starts, in the file as it was.
    pub line: usize,
    pub outcome: Outcome,
    /// What it is not guarded against, though it has a guard.
    pub unguarded: Vec<String>,
}

pub enum Outcome {
    Guarded {
        deadline: Deadline,
        notes: Vec<String>,
    },
    AlreadyGuarded {
        /// ros-notify was asked for.
        keeps_shell_guard: bool,
    },
    /// It has no handle, and no Sync command runs it.
    NotAwaited,
    LeftAlone(String),
}

struct Job<'a> {
    template: Arc<dyn Document>,
    open: Open,
    file: Vec<u8>,
    scripts: Vec<ScriptFacts>,
    checking: &'a ros_check::Options,
}

pub(crate) fn guard_all(
    file: Vec<u8>,
    open: Open,
    checking: &ros_check::Options,
    options: &Options,
) -> Result<(Vec<u8>, Vec<ScriptReport>), Error> {
    let mut job = Job::read(file, open, checking)?;
    // The versions of one script start at the same place.
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, script) in job.scripts.iter().enumerate() {
        groups.entry(script.text.locate(job.template.source(), 0)).or_default().push(index);
    }
    let source = job.template.clone();
    let report = |(start, versions): (usize, Vec<usize>)| {
        let (resource, mut unguarded) = (job.scripts[versions[0]].resource.clone(), Vec::new());
        let outcome =
            job.guard(&versions, options, &mut unguarded).unwrap_or_else(Outcome::LeftAlone);
        ScriptReport { resource, line: source.source().position(start).line, outcome, unguarded }
    };
    let mut reports = Vec::from_iter(groups.into_iter().map(report));
    reports.extend(unread(&*source, checking));
    Ok((job.file, reports))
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
        }
    })
}

/// For an attempt that made more edits than the guard's, one of which is the likelier cause.
fn in_other_words(why: String, words: &str) -> String {
    if why.starts_with(NO_PLACE) { words.into() } else { why }
}

fn signals_after_a_reboot(script: &ScriptFacts) -> bool {
    script.reboots
        && !script.is_supervised
        && script.waits.iter().any(|it| it.own_signals.is_empty())
}

impl<'a> Job<'a> {
    fn read(file: Vec<u8>, open: Open, checking: &'a ros_check::Options) -> Result<Self, Error> {
        let template = open(&file)?;
        Ok(Self { scripts: survey(&*template, checking)?, template, open, file, checking })
    }

    fn guard(
        &mut self,
        indices: &[usize],
        options: &Options,
        unguarded: &mut Vec<String>,
    ) -> Result<Outcome, String> {
        // Forced conditions may make a stack that cannot be, so they count only where nothing else does.
        let mut versions = Vec::from_iter(indices.iter().map(|&it| &self.scripts[it]));
        if versions.iter().any(|it| !it.is_forced) {
            versions.retain(|it| {
                !it.is_forced || it.text.as_str() != self.scripts[indices[0]].text.as_str()
            });
        }
        let script = versions[0];
        let signals_later = versions.iter().any(|it| signals_after_a_reboot(it));
        let is_asked_for_more = |guard: &ros_check::guard::Guard| {
            let ends_too_soon = signals_later && !guard.outlasts_reboots;
            guard.is_shell
                && (options.renews_deadlines || options.strict && !guard.is_strict || ends_too_soon)
        };
        let has_shell_guard = script.guard.as_ref().is_some_and(|it| it.is_shell);
        let kept = || Outcome::AlreadyGuarded {
            keeps_shell_guard: has_shell_guard && !matches!(options.means, Means::Shell),
        };
        if script.is_supervised || script.guard.as_ref().is_some_and(|it| !is_asked_for_more(it)) {
            return Ok(kept());
        }
        let Some(mut spec) = GuardSpec::of(&versions, options)? else {
            return Ok(Outcome::NotAwaited);
        };
        if let Some(why) = self.shared_file(&versions) {
            return Err(format!("{why}; give each use a file of its own"));
        }
        let place = Place::of(&*self.template, script).ok_or("its text is not in the template")?;
        let mut fixed = None;
        if !matches!(options.means, Means::Shell) && script.guard.is_none() {
            let by_program = match notify_guard::obstacle(&spec, &options.means) {
                Some(why) => Err(why.to_owned()),
                None => self.with_notify(&place, (indices, &versions), &spec, &options.means),
            };
            match by_program {
                Ok(job) => fixed = Some(job),
                Err(why) => spec.notes.push(format!("it has the shell guard, since {why}")),
            }
        }
        if fixed.is_some() && spec.reads_a_secret {
            spec.notes.push("it reads a NoEcho value, so a FAILURE has none of its output".into());
        }
        if fixed.is_none() && spec.is_strict && spec.traps_errors {
            spec.notes.push("its own ERR trap decides what a failing command does".into());
        }
        if fixed.is_none() && spec.is_strict && spec.has_set_plus_e {
            let note = "the guard stops it even after `set +e`; write `|| true` after a command that may fail";
            spec.notes.push(note.into());
        }
        if signals_later {
            match self.through_reboots(&place, indices, &spec) {
                Ok(job) => fixed = Some(job),
                Err(why) => unguarded.push(format!(
                    "after its reboot, since {why}. A job of ros-agent is reported through reboots"
                )),
            }
        }
        let fixed = match fixed.map_or_else(|| self.with_shell(&place, indices, &spec, &[]), Ok) {
            // The shorter guard still names a hang.
            Err(why) if spec.is_strict && !script.guard.as_ref().is_some_and(|it| it.is_strict) => {
                unguarded.push(format!("against a failing command, since {why}"));
                let lenient = GuardSpec { is_strict: false, ..spec.clone() };
                self.with_shell(&place, indices, &lenient, &[]).map_err(|_| why)?
            }
            fixed => fixed?,
        };
        if fixed.file == self.file {
            return Ok(kept());
        }
        *self = fixed;
        Ok(Outcome::Guarded { deadline: spec.deadline, notes: spec.notes })
    }

    /// Why no one guard suits every use of the file that holds a script.
    fn shared_file(&self, versions: &[&ScriptFacts]) -> Option<String> {
        let first = versions.first().filter(|it| it.property.is_none())?;
        let is_awaited = |it: &ScriptFacts| it.command.as_ref().is_some_and(|it| it.is_sync);
        if let Some(other) = versions.iter().find(|it| is_awaited(it) != is_awaited(first)) {
            return Some(format!(
                "{} has the same text, and only one of them is waited for",
                other.resource
            ));
        }
        let start = first.text.locate(self.template.source(), 0);
        self.template
            .is_read_in_two_ways(start)
            .then(|| "its file is read both as it is and by templatefile".into())
    }

    fn with_shell(
        &self,
        place: &Place,
        indices: &[usize],
        spec: &GuardSpec,
        others: &[Edit],
    ) -> Result<Self, String> {
        let with = |text: &str| self.attempt(place, indices, spec, &|_| text.to_owned(), others);
        let text = shell_guard::text(spec);
        with(&text).or_else(|why| with(&form::tight(&text)).map_err(|_| why))
    }

    fn through_reboots(
        &self,
        place: &Place,
        indices: &[usize],
        spec: &GuardSpec,
    ) -> Result<Self, String> {
        let wait = spec
            .wait
            .as_ref()
            .filter(|it| !it.is_optional)
            .ok_or("its signal may not be needed")?;
        if spec.is_command {
            return Err("it is a command, and not user data".into());
        }
        let mut edits = Vec::new();
        for script in indices.iter().map(|&it| &self.scripts[it]) {
            for own in script.waits.iter().filter(|it| it.handle == wait.handle) {
                let places = saved_answer::places(script, own)?.into_iter();
                let places = places.map(|at| script.text.locate(self.template.source(), at));
                edits.extend(places.map(|at| Edit::insert(at, saved_answer::OPTION.into())));
            }
        }
        self.with_shell(
            place,
            indices,
            &GuardSpec { outlasts_reboots: true, ..spec.clone() },
            &edits,
        )
        .map_err(|why| in_other_words(why, "no option can be put after its CurlCli"))
    }

    /// Also puts ros-notify before each signal, so that the `run` above hears of it.
    fn with_notify(
        &self,
        place: &Place,
        (indices, versions): (&[usize], &[&ScriptFacts]),
        spec: &GuardSpec,
        means: &Means,
    ) -> Result<Self, String> {
        let source = self.template.source();
        let mut edits = Vec::new();
        let prefix = verify::prefix(spec.wait.as_ref().is_some_and(|it| it.has_the_only_signal));
        for script in versions {
            let is_told = |handle: &str| spec.wait.as_ref().is_some_and(|it| it.handle == handle);
            let waits = script.waits.iter().filter(|it| is_told(&it.handle));
            let places =
                waits.flat_map(|it| &it.own_signals).map(|&at| script.text.locate(source, at));
            edits.extend(places.map(|at| Edit::insert(at, prefix.into())));
        }
        for arguments in place.replacements() {
            let Some(key) = arguments.items().first().and_then(|it| it.entry(PROGRAM)) else {
                continue;
            };
            let with_a_quote = key.at..key.at + PROGRAM.len() + 1;
            let mut spans = vec![with_a_quote];
            let mut note =
                |node: &Node| spans.extend(node.written.as_ref().map(|it| it.span.clone()));
            arguments.items().iter().skip(1).for_each(|text| text.walk(&mut note));
            for span in spans {
                let found =
                    source.text().get(span.clone()).unwrap_or_default().match_indices(PROGRAM);
                let ranges = found.map(|(at, _)| span.start + at..span.start + at + PROGRAM.len());
                edits.extend(ranges.map(|range| Edit { range, text: RENAMED.into() }));
            }
        }
        let fetch = if let Means::Fetch(fetch) = means { Some(fetch) } else { None };
        let guard = |has_region| notify_guard::text(spec, fetch, has_region);
        let new = self
            .attempt(place, indices, spec, &guard, &edits)
            .map_err(|why| in_other_words(why, "ros-notify cannot be put before its signal"))?;
        let refused = new.refused_calls();
        match refused > 0 && refused > self.refused_calls() {
            true => Err("ros-notify does not take the options that it gives to curl".into()),
            false => Ok(new),
        }
    }

    fn refused_calls(&self) -> usize {
        let findings = ros_check::check(&*self.template, self.checking).unwrap_or_default();
        findings.iter().filter(|it| it.rule == "bad-option").count()
    }

    /// The first way to put the guard in that holds. `others` are made with it.
    fn attempt(
        &self,
        place: &Place,
        indices: &[usize],
        spec: &GuardSpec,
        guard: Writer,
        others: &[Edit],
    ) -> Result<Self, String> {
        let handle = spec.wait.as_ref().map_or("", |it| &it.handle);
        let renames = others.iter().any(|it| it.text == RENAMED);
        let renamed = |key: &str| if renames && key == PROGRAM { RENAMED } else { key }.to_owned();
        for candidate in place.candidates(guard, handle, renamed) {
            let mut olds = indices.iter().map(|&it| &self.scripts[it]);
            if let Some(why) =
                olds.find_map(|old| verify::passed_limit(old, &candidate.guard, handle))
            {
                return Err(why);
            }
            let edits = [&candidate.edits, others].concat();
            let file = edit::apply(&self.file, self.template.source(), &edits);
            if Template::around(&*self.template).is_some() && file.len() > MAX_TEMPLATE_BYTES {
                return Err(format!(
                    "the file would pass ROS's limit of {MAX_TEMPLATE_BYTES} bytes"
                ));
            }
            let Ok(new) = Self::read(file, self.open, self.checking) else { continue };
            let pairs = || self.scripts.iter().zip(&new.scripts).enumerate();
            let holds = |(index, (old, new)): (usize, (&ScriptFacts, &ScriptFacts))| {
                let region = self.checking.inputs.region();
                match indices.contains(&index) {
                    true => verify::has_gained(old, new, (&candidate.guard, handle), region),
                    false => old.text.as_str() == new.text.as_str(),
                }
            };
            if new.scripts.len() == self.scripts.len() && pairs().all(holds) {
                return Ok(new);
            }
        }
        let advice =
            if matches!(place, Place::Scalar(_)) { "under Fn::Sub" } else { "as a here-document" };
        Err(format!("{NO_PLACE}; write it {advice}"))
    }
}
