//! Finds the step of a script that failed or stuck.
//!
//! Bash is given a prelude that tells us of each command. Of any other program, /proc tells only
//! what it was running when we stopped it.

mod hub;
mod outline;
mod prelude;
mod processes;
mod record;
mod said;
mod shell;
mod source;
mod start;
mod syntax;
mod tracker;

use std::time::Duration;

pub(crate) use hub::Hub;
pub(crate) use record::{Piece, Splitter};
pub use shell::script_of;
pub(crate) use start::WatchOptions;

use crate::linux::procfs::Process;
use crate::{Capture, Ending};

/// What was seen of one script.
#[derive(Default)]
pub struct Watch {
    /// Its number there, if bash is telling us of its commands.
    tracked: Option<(Hub, usize)>,
    open_here_document: Option<String>,
    /// What it was running when we stopped it.
    stuck: Vec<String>,
}

impl Watch {
    /// Notes what the script, which is the process `top`, is running after `took`.
    pub(crate) fn look(&mut self, top: u32, name: &str, took: Duration) {
        let is_alive = |pid| Process::of(pid).is_some_and(|process| !process.is_zombie);
        let now = ros_clock::now();
        self.with(|tracker| tracker.is_being_stopped = true);
        let tracked = self.with(|tracker| tracker.running(now, is_alive)).flatten();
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

    /// What the reason should add to `ending`, the most important first. Call it once the output
    /// has been finished.
    pub fn facts(&self, ending: &Ending, output: &Capture) -> Vec<String> {
        let mut facts = self.stuck.clone();
        let output = output.text();
        // Behind a reader that has stalled, the latest records are still in the pipe.
        let is_current = self.tracked.as_ref().is_some_and(|(hub, _)| hub.is_drained());
        let seen = self.with(|tracker| match *ending {
            Ending::Exited(0) => tracker.unheeded("but"),
            Ending::Exited(code) if is_current => {
                tracker.cause(code, output.lines().last().unwrap_or(""))
            }
            Ending::Killed(_) if is_current => {
                let running = tracker.running(ros_clock::now(), |_| true);
                running.map(|it| it.text).into_iter().chain(tracker.unheeded("earlier,")).collect()
            }
            _ => tracker.unheeded("earlier,"),
        });
        facts.extend(seen.into_iter().flatten());
        let lead = if *ending == Ending::SUCCESS && facts.is_empty() { "but" } else { "and" };
        facts.extend(self.open_here_document.iter().map(|fact| format!("{lead} {fact}")));
        facts
    }

    /// The step at which a script that sent no signal turned away from it, or else ended.
    pub fn last_step(&self) -> Option<String> {
        self.with(|tracker| tracker.last_step()).flatten()
    }

    fn with<T>(&self, look: impl FnOnce(&mut tracker::Tracker) -> T) -> Option<T> {
        self.tracked.as_ref().map(|(hub, number)| hub.with(*number, look))
    }
}
