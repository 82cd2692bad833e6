//! Follows a script from record to record, and keeps what its reason will need.
//!
//! A record says how the command before it ended. So each process has commands that are running,
//! which its next record settles. A subshell's last command has no next record: its parent's does.

mod coverage;
mod findings;
mod outcome;
mod process;
mod step;
mod subshell;

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use ros_signal::{suspects, text};

use super::hidden_traces::hides_its_traces;
use super::outline::{Kind, Outline, Site};
use super::recent_output::RecentOutput;
use super::record::Record;
use coverage::Coverage;
pub(super) use coverage::Fate;
use process::{Member, Process};
use step::{Failure, Step};

/// How many secrets are remembered. A loop may make a new token at each turn.
const MOST_SUSPECTED: usize = 1000;

/// What a strict run tells a shell whose pipeline has failed.
#[derive(Clone, Copy, Default)]
pub(super) enum Answer {
    #[default]
    GoOn = 0,
    Exit = 1,
    /// The shell is in a trap, which may be the script's own clean-up.
    ExitLater = 2,
}

#[derive(Default)]
pub(super) struct Tracker {
    pub(super) outline: Outline,
    pub(super) recent_output: RecentOutput,
    is_strict: bool,
    /// We have told it to stop, so what fails now is our doing.
    pub(super) is_being_stopped: bool,
    /// It has sent its output through another program, with `exec > >(...)`.
    is_relayed: bool,
    /// The line at which it made us stop watching.
    watched_until: Option<u32>,
    /// The script's own process, for as long as it is watched.
    top: Option<u32>,
    processes: HashMap<u32, Process>,
    steps: u64,
    /// The number that was last made up for a subshell which has not spoken yet.
    silent_pid: u32,
    /// How far bash's count of lines is behind from the start.
    lag: u32,
    /// How much further bash's count of lines was behind at the latest command.
    lost_lines: u32,
    /// The latest command that any process has started, and the last line that it covers.
    latest: Option<(Step, u32)>,
    /// The failures that nothing tested, each command once.
    unheeded: Vec<Failure>,
    /// The first failure in a pipeline for which a strict run ends the script, and how many had been
    /// unheeded by then. The later ones are its echoes.
    fatal: Option<(Failure, usize)>,
    coverage: Coverage,
    /// The secrets that were seen as it ran, the newest last.
    pub(super) suspected: VecDeque<String>,
}

impl Tracker {
    pub(super) fn new(outline: Outline, recent_output: RecentOutput, is_strict: bool) -> Self {
        let silent_pid = subshell::FIRST_SILENT;
        Self { outline, recent_output, is_strict, silent_pid, ..Self::default() }
    }

    pub(super) fn start(&mut self, pid: u32, lag: u32) {
        (self.top, self.lag) = (Some(pid), lag);
        self.recent_output.is_blind = false;
        self.processes.insert(pid, Process::default());
    }

    pub(super) fn stop(&mut self, pid: u32) {
        if self.top.take_if(|top| *top == pid).is_some() {
            self.watched_until = self.latest.as_ref().map(|(step, _)| step.line);
            self.recent_output.is_blind = true;
        }
        self.forget(Some(pid));
    }

    pub(super) fn suspect(&mut self, secrets: Vec<String>) {
        for secret in secrets {
            if !self.suspected.contains(&secret) {
                self.suspected.drain(..usize::from(self.suspected.len() == MOST_SUSPECTED));
                self.suspected.push_back(secret);
            }
        }
    }

    pub(super) fn answer(&self, pid: u32) -> Answer {
        self.processes.get(&pid).map(|process| process.answer).unwrap_or_default()
    }

    pub(super) fn take(&mut self, mut record: Record, now: Instant) {
        let is_in_script = self.is_the_script(&record.source);
        record.line += if is_in_script { self.lag } else { 0 };
        let record = &record;
        let is_new = record.previous_pid != record.pid && self.top != Some(record.pid);
        let known = if is_new { record.previous_pid } else { record.pid };
        let like = Outline::command(&record.text).unwrap_or_default();
        if !is_in_script && !record.source.starts_with("/proc/") {
            self.coverage.note_sourced(&record.source, record.line, &like.program);
        }
        // What runs in the background is not followed, and so neither are its subshells.
        let Some(mut process) = self.processes.remove(&known) else {
            return self.note_unfollowed(record);
        };
        if !is_in_script {
            // A file of settings that the script has sourced.
            let text = String::from_utf8_lossy(&record.text);
            self.recent_output.has_own_trace_prefix |= hides_its_traces(&text);
            self.suspect(suspects::in_text(&text));
        }
        let distance =
            |site: &Site| process.distance_from(site, record, is_new).filter(|_| is_in_script);
        let site =
            self.outline.find(&like, (record.line, self.lost_lines), process.latest.1, distance);
        if is_new {
            let child = self.adopt(&mut process, record, site);
            self.processes.insert(known, process);
            let Some(child) = child else { return self.note_unfollowed(record) };
            process = child;
        }
        self.advance(&mut process, record, &like, site, now);
        self.processes.insert(record.pid, process);
    }

    /// A function may send a signal where we cannot place its commands, as in a trap.
    fn note_unfollowed(&mut self, record: &Record) {
        if record.depth > 1 && self.is_the_script(&record.source) {
            self.coverage.note_line(record.line);
        }
    }

    /// A script that is no file goes by several names, and a record cuts a long one short.
    fn is_the_script(&self, source: &str) -> bool {
        self.recent_output.shell.starts_with(source)
            || ["main", "environment", "bash"].contains(&source)
    }

