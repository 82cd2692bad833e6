//! A stack that is being driven, with its clock.

use parking_lot::{Mutex, MutexGuard};
use ros_engine::{Input, Rejection, Stack, View};
use ros_model::time::Millis;
use tokio::sync::{Notify, watch};

use crate::clock::SimClock;

pub struct LiveStack {
    state: Mutex<State>,
    pub(crate) wake_driver: Notify,
    /// Sent by the driver once it has acted on a change.
    pub(crate) changed: watch::Sender<()>,
}

pub(crate) struct State {
    pub(crate) stack: Stack,
    pub(crate) clock: SimClock,
    /// Set when the process is about to end: the stack stands still and its hosts stop.
    pub(crate) is_stopping: bool,
}

/// A stack that cannot change for as long as this is held.
pub struct Locked<'a>(MutexGuard<'a, State>);

impl Locked<'_> {
    pub fn view(&self) -> View<'_> {
        self.0.stack.view()
    }

    pub fn now(&self) -> Millis {
        self.0.clock.now()
    }

    pub fn has_running_hosts(&self) -> bool {
        !self.0.clock.hosts.is_empty()
    }
}

impl LiveStack {
    pub(crate) fn new(stack: Stack, clock: SimClock) -> Self {
        let state = Mutex::new(State { stack, clock, is_stopping: false });
        Self { state, wake_driver: Notify::new(), changed: watch::Sender::new(()) }
    }

    pub fn apply(&self, input: Input) -> Result<(), Rejection> {
        self.change(|state, now| state.stack.apply(input, now))
    }

    /// [`Self::apply`] for an input that is never rejected, or whose sender cannot be told.
    pub fn tell(&self, input: Input) {
        let _ = self.apply(input);
    }

    pub fn lock(&self) -> Locked<'_> {
        Locked(self.state.lock())
    }

    /// Returns once the stack's create or update has a verdict.
    pub async fn verdict(&self) {
        self.until(|state| !state.stack.view().in_progress()).await;
    }

    /// The driver would not notice a change through this.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// `edit` is handed the stack's time.
    pub(crate) fn change<T>(&self, edit: impl FnOnce(&mut State, Millis) -> T) -> T {
        let mut state = self.state.lock();
        let now = state.clock.now();
        self.wake_driver.notify_one();
        edit(&mut state, now)
    }

    /// Asks `reached` now and after each change, until it says yes.
    pub(crate) async fn until(&self, mut reached: impl FnMut(&mut State) -> bool) {
        let mut changes = self.changed.subscribe();
        while !reached(&mut self.state.lock()) {
            // The sender lives as long as `self`.
            let _ = changes.changed().await;
        }
    }
}
