//! The steps of a job that a rehearsal can make go wrong.

use std::collections::HashSet;

use ros_model::{JobId, ScriptStep, StepPlace};
use ros_shell::base_name;
use ros_shell::programs::BUILTINS;

use super::step::Step;

/// More would take a rehearsal too long.
const MAX_STEPS: usize = 500;

#[derive(Default)]
pub(super) struct Steps {
    known: HashSet<StepPlace>,
    pub new: Vec<ScriptStep>,
}

impl Steps {
    /// `step` has begun, in a shell that no other step started.
    pub(super) fn note(&mut self, job: &JobId, step: &Step, first_file: Option<&str>) {
        let (Some(own), Some(outermost)) = (step.places.first(), step.places.last()) else {
            return;
        };
        let word = &step.command.called;
        let is_a_program = !word.is_empty()
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "/._+-@".contains(it))
            && !BUILTINS.has(word)
            // Its only work is to take time.
            && word != "sleep"
            && !step.is_a_call;
        if !is_a_program || step.holds_a_handle() || own.file != outermost.file {
            return;
        }
        let place = StepPlace {
            // The number at its end counts the stack's scripts, in an order that may change.
            job: job.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned(),
            file: base_name(&own.file).to_owned(),
            line: own.line,
            word: word.clone(),
        };
        if self.known.len() < MAX_STEPS && self.known.insert(place.clone()) {
            self.new.extend(step.shown(first_file).map(|command| ScriptStep { place, command }));
        }
    }
}
