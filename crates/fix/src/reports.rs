//! What `fix` has done to each script, for its user.

use std::collections::BTreeMap;

use ros_check::survey::ScriptFacts;
use ros_model::Document;
use ros_template::Template;

use crate::draft::Draft;
use crate::form;
use crate::guarding::{Done, Outcome, guard_each};
use crate::options::Options;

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

pub(crate) fn guard_all(mut draft: Draft, options: &Options) -> (Vec<u8>, Vec<ScriptReport>) {
    let first = draft.clone();
    let source = first.template.source();
    // The versions of one script start at the same place.
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, script) in first.scripts.iter().enumerate() {
        groups.entry(script.text.locate(source, 0)).or_default().push(index);
    }
    let done = guard_each(&mut draft, &Vec::from_iter(groups.values().map(Vec::as_slice)), options);
    let report = |((start, indices), Done { outcome, unguarded }): ((usize, Vec<usize>), Done)| {
        let script = &first.scripts[indices[0]];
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
    let mut reports = Vec::from_iter(groups.into_iter().zip(done).map(report));
    if !options.removes {
        reports.extend(unread(&*first.template, first.checking));
    }
    (draft.file.to_vec(), reports)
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
