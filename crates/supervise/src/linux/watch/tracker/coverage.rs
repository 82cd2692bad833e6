//! Which of a script's commands have run.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Tracker;
use crate::linux::curl_stand_in::NOTHING_WAS_SENT;
use crate::linux::watch::outline::Site;

/// What `curl --fail` ends with after a refusal.
const CURL_WAS_REFUSED: u8 = 22;
/// The shell gives these for a program that it could not start.
const NOT_STARTED: [u8; 2] = [126, 127];
const MOST_SOURCED: usize = 100;

/// What is known of one command of a script.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::linux::watch) enum Fate {
    Unknown,
    NotRun,
    Run,
    /// It ran, and each time ended with this code, with which it has delivered nothing.
    Lost(u8),
}

#[derive(Default)]
pub(super) struct Coverage {
    /// For each site, how often it has been started.
    runs: Vec<u32>,
    /// How many of those runs delivered nothing, and the code of the last such one.
    losses: HashMap<usize, (u32, u8)>,
    /// The lines that ran in a trap or in the background, where we cannot tell the command.
    lines: HashSet<u32>,
    /// For each file that was sourced: its lines that ran, and the programs that bash named there.
    sourced: BTreeMap<String, HashMap<u32, HashSet<String>>>,
}

impl Coverage {
    pub(super) fn note_run(&mut self, site: usize) {
        self.runs.resize(self.runs.len().max(site + 1), 0);
        self.runs[site] = self.runs[site].saturating_add(1);
    }

    pub(super) fn note_line(&mut self, line: u32) {
        self.lines.insert(line);
    }

    pub(super) fn note_sourced(&mut self, file: &str, line: u32, program: &str) {
        if self.sourced.len() < MOST_SOURCED || self.sourced.contains_key(file) {
            let lines = self.sourced.entry(file.into()).or_default();
            lines.entry(line).or_default().insert(program.into());
        }
    }

    pub(super) fn note_failure(&mut self, site: usize, program: &str, code: u8) {
        if NOT_STARTED.contains(&code)
            || program == "curl" && (code == CURL_WAS_REFUSED || NOTHING_WAS_SENT.contains(&code))
        {
            let (count, last) = self.losses.entry(site).or_default();
            (*count, *last) = (count.saturating_add(1), code);
        }
    }
}

impl Tracker {
    pub(in crate::linux::watch) fn fate(&self, at: usize) -> Fate {
        let (site, Coverage { runs, losses, lines, .. }) =
            (&self.outline.sites[at], &self.coverage);
        let runs = runs.get(at).copied().unwrap_or(0);
        let is_out_of_sight = self.recent_output.is_blind
            || site.in_background
            || (site.line..=site.last_line).any(|line| lines.contains(&line));
        match losses.get(&at) {
            Some(&(count, code)) if count >= runs => Fate::Lost(code),
            _ if runs > 0 => Fate::Run,
            _ if is_out_of_sight => Fate::Unknown,
            _ => Fate::NotRun,
        }
    }

    /// By the paths that the script gave to `.`.
    pub(in crate::linux::watch) fn sourced_files(&self) -> impl Iterator<Item = &str> {
        self.coverage.sourced.keys().map(String::as_str)
    }

    /// The fate of a command in one of those.
    pub(in crate::linux::watch) fn fate_in(&self, file: &str, site: &Site) -> Fate {
        let lines = &self.coverage.sourced[file];
        let seen = Vec::from_iter((site.line..=site.last_line).filter_map(|it| lines.get(&it)));
        if seen.iter().any(|programs| programs.contains(&site.program)) {
            Fate::Run
        } else if seen.is_empty() && !self.recent_output.is_blind {
            Fate::NotRun
        } else {
            Fate::Unknown
        }
    }
}
