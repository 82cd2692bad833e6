//! Takes the records and the error output of watched scripts to their trackers.

use std::io::{PipeWriter, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ros_signal::suspects;

use super::record::{Message, Piece, Splitter};
use super::tracker::Tracker;

struct Watched {
    tracker: Tracker,
    answers: Option<PipeWriter>,
}

#[derive(Default)]
struct Scripts {
    /// In the order in which they were started. One's records may still be on their way when the
    /// next starts.
    all: Vec<Watched>,
    /// The one that the error output is from.
    current: usize,
    /// All that the scripts wrote has been taken.
    is_drained: bool,
}

/// What the thread that reads stderr shares with the supervisor.
#[derive(Clone)]
pub(crate) struct Hub {
    /// It starts each record. No output holds it by chance, or by showing the script's own text.
    mark: Arc<str>,
    scripts: Arc<Mutex<Scripts>>,
}

impl Hub {
    pub(crate) fn new() -> Self {
        Self { mark: format!("\x1e{}", ros_signal::random_hex()).into(), scripts: Arc::default() }
    }

    pub(crate) fn splitter(&self) -> Splitter {
        Splitter::new(&self.mark)
    }

    fn scripts(&self) -> MutexGuard<'_, Scripts> {
        self.scripts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The number that the next script will have, and the mark for its records.
    pub(super) fn next(&self) -> (usize, String) {
        let number = self.scripts().all.len();
        (number, format!("{}{number}", self.mark))
    }

    pub(super) fn add(&self, tracker: Tracker, answers: Option<PipeWriter>) {
        self.scripts().all.push(Watched { tracker, answers });
    }

    pub(super) fn with<T>(&self, script: usize, look: impl FnOnce(&mut Tracker) -> T) -> T {
        look(&mut self.scripts().all[script].tracker)
    }

    pub(crate) fn take(&self, piece: &Piece<'_>, now: impl FnOnce() -> std::time::Instant) {
        let scripts = &mut *self.scripts();
        let (number, message) = match piece {
            Piece::Output(bytes) => {
                let current = scripts.all.get_mut(scripts.current);
                return current
                    .into_iter()
                    .for_each(|script| script.tracker.recent_output.push(bytes));
            }
            Piece::Record(line) => match Message::parse(line) {
                Some(both) => both,
                None => return,
            },
        };
        let Some(Watched { tracker, answers }) = scripts.all.get_mut(number) else { return };
        match message {
            Message::Next => scripts.current = number,
            Message::Start { pid, lag } => tracker.start(pid, lag),
            Message::Secret(value) => tracker.suspect(suspects::in_variable("secret", &value)),
            Message::Command(record) => tracker.take(record, now()),
            Message::Stop(pid) => tracker.stop(pid),
            Message::Question { pid, tag } => {
                // A shell that reads a byte with another's tag asks again.
                let byte = tag.wrapping_mul(3).wrapping_add(tracker.answer(pid) as u8);
                // The shell that asked may have been killed since.
                let _ = answers.as_mut().map(|answers| answers.write_all(&[byte]));
            }
        }
    }

    /// Says that no more will be taken, so that no shell waits for an answer.
    pub(crate) fn close(&self) {
        let mut scripts = self.scripts();
        scripts.is_drained = true;
        scripts.all.iter_mut().for_each(|script| script.answers = None);
    }

    pub(super) fn is_drained(&self) -> bool {
        self.scripts().is_drained
    }
}
