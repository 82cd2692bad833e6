//! The latest lines that a stack's hosts have printed, for whoever follows the run.

use std::collections::VecDeque;

use ros_model::HostId;

/// A reader that falls further behind misses lines.
const KEPT: usize = 2000;

#[derive(Debug, Clone, Default)]
pub(crate) struct LiveOutput {
    lines: VecDeque<(HostId, String)>,
    dropped: usize,
}

impl LiveOutput {
    pub(crate) fn add(&mut self, host: &HostId, text: &str) {
        self.lines.extend(text.lines().map(|line| (host.clone(), line.to_owned())));
        let excess = self.lines.len().saturating_sub(KEPT);
        self.dropped += self.lines.drain(..excess).count();
    }

    /// Each with its number, from 0.
    pub(crate) fn from(&self, first: usize) -> impl Iterator<Item = (usize, &(HostId, String))> {
        (self.dropped..).zip(&self.lines).skip(first.saturating_sub(self.dropped))
    }
}
