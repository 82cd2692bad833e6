//! Which of a script's commands have run.

use std::collections::{HashMap, HashSet};

use super::Tracker;
use crate::linux::watch::own_signals::Fate;

/// curl ends with these after bad usage, no connection or a refusal, and the shell if it has no curl.
const NOTHING_DELIVERED: [u8; 8] = [2, 3, 5, 6, 7, 22, 126, 127];

#[derive(Default)]
pub(super) struct Coverage {
    /// For each site, how often it has been started.
    runs: Vec<u32>,
    /// How many of those runs ended with one of [`NOTHING_DELIVERED`], and the last such code.
    losses: HashMap<usize, (u32, u8)>,
    /// The lines of functions that traps have called. Bash does not name their commands.
    lines: HashSet<u32>,
}

impl Coverage {
    pub(super) fn note_run(&mut self, site: usize) {
        self.runs.resize(self.runs.len().max(site + 1), 0);
        self.runs[site] = self.runs[site].saturating_add(1);
    }

    pub(super) fn note_line(&mut self, line: u32) {
        self.lines.insert(line);
    }

    pub(super) fn note_failure(&mut self, site: usize, code: u8) {
        if NOTHING_DELIVERED.contains(&code) {
            let (count, last) = self.losses.entry(site).or_default();
            (*count, *last) = (count.saturating_add(1), code);
        }
    }
}

impl Tracker {
    pub(in crate::linux::watch) fn fate(&self, at: usize) -> Fate {
        let (site, Coverage { runs, losses, lines }) = (&self.outline.sites[at], &self.coverage);
        let runs = runs.get(at).copied().unwrap_or(0);
        let is_out_of_sight = self.said.is_blind
            || site.in_background
            || (site.line..=site.last_line).any(|line| lines.contains(&line));
        match losses.get(&at) {
            Some(&(count, code)) if count >= runs && site.program == "curl" => Fate::Lost(code),
            _ if runs > 0 => Fate::Run,
            _ if is_out_of_sight => Fate::Unknown,
            _ => Fate::NotRun,
        }
    }
}
