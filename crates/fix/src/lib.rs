//! Guards the scripts of a template, by editing its text. Nothing is read, written or run.
//!
//! `guard_spec` decides what a script's guard must do, `choice` has `shell_guard` or `notify_guard`
//! write one, and `place` finds the ways to put it in the file. No edit is trusted: `draft` evaluates
//! each, and keeps it only if every script then reads as before, apart from the guard.

mod additions;
mod choice;
mod corrections;
mod draft;
mod edit;
mod form;
mod guard_spec;
mod guarding;
mod hazards;
mod items;
mod new_wait;
mod notify_guard;
mod options;
mod place;
mod quoting;
mod removal;
mod reports;
mod saved_answer;
mod scalar;
mod shell_guard;
mod spot;
mod verify;

use std::collections::BTreeMap;

use ros_check::survey::Surveyor;
use ros_model::{Error, Inputs, Open};

pub use crate::corrections::Corrected;
use crate::draft::Draft;
pub use crate::guarding::Outcome;
pub use crate::options::{DeadlineChoice, Fetch, Means, Options};
pub use crate::reports::ScriptReport;

pub struct Fixed {
    /// The whole file, with its BOM and line ends.
    pub file: Vec<u8>,
    pub corrections: Vec<Corrected>,
    pub scripts: Vec<ScriptReport>,
}

/// # Errors
/// If the template cannot be read, or its parameters are refused.
pub fn fix(file: &[u8], open: Open, inputs: Inputs, options: &Options) -> Result<Fixed, Error> {
    Surveyor::lend(|surveyor| fix_with(file, open, inputs.clone(), options, surveyor))
}

fn fix_with(
    file: &[u8],
    open: Open,
    inputs: Inputs,
    options: &Options,
    surveyor: &Surveyor,
) -> Result<Fixed, Error> {
    let preinstalled = matches!(options.means, Means::Preinstalled);
    let checking = ros_check::Options { inputs, preinstalled, vary: true };
    let (file, mut corrections, mut added_lines) = match options.removes {
        true => (file.to_vec(), Vec::new(), Default::default()),
        false => corrections::apply(file, open, &checking)?,
    };
    let mut draft = Draft::read(file, open, surveyor, &checking)?;
    let refusals = match options.adds_waits {
        true => new_wait::add_all(&mut draft, &mut corrections, &mut added_lines),
        false => BTreeMap::new(),
    };
    let (file, mut scripts) = reports::guard_all(draft, options);
    for script in &mut scripts {
        let refusal = refusals.get(&script.resource);
        script.unguarded.extend(refusal.map(|why| format!("by a wait, since {why}")));
        let lines = script.made_fatal.iter_mut().map(|(line, _)| line).chain([&mut script.line]);
        lines.for_each(|line| *line = added_lines.line_before(*line));
    }
    Ok(Fixed { file, corrections, scripts })
}
