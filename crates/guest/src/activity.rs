//! What init's services are doing, as far as no look at the host's threads would show it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Activity {
    awaited: AtomicUsize,
    /// Told when a pause begins or a request is answered, after which a host may well be quiet.
    pub may_be_idle: Notify,
}

/// A request that the control plane has yet to answer.
pub(super) struct Awaited(Arc<Activity>);

impl Activity {
    pub(super) fn await_answer(self: &Arc<Self>) -> Awaited {
        self.awaited.fetch_add(1, SeqCst);
        Awaited(self.clone())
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
