//! A stack that is being driven, with its clock.

use parking_lot::{Mutex, MutexGuard};
use ros_engine::{Arrival, Input, Rejection, Stack, View};
use ros_model::time::Millis;
use tokio::sync::{Notify, watch};

use crate::budget::{self, Share};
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
    pub(crate) has_stopped: bool,
    /// The stack's version after the last change that would not follow from what is on disk.
    must_store: u64,
    /// Its version on disk.
    pub(crate) stored: u64,
    pub(crate) memory: Share,
    /// The bytes of the signals that it has taken while the server was full.
    pub(crate) overdraft: usize,
}

impl State {
    pub(crate) fn is_stored(&self) -> bool {
        self.stored >= self.must_store
    }

    /// Keeps the books of a change that `edit` may make to the stack.
    pub(crate) fn track<T>(&mut self, edit: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.stack.version();
        let result = edit(self);
        if self.stack.version() != before {
            self.must_store = self.stack.version();
            self.memory.set(self.stack.bytes());
        }
        result
    }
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
}

impl LiveStack {
    pub(crate) fn new(mut stack: Stack, clock: SimClock) -> Self {
        let (must_store, mut memory) = (stack.version(), budget::STACKS.empty_share());
        memory.set(stack.bytes());
        let state = Mutex::new(State {
            stack,
            clock,
            is_stopping: false,
            has_stopped: false,
            must_store,
            stored: 0,
            memory,
            overdraft: 0,
        });
        Self { state, wake_driver: Notify::new(), changed: watch::Sender::new(()) }
    }

    pub fn apply(&self, input: Input) -> Result<(), Rejection> {
        self.change(|state, now| state.stack.apply(input, now))
    }

    /// For a signal that is on disk. A restart would apply it again, so what follows from it is as good as stored.
    pub(crate) fn apply_stored(&self, signal: Arrival) -> Result<(), Rejection> {
        let state = &mut *self.state.lock();
        let (now, must_store, revision) =
            (state.clock.now(), state.must_store, state.stack.revision());
        // A deadline may have passed since the signal came, and that would not follow from it.
        let is_overdue = state.stack.next_timeout().is_some_and(|at| at <= now);
        let result = state.track(|state| state.stack.apply(Input::Signal(signal), now));
        if !is_overdue {
            state.must_store = must_store;
        }
        // Most signals only add to a count, and to wake another thread costs more than that.
        if state.stack.revision() != revision {
            self.wake_driver.notify_one();
        }
        result
    }

    /// For an input on which nothing rests, so that no answer need wait until it is stored.
    pub(crate) fn note(&self, input: Input) {
        let state = &mut *self.state.lock();
        let (now, must_store) = (state.clock.now(), state.must_store);
        let _ = state.track(|state| state.stack.apply(input, now));
        state.must_store = must_store;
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

    /// Returns once the stack has been deleted, and its driver has nothing left to do.
    pub async fn stopped(&self) {
        self.until(|state| state.has_stopped).await;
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
        state.track(|state| edit(state, now))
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
