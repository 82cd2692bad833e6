//! Finds the step of a script that failed or stuck.
//!
//! Bash is given a prelude that tells us of each command. Of any other program, /proc tells only
//! what it was running when we stopped it.

mod additions;
mod files;
mod hidden_traces;
mod holders;
mod hub;
mod outline;
mod own_signals;
mod prelude;
mod processes;
mod recent_output;
mod record;
mod shell;
mod source;
mod start;
mod syntax;
mod tracker;

use std::time::Duration;

use ros_signal::{Handle, suspects};

pub(crate) use hub::Hub;
pub(crate) use prelude::KEPT_RECORDS;
pub(crate) use record::{Piece, Splitter};
pub use shell::script_of;
pub(crate) use start::WatchOptions;

use crate::linux::procfs::Process;
use crate::{Capture, Ending, Findings};
use files::NamedFile;
use own_signals::Subject;

/// What was seen of one script.
#[derive(Default)]
pub struct Watch {
    /// Its number there, if it was started.
    tracked: Option<(Hub, usize)>,
    subject: Option<Subject>,
    /// What it was running when we stopped it.
    stuck: Vec<String>,
    /// That step's error output by then, if bash has told us of the step.
    errors_when_stuck: Option<String>,
}

impl Watch {
    /// Notes what the script, which is the process `top`, is running after `took`.
    pub(crate) fn look(&mut self, top: u32, name: &str, took: Duration) {
        let is_alive = |pid| Process::of(pid).is_some_and(|process| !process.is_zombie);
        let now = ros_clock::now();
        self.with(|tracker| {
            tracker.is_being_stopped = true;
            self.read_named_files(tracker)
        });
        let tracked = self.with(|tracker| tracker.running(now, is_alive)).flatten();
        self.errors_when_stuck = tracked.as_ref().map(|running| running.errors.clone());
        let seen = processes::running(top, name, took);
        self.stuck = match (tracked, seen) {
            (Some(mut running), seen) => {
                let inner = seen.map(|seen| seen.innermost);
                let inner = inner.filter(|inner| !running.programs.contains(&inner.name));
                running.text.extend(inner.map(|inner| inner.as_addition()));
                [running.text].into_iter().chain(running.tried).collect()
            }
            (None, seen) => Vec::from_iter(seen.map(|seen| seen.to_string())),
        };
    }

    /// `ending`, or a failure if a strict run has found one that the shell went on from.
    pub(crate) fn judge(&self, ending: Ending) -> Ending {
        let fatal = self.with(|tracker| tracker.fatal_code()).flatten();
        fatal.filter(|_| ending == Ending::SUCCESS).map_or(ending, Ending::Exited)
    }

    /// What was found of a script that ended as `ending`, and may have signalled `handle` itself.
    /// Call it once the output has been finished.
    pub fn findings(&self, ending: &Ending, output: &Capture, handle: Option<&Handle>) -> Findings {
        // Behind a reader that has stalled, the latest records are still in the pipe.
        let is_current = self.tracked.as_ref().is_some_and(|(hub, _)| hub.is_drained());
        let find = |tracker: &mut tracker::Tracker| {
            let named = self.read_named_files(tracker);
            let (facts, errors) = match *ending {
                Ending::Exited(0) => (tracker.unheeded("but"), String::new()),
                Ending::Exited(code) if is_current => {
                    tracker.cause(code, output.text().lines().last().unwrap_or(""))
                }
                Ending::Killed(_) if is_current => {
                    let running = tracker.running(ros_clock::now(), |_| true).map(|it| it.text);
                    let facts = running.into_iter().chain(tracker.unheeded("earlier,"));
                    (facts.collect(), tracker.latest_errors())
                }
                _ => {
                    let errors = self.errors_when_stuck.clone();
                    (
                        tracker.unheeded("earlier,"),
                        errors.unwrap_or_else(|| tracker.latest_errors()),
                    )
                }
            };
            let mut findings = Findings {
                facts: [self.stuck.clone(), facts].concat(),
                errors,
                ..Findings::default()
            };
            if findings.errors.is_empty()
                && *ending != Ending::SUCCESS
                && !tracker.recent_output.is_mixed
            {
                findings.errors = tracker.recent_output.error_at_the_end_of(&output.text());
            }
            findings.suspected.extend(tracker.suspected.iter().cloned());
            let Some(subject) = &self.subject else { return findings };
            findings.suspected.extend(suspects::in_text(&subject.code.text()));
            if let Some(handle) = handle {
                findings.own_signals = subject.own_signals(handle, tracker, &named);
            }
            findings
        };
        self.with(find).unwrap_or_default()
    }

    /// The step at which a script that sent no signal turned away from it, or else ended.
    pub fn last_step(&self) -> Option<String> {
        self.with(|tracker| tracker.last_step()).flatten()
    }

    fn read_named_files(&self, tracker: &mut tracker::Tracker) -> Vec<NamedFile> {
        let named = self.subject.as_ref().map(|it| it.named_files(tracker)).unwrap_or_default();
        named.iter().for_each(|file| tracker.beware_of_traces(&file.text));
        named
    }

    fn with<T>(&self, look: impl FnOnce(&mut tracker::Tracker) -> T) -> Option<T> {
        self.tracked.as_ref().map(|(hub, number)| hub.with(*number, look))
    }
}
