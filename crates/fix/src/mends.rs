//! The edits that come with the checker's findings.

use ros_check::Mend;
use ros_template::{Error, Template};

use crate::edit::{self, Edit};

/// How far behind a finding's position its word may stand, as in a Fn::GetAtt of three lines.
const REACH: usize = 300;

pub struct Mended {
    pub line: usize,
    pub rule: &'static str,
    pub old: String,
    pub new: String,
}

/// A round of edits is kept if their findings are then gone.
pub(crate) fn apply(
    file: &[u8],
    template: &Template,
    options: &ros_check::Options,
) -> Result<(Vec<u8>, Vec<Mended>), Error> {
    let (mut file, mut template, mut done) = (file.to_vec(), template.clone(), Vec::new());
    let mut findings = ros_check::check(&template, options)?;
    // Mending a type can bring its misspelt properties to light, so each round looks again.
    loop {
        let (source, mut edits, mut mended) = (template.source(), Vec::new(), Vec::new());
        for finding in &findings {
            let Some(Mend { old, new }) = finding.mend.clone() else { continue };
            let from = source.offset(finding.position);
            let near = &source.text()[from..source.text().floor_char_boundary(from + REACH)];
            let Some(at) = near.find(&old).map(|at| from + at) else { continue };
            edits.push(Edit { range: at..at + old.len(), text: new.clone() });
            mended.push(Mended { line: finding.position.line, rule: finding.rule, old, new });
        }
        let new_file = edit::apply(&file, source, &edits);
        let checked = Template::parse(&new_file).ok().filter(|_| !edits.is_empty());
        let checked = checked.and_then(|it| Some((ros_check::check(&it, options).ok()?, it)));
        let is_gone = |mend: &Mended, left: &[ros_check::Finding]| {
            let mut here = left.iter().filter(|it| it.position.line == mend.line);
            !here.any(|it| it.mend.as_ref().is_some_and(|it| it.old == mend.old))
        };
        match checked.filter(|(left, _)| mended.iter().all(|it| is_gone(it, left))) {
            Some(next) => ((findings, template), file) = (next, new_file),
            None => return Ok((file, done)),
        }
        done.extend(mended);
    }
}
