//! The signals of each of a stack's handles.

use std::collections::HashMap;
use std::sync::LazyLock;

use ros_model::ResourcePath;

use crate::types::{Event, What};
use crate::wait::Signals;

#[derive(Default)]
pub(crate) struct Inbox(HashMap<ResourcePath, Signals>);

impl Inbox {
    pub(crate) fn replay(events: &[Event]) -> Self {
        let mut inbox = Self::default();
        for Event { resource, what, .. } in events {
            match what {
                What::Signal { signal, .. } => _ = inbox.open(resource).store(signal.clone()),
                What::Forgot { keep, .. } => _ = inbox.open(resource).retain(*keep),
                _ => {}
            }
        }
        inbox
    }

    pub(crate) fn has(&self, handle: &ResourcePath) -> bool {
        self.0.contains_key(handle)
    }

    pub(crate) fn of(&self, handle: &ResourcePath) -> &Signals {
        static NONE: LazyLock<Signals> = LazyLock::new(Signals::default);
        self.0.get(handle).unwrap_or(&NONE)
    }

    pub(crate) fn open(&mut self, handle: &ResourcePath) -> &mut Signals {
        self.0.entry(handle.clone()).or_default()
    }
}
