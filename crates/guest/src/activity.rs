//! What init's services are doing, as far as no look at the host's threads would show it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

#[derive(Default)]
pub(super) struct Activity {
    awaited: AtomicUsize,
    /// Told when a pause begins or a request is answered, after which a host may well be quiet.
    pub may_be_idle: Notify,
    /// The requests that wait for init to report. Each goes on when its sender is dropped.
    held: Mutex<Vec<oneshot::Sender<()>>>,
    is_held: Notify,
}

/// A request that the control plane has yet to answer.
pub(super) struct Awaited(Arc<Activity>);

impl Activity {
    pub(super) fn await_answer(self: &Arc<Self>) -> Awaited {
        self.awaited.fetch_add(1, SeqCst);
        Awaited(self.clone())
    }

    /// Returns once init has reported all that came before, so that a signal cannot overtake its cause.
    pub(super) async fn reported(&self) {
        let (sender, receiver) = oneshot::channel();
        self.held.lock().push(sender);
        self.is_held.notify_one();
        let _ = receiver.await;
    }

    /// For init: the requests that are in [`Self::reported`].
    pub(super) async fn requests(&self) -> Vec<oneshot::Sender<()>> {
        self.is_held.notified().await;
        std::mem::take(&mut self.held.lock())
    }

    pub(super) fn awaits_an_answer(&self) -> bool {
        self.awaited.load(SeqCst) > 0
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.awaited.fetch_sub(1, SeqCst);
        self.0.may_be_idle.notify_one();
    }
}
