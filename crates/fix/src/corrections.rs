//! The edits that come with the checker's findings.

use std::collections::BTreeMap;
use std::fmt;

use ros_check::Correction;
use ros_model::{Error, Open, Source};

use crate::edit::{self, Edit};
use crate::quoting::Quoting;

/// How far behind a finding's position its word may stand, as in a Fn::GetAtt of three lines.
const REACH: usize = 300;

pub struct Corrected {
    pub line: usize,
    pub rule: &'static str,
    pub old: String,
    pub new: String,
}

impl fmt::Display for Corrected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { old, new, rule, .. } = self;
        match new.strip_suffix(old).filter(|added| added.contains(' ')) {
            Some(added) => write!(
                formatter,
                "{} is added ({rule})",
                Vec::from_iter(added.split_whitespace()).join(" ")
            ),
            None => write!(formatter, "{old} is now {new} ({rule})"),
        }
    }
}

/// For each round of edits, how many lines it added after which.
#[derive(Default)]
pub(crate) struct AddedLines(Vec<BTreeMap<usize, usize>>);

impl AddedLines {
    pub(crate) fn note(&mut self, source: &Source, edits: &[Edit]) {
        self.0.push(growth(source, edits));
    }

    /// Where a line stood before any was added.
    pub(crate) fn line_before(&self, line: usize) -> usize {
        self.0.iter().rev().fold(line, |line, round| undone(round, line))
    }
}

fn growth(source: &Source, edits: &[Edit]) -> BTreeMap<usize, usize> {
    let lines = |text: &str| text.matches('\n').count();
    let added = |it: &Edit| lines(&it.text).saturating_sub(lines(&source.text()[it.range.clone()]));
    let mut growth = BTreeMap::new();
    for edit in edits {
        *growth.entry(source.position(edit.range.start).line).or_default() += added(edit);
    }
    growth
}

fn undone(added: &BTreeMap<usize, usize>, line: usize) -> usize {
    added.iter().fold(line, |line, (&after, &count)| line - count.min(line.saturating_sub(after)))
}

/// A round of edits is kept if their findings are then gone.
pub(crate) fn apply(
    file: &[u8],
    open: Open,
    options: &ros_check::Options,
) -> Result<(Vec<u8>, Vec<Corrected>, AddedLines), Error> {
    let (mut file, mut template, mut done) = (file.to_vec(), open(file)?, Vec::new());
    let mut findings = ros_check::check(&*template, options)?;
    let mut added = AddedLines::default();
    // Mending a type can bring its misspelt properties to light, so each round looks again.
    loop {
        let (source, mut edits, mut corrected) = (template.source(), Vec::new(), Vec::new());
        for finding in &findings {
            let Some(Correction { from, old, new }) = finding.correction.clone() else { continue };
            let from = from.unwrap_or_else(|| source.offset(finding.position));
            let near = &source.text()[from..source.text().floor_char_boundary(from + REACH)];
            let Some(at) = near.find(&old).map(|at| from + at) else { continue };
            let file =
                new.contains(['"', '\n']).then(|| Quoting::of_file_at(&*template, at)).flatten();
            let text = file.map_or(new.clone(), |it| it.write(&new));
            edits.push(Edit { range: at..at + old.len(), text });
            corrected.push(Corrected { line: finding.position.line, rule: finding.rule, old, new });
        }
        let growth = growth(source, &edits);
        let new_file = edit::apply(&file, source, &edits);
        let checked = open(&new_file).ok().filter(|_| !edits.is_empty());
        let checked = checked.and_then(|it| Some((ros_check::check(&*it, options).ok()?, it)));
        let is_gone = |correction: &Corrected, left: &[ros_check::Finding]| {
            let mut here =
                left.iter().filter(|it| undone(&growth, it.position.line) == correction.line);
            !here.any(|it| it.correction.as_ref().is_some_and(|it| it.old == correction.old))
        };
        match checked.filter(|(left, _)| corrected.iter().all(|it| is_gone(it, left))) {
            Some(next) => ((findings, template), file) = (next, new_file),
            None => return Ok((file, done, added)),
        }
        done.extend(
            corrected.into_iter().map(|it| Corrected { line: added.line_before(it.line), ..it }),
        );
        added.0.push(growth);
    }
}
