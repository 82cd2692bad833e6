//! Work in flight inside init, which no look at the host's processes would show.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Activity {
    begun: AtomicU64,
    ended: AtomicU64,
    /// Told whenever something ends, which is when a host is likely to have gone quiet.
    pub lull: Notify,
}

/// While one of these exists, the host is busy.
pub(super) struct Busy(Arc<Activity>);

impl Activity {
    pub(super) fn begin(self: &Arc<Self>) -> Busy {
        self.begun.fetch_add(1, Relaxed);
        Busy(self.clone())
    }

    /// If nothing is in flight, a number that changes whenever anything has been.
    pub(super) fn quiet_mark(&self) -> Option<u64> {
        Some(self.begun.load(Relaxed)).filter(|begun| *begun == self.ended.load(Relaxed))
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
        self.0.lull.notify_one();
    }
}
