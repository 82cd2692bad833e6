//! A template on its way through `fix`. Each edit gives a new one, if it holds.
//!
//! To see that, the whole template is read again. So a trusting draft only notes its edit, and those
//! of many scripts are then made and verified together.

use std::collections::BTreeMap;
use std::rc::Rc;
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
    pub file: Rc<[u8]>,
    pub scripts: Rc<[ScriptFacts]>,
    pub is_trusting: bool,
    /// What a trusting draft has noted, and not made.
    pub pending: Option<Rc<Insertion>>,
    open: Open,
    surveyor: &'a Surveyor,
    pub checking: &'a ros_check::Options,
}

/// One way to give a script its guard.
pub(crate) struct Insertion {
    pub edits: Vec<Edit>,
    /// What each version of the script is to gain, by its index.
    gains: BTreeMap<usize, Gain>,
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
            scripts: surveyor.survey(&*template, checking)?.into(),
            is_trusting: false,
            pending: None,
            template,
            open,
            surveyor,
            file: file.into(),
            checking,
        })
    }

    /// `holds` compares each script of `indices` with what it has become. No other script may change.
    fn edited(
        &self,
        edits: &[Edit],
        indices: &[usize],
        holds: impl Fn(usize, &ScriptFacts) -> bool,
    ) -> Option<Self> {
        let file = edit::apply(&self.file, self.template.source(), edits);
        let new = Self::read(file, self.open, self.surveyor, self.checking).ok()?;
        let holds = |(index, (old, new)): (usize, (&ScriptFacts, &ScriptFacts))| {
            if indices.contains(&index) {
                holds(index, new)
            } else {
                old.text.as_str() == new.text.as_str()
            }
        };
        let all_hold = self.scripts.iter().zip(&*new.scripts).enumerate().all(holds);
        (new.scripts.len() == self.scripts.len() && all_hold).then_some(new)
    }

    /// `None` unless they all hold, and fit in the file.
    pub(crate) fn with_all(&self, insertions: &[Rc<Insertion>]) -> Option<Self> {
        let edits = Vec::from_iter(insertions.iter().flat_map(|it| it.edits.clone()));
        let gains = BTreeMap::from_iter(insertions.iter().flat_map(|it| &it.gains));
        let indices = Vec::from_iter(gains.keys().map(|it| **it));
        let region = self.checking.inputs.region();
        let holds = |at, new: &_| gains[&at].is_made(&self.scripts[at], new, region);
        self.has_room_for(&edits).then(|| self.edited(&edits, &indices, holds))?
    }

    fn has_room_for(&self, edits: &[Edit]) -> bool {
        let size = self.file.len() + edits.iter().map(|it| it.text.len()).sum::<usize>();
        Template::around(&*self.template).is_none() || size <= MAX_TEMPLATE_BYTES
    }

    pub(crate) fn without_guard(&self, indices: &[usize]) -> Result<Self, String> {
        let edits =
            indices.iter().filter_map(|&it| removal::edits(&*self.template, &self.scripts[it]));
        let holds = |at, new: &_| verify::is_bare(&self.scripts[at], new);
        self.edited(&Vec::from_iter(edits.flatten()), indices, holds).ok_or_else(|| {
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
            let gain = |&at: &usize| {
                let (guard, handle) = (candidate.guard.to_string(), handle.to_owned());
                (at, Gain { guard, handle, additions: additions(&self.scripts[at]) })
            };
            let gains = BTreeMap::from_iter(indices.iter().map(gain));
            let too_large = gains.iter().find_map(|(&at, it)| it.passed_limit(&self.scripts[at]));
            too_large.map_or(Ok(()), Err)?;
            let edits = [&candidate.edits[..], &others].concat();
            if !self.has_room_for(&edits) {
                return Err(format!(
                    "the file would pass ROS's limit of {MAX_TEMPLATE_BYTES} bytes"
                ));
            }
            let insertion = Rc::new(Insertion { edits, gains });
            if self.is_trusting {
                return Ok(Self { pending: Some(insertion), ..self.clone() });
            }
            if let Some(new) = self.with_all(&[insertion]) {
                return Ok(new);
            }
        }
        let advice =
            if matches!(place, Place::Scalar(_)) { "under Fn::Sub" } else { "as a here-document" };
        Err(format!("{NO_PLACE}; write it {advice}"))
    }

    /// `edits` add waits, and lines at the end of the scripts of `resources`.
    pub(crate) fn with_waits(&self, resources: &[&str], edits: &[Edit]) -> Option<Self> {
        let is_meant = |&at: &usize| resources.contains(&&*self.scripts[at].resource);
        self.edited(edits, &Vec::from_iter((0..self.scripts.len()).filter(is_meant)), |at, new| {
            let old = self.scripts[at].text.as_str();
            new.text.as_str().starts_with(old.trim_end()) && new.waits.len() == 1
        })
    }

    /// Whether ros-notify refuses options here that it did not in `earlier`.
    pub(crate) fn has_more_bad_options_than(&self, earlier: &Self) -> bool {
        let count = self.count("bad-option");
        count > 0 && count > earlier.count("bad-option")
    }

    fn count(&self, rule: &str) -> usize {
        let findings = ros_check::check(&*self.template, self.checking).unwrap_or_default();
        findings.iter().filter(|it| it.rule == rule).count()
    }
}
