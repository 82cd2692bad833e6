//! A stack's events. They only grow, and the signals that handles hold can be rebuilt from them.

use std::collections::HashSet;

use ros_model::ResourcePath;
use ros_model::time::Millis;

use crate::sentence::Sentence;
use crate::types::{Event, ScriptId, What};

/// How many refused requests are shown. Anyone who knows the stack's name can add one.
const MAX_REFUSALS: usize = 1000;

#[derive(Default)]
pub(crate) struct History {
    /// The moment of the input that is being applied.
    pub(crate) now: Millis,
    /// The handles whose requests the user has had mistreated.
    pub(crate) faulted: HashSet<ResourcePath>,
    events: Vec<Event>,
    refusals: usize,
    /// About how much memory the events take.
    pub(crate) bytes: usize,
}

impl History {
    pub(crate) fn of(events: Vec<Event>, now: Millis) -> Self {
        let refusals = events.iter().filter(|it| matches!(it.what, What::Refused { .. })).count();
        let bytes = events.iter().map(Event::bytes).sum();
        Self { now, events, refusals, bytes, faulted: HashSet::new() }
    }

    pub(crate) fn events(&self) -> &[Event] {
        &self.events
    }

    pub(crate) fn log(&mut self, resource: &ResourcePath, what: What) {
        let event = Event { at: self.now, resource: resource.clone(), what };
        self.bytes += event.bytes();
        self.events.push(event);
    }

    /// In words of our own.
    pub(crate) fn warn(&mut self, words: String) {
        self.warn_of(Sentence::own(words));
    }

    pub(crate) fn warn_of(&mut self, text: Sentence) {
        self.log(&ResourcePath::default(), What::Warning { text });
    }

    pub(crate) fn log_refusal(
        &mut self,
        handle: &ResourcePath,
        reason: String,
        script: Option<ScriptId>,
    ) {
        if self.refusals < MAX_REFUSALS {
            self.refusals += 1;
            self.log(handle, What::Refused { reason, script });
        }
    }
}
