//! A template on its way through `fix`. Each edit gives a new one, if it holds.

use std::sync::Arc;

use ros_check::survey::{ScriptFacts, Surveyor};
use ros_model::{Document, Error, MAX_TEMPLATE_BYTES, Open};
use ros_template::Template;

use crate::edit::{self, Addition, Edit};
use crate::notify_guard::PROGRAM;
use crate::place::Place;
use crate::scalar::RENAMED;
use crate::spot::Writer;
use crate::verify::{self, Gain};
use crate::{additions, removal};

const NO_PLACE: &str = "no guard can be put after its first line without changing what it says";

#[derive(Clone)]
pub(crate) struct Draft<'a> {
    pub template: Arc<dyn Document>,
    pub file: Vec<u8>,
    pub scripts: Vec<ScriptFacts>,
    open: Open,
    surveyor: &'a Surveyor,
    pub checking: &'a ros_check::Options,
}

/// A guard, and what goes with it.
pub(crate) struct Change<'a> {
    pub guard: Writer<'a>,
    /// The one that the guard signals.
    pub handle: &'a str,
    pub additions: &'a dyn Fn(&ScriptFacts) -> Vec<Addition>,
    /// The guard calls ros-notify, so no key of a Fn::Replace may have that name.
    pub renames: bool,
}

/// Whether `why` only says that no edit was found which holds.
pub(crate) fn has_no_place(why: &str) -> bool {
    why.starts_with(NO_PLACE)
}

impl<'a> Draft<'a> {
    pub(crate) fn read(
        file: Vec<u8>,
        open: Open,
        surveyor: &'a Surveyor,
        checking: &'a ros_check::Options,
    ) -> Result<Self, Error> {
        let template = open(&file)?;
        Ok(Self {
            scripts: surveyor.survey(&*template, checking)?,
            template,
            open,
            surveyor,
            file,
            checking,
        })
    }

    /// `indices` are those of the versions of one script, and `holds` compares each with what it has
    /// become. No other script may change.
    fn edited(
        &self,
        edits: &[Edit],
        indices: &[usize],
        holds: impl Fn(&ScriptFacts, &ScriptFacts) -> bool,
    ) -> Option<Self> {
        let file = edit::apply(&self.file, self.template.source(), edits);
        let new = Self::read(file, self.open, self.surveyor, self.checking).ok()?;
        let holds = |(index, (old, new)): (usize, (&ScriptFacts, &ScriptFacts))| {
            if indices.contains(&index) {
                holds(old, new)
            } else {
                old.text.as_str() == new.text.as_str()
            }
        };
        let all_hold = self.scripts.iter().zip(&new.scripts).enumerate().all(holds);
        (new.scripts.len() == self.scripts.len() && all_hold).then_some(new)
    }

    pub(crate) fn without_guard(&self, indices: &[usize]) -> Result<Self, String> {
        let edits =
            indices.iter().filter_map(|&it| removal::edits(&*self.template, &self.scripts[it]));
        self.edited(&Vec::from_iter(edits.flatten()), indices, verify::is_bare).ok_or_else(|| {
            "its guard cannot be taken out without changing the script; restore the script from version control".into()
        })
    }

    /// The first way to put the guard in that holds.
    pub(crate) fn with_guard(&self, indices: &[usize], change: &Change) -> Result<Self, String> {
        let Change { guard, handle, additions, renames } = *change;
        let scripts = || indices.iter().map(|&it| &self.scripts[it]);
        let place = Place::of(&*self.template, &self.scripts[indices[0]])
            .ok_or("its text is not in the template")?;
        let mut others = Vec::new();
        for script in scripts() {
            others.extend(
                additions(script).iter().map(|it| additions::edit(&*self.template, script, it)),
            );
        }
        if let (Place::Scalar(scalar), true) = (&place, renames) {
            others.extend(scalar.renamed_key(PROGRAM, RENAMED));
        }
        let renamed = |key: &str| if renames && key == PROGRAM { RENAMED } else { key }.to_owned();
        for candidate in place.candidates(guard, handle, renamed) {
            let (guard, region) = (&*candidate.guard, self.checking.inputs.region());
            let too_large =
                |old| Gain { guard, handle, additions: &additions(old) }.passed_limit(old);
            scripts().find_map(too_large).map_or(Ok(()), Err)?;
            let holds = |old: &_, new: &_| {
                Gain { guard, handle, additions: &additions(old) }.is_made(old, new, region)
            };
            let edits = [&candidate.edits[..], &others].concat();
            let size = self.file.len() + edits.iter().map(|it| it.text.len()).sum::<usize>();
            if Template::around(&*self.template).is_some() && size > MAX_TEMPLATE_BYTES {
                return Err(format!(
                    "the file would pass ROS's limit of {MAX_TEMPLATE_BYTES} bytes"
                ));
            }
            if let Some(new) = self.edited(&edits, indices, holds) {
                return Ok(new);
            }
        }
        let advice =
            if matches!(place, Place::Scalar(_)) { "under Fn::Sub" } else { "as a here-document" };
        Err(format!("{NO_PLACE}; write it {advice}"))
    }

    /// `edits` add a wait, and lines at the end of the script of `resource`.
    pub(crate) fn with_wait(&self, resource: &str, edits: &[Edit]) -> Option<Self> {
        let indices = (0..self.scripts.len()).filter(|&it| self.scripts[it].resource == resource);
        self.edited(edits, &Vec::from_iter(indices), |old, new| {
            new.text.as_str().starts_with(old.text.as_str().trim_end()) && new.waits.len() == 1
        })
    }

    /// How many findings of this rule it has.
    pub(crate) fn count(&self, rule: &str) -> usize {
        let findings = ros_check::check(&*self.template, self.checking).unwrap_or_default();
        findings.iter().filter(|it| it.rule == rule).count()
    }
}
