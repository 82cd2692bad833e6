//! Guards the scripts of a template, by editing its text. Nothing is read, written or run.
//!
//! `guard_spec` decides what a script's guard must do, `shell_guard` and `notify_guard` write one, and
//! `place` finds the ways to put it in the file. No edit is trusted: each is evaluated, and kept
//! only if every script then reads as before, apart from the guard.

mod corrections;
mod deadline;
mod edit;
mod form;
mod guard_spec;
mod guarding;
mod notify_guard;
mod place;
mod quoting;
mod saved_answer;
mod scalar;
mod shell_guard;
mod spot;
mod verify;

use ros_model::{Error, Inputs, Open};

pub use crate::corrections::Corrected;
pub use crate::deadline::Deadline;
pub use crate::guard_spec::{Fetch, Means, Options};
pub use crate::guarding::{Outcome, ScriptReport};

pub struct Fixed {
    /// The whole file, with its BOM and line ends.
    pub file: Vec<u8>,
    pub corrections: Vec<Corrected>,
    pub scripts: Vec<ScriptReport>,
}

/// # Errors
/// If the template cannot be read, or its parameters are refused.
pub fn fix(file: &[u8], open: Open, inputs: Inputs, options: &Options) -> Result<Fixed, Error> {
    let preinstalled = matches!(options.means, Means::Preinstalled);
    let checking = ros_check::Options { inputs, preinstalled, vary: true };
    let (file, corrections, added_lines) = corrections::apply(file, open, &checking)?;
    let (file, mut scripts) = guarding::guard_all(file, open, &checking, options)?;
    scripts.iter_mut().for_each(|it| it.line = added_lines.line_before(it.line));
    Ok(Fixed { file, corrections, scripts })
}
