//! Our end of the line to a virtual machine's reporter.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ros_link::link::ToVm;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Mutex, Notify, watch};

use crate::linux::pipes;

#[derive(Default)]
pub(super) struct Link {
    /// `None` until the reporter has spoken.
    writer: Mutex<Option<OwnedWriteHalf>>,
    asked: AtomicU64,
    pub done: watch::Sender<u64>,
    pub shell_ended: Notify,
}

impl Link {
    pub(super) async fn open(&self, writer: OwnedWriteHalf) {
        *self.writer.lock().await = Some(writer);
    }

    /// Says whether there is anyone to hear it.
    pub(super) async fn send(&self, order: &ToVm) -> bool {
        let Some(writer) = &mut *self.writer.lock().await else { return false };
        pipes::send(writer, order).await;
        true
    }

    /// Returns once the order is done, or after `patience`: the host may be rebooting, or wrecked.
    pub(super) async fn ask(&self, order: fn(u64) -> ToVm, patience: Duration) {
        let number = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        let answer = async {
            if self.send(&order(number)).await {
                let _ = self.done.subscribe().wait_for(|&done| done >= number).await;
            }
        };
        let _ = tokio::time::timeout(patience, answer).await;
    }
}