    /// Whether the line of `record` is surely that of the site `at`.
    fn is_at(&self, at: usize, record: &Record) -> bool {
        let site = &self.outline.sites[at];
        site.host.is_some()
            || (site.line..=site.last_line).contains(&(record.line + self.lost_lines))
    }

    /// In a trap, and as a function starts or returns, bash still names the command before. A trap
    /// counts its own lines, from 1.
    fn is_repeat(&self, process: &Process, record: &Record, at: Option<usize>) -> bool {
        let (text, latest) = &process.latest;
        let is_past_line_one = latest.is_some_and(|at| self.outline.sites[at].line > 1);
        record.text == *text
            && at.is_none_or(|at| {
                Some(at) == *latest && !process.has_forked_since
                    || record.line == 1 && is_past_line_one
                    || !self.is_at(at, record)
            })
    }

    fn advance(
        &mut self,
        process: &mut Process,
        record: &Record,
        like: &Site,
        at: Option<usize>,
        now: Instant,
    ) {
        process.answer = Answer::GoOn;
        process.is_strict = self.is_strict && process.stops_at_a_failure(record);
        self.is_relayed |= like.program == "exec" && record.text.windows(2).any(|it| it == b">(");
        self.recent_output.is_mixed |= self.is_relayed;
        let is_repeat = self.is_repeat(process, record, at);
        match at.filter(|_| !is_repeat) {
            Some(at) => self.coverage.note_run(at),
            None => self.note_unfollowed(record),
        }
        if !is_repeat {
            (process.latest, process.has_forked_since) = ((record.text.clone(), at), false);
        }
        match process.only_step() {
            Some(step) if step.depth < record.depth => {
                let member = process.running.remove(0);
                self.forget(member.child);
                process.calls.extend(member.step);
            }
            Some(step) if step.kind == Kind::Eval && at.is_none() && !is_repeat => {
                step.program.clone_from(&like.program);
                (step.position, step.started) = (self.recent_output.start_a_step(), now);
                return;
            }
            _ => {}
        }
        let site = at.filter(|_| !is_repeat).map(|at| &self.outline.sites[at]);
        if let Some(site) = site.filter(|site| site.host.is_none()) {
            self.lost_lines = self.lost_lines.clamp(
                site.line.saturating_sub(record.line),
                site.last_line.saturating_sub(record.line),
            );
        }
        site.into_iter().for_each(|site| process.enter(site.forks()));
        let stage = site.filter(|site| site.is_element).map(|site| site.stages[0]);
        if !process.goes_on_with(stage) {
            // Before 5.2, an EXIT trap names its own commands.
            self.settle(process, record, is_repeat || at.is_none());
        }
        self.return_from_calls(process, record);
        if is_repeat {
            return;
        }
        let Some(step) = self.step(process, record, like, at, now) else { return };
        self.latest =
            Some((step.clone(), at.map_or(u32::MAX, |at| self.outline.sites[at].last_line)));
        let is_aside = matches!(step.kind, Kind::Aside | Kind::Leave);
        process.last_words = is_aside.then(|| process.last_words.unwrap_or(step.position));
        if !is_aside {
            process.latest_work = step.number;
        }
        match step.kind {
            Kind::Leave if step.program == "exit" && stage.is_none() => {
                // A function such as `die` only speaks and exits, so its call tells more.
                let call = process.calls.last().filter(|call| call.number == process.latest_work);
                process.exit =
                    Some(Step { line: call.map_or(step.line, |call| call.line), ..step });
            }
            Kind::Leave | Kind::Head => {}
            _ => process.running.push(Member { stage, step: Some(step), ..Member::default() }),
        }
    }

    /// The step that `record` starts, unless it is in the background or has no place in the script.
    fn step(
        &mut self,
        process: &Process,
        record: &Record,
        like: &Site,
        at: Option<usize>,
        now: Instant,
    ) -> Option<Step> {
        let (site, line, elsewhere) = match at.map(|at| &self.outline.sites[at]) {
            Some(site) if site.in_background => return None,
            Some(site) => (site, site.line, None),
            None if self.is_the_script(&record.source) => return None,
            None => {
                let file = text::one_line(record.source.rsplit('/').next()?, 40);
                (like, process.calls.last()?.line, Some(format!("{file} line {}", record.line)))
            }
        };
        // A function such as `retry` runs every step from one line, so its call tells more.
        let is_relay = ["$@", "${@}", "$*", "$1"].contains(&site.program.as_str());
        let call = process.calls.last().filter(|_| is_relay);
        self.steps += 1;
        Some(Step {
            number: self.steps,
            site: at,
            line: call.map_or(line, |call| call.line),
            program: call.map_or(&site.program, |call| &call.program).clone(),
            kind: site.kind,
            text: record.text.clone(),
            depth: record.depth,
            // Without an outline, only the status of the whole call can be judged.
            is_tested: site.is_tested || process.is_tested() || elsewhere.is_some(),
            elsewhere,
            read: site.read,
            is_traced: record.options.contains('x'),
            position: self.recent_output.start_a_step(),
            started: now,
        })
    }

    /// Drops all that is known of a subshell that has ended.
    fn forget(&mut self, pid: Option<u32>) {
        let mut doomed = Vec::from_iter(pid);
        while let Some(pid) = doomed.pop() {
            let members = self.processes.remove(&pid).into_iter().flat_map(|it| it.running);
            doomed.extend(members.filter_map(|member| member.child));
        }
    }
}
