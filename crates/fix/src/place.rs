//! The ways to put a guard in a template, in any dialect.

use ros_check::survey::ScriptFacts;
use ros_model::{Document, Spelling};
use ros_template::Template;

use crate::edit::Edit;
use crate::quoting::Quoting;
use crate::scalar::InScalar;
use crate::spot::{Candidate, Writer, first_line, insertion_point, with_its_break};

pub(crate) enum Place<'a> {
    Scalar(InScalar<'a>),
    /// In a literal of another dialect, whose file may in turn be a scalar of a ROS template.
    Literal {
        script: &'a ScriptFacts,
        at: usize,
        spelling: Spelling,
        file: Option<Quoting>,
    },
}

impl<'a> Place<'a> {
    pub(crate) fn of(template: &'a dyn Document, script: &'a ScriptFacts) -> Option<Self> {
        if script.property.is_some() {
            return InScalar::of(Template::around(template)?, script).map(Self::Scalar);
        }
        let line_end = first_line(script.text.as_str()).len().saturating_sub(1);
        let spelling = script.text.spelling(script.runcmd.unwrap_or(line_end))?;
        let at = insertion_point(template.source(), script)?;
        Some(Self::Literal { script, spelling, file: Quoting::of_file_at(template, at), at })
    }

    /// `handle` is the name of the handle that the guard signals. `renamed` gives the name that a key
    /// of Fn::Replace is to have.
    pub(crate) fn candidates(
        &self,
        guard: Writer,
        handle: &str,
        renamed: impl Fn(&str) -> String,
    ) -> Vec<Candidate> {
        match self {
            Self::Scalar(scalar) => scalar.candidates(guard, handle, renamed),
            Self::Literal { script, at, spelling, file } => {
                let guard = guard(false);
                // The second is for a script that is the pattern of a `format`.
                let candidates = [guard.clone(), guard.replace('%', "%%")].map(|text| {
                    let text = spelling.write(&with_its_break(script, &text));
                    let text = file.as_ref().map_or(text.clone(), |it| it.write(&text));
                    Candidate { edits: vec![Edit::insert(*at, text)], guard: guard.clone() }
                });
                candidates.into()
            }
        }
    }
}
