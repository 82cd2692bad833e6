//! A signal that the script has put in the background, as in `ros-notify send ... &` on its last
//! line. The script has ended before that call has even started.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::linux::procfs::Process;
use crate::linux::tree;

const LOOK_AGAIN: Duration = Duration::from_millis(5);
/// A signal is announced long before its sender has used this much. A server that is starting up
/// is busy for longer, and must not hold us.
const START_UP: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Stragglers {
    senders: Mutex<Vec<u32>>,
}

impl Stragglers {
    pub(crate) fn add_sender(&self, pid: u32) {
        self.senders.lock().unwrap_or_else(PoisonError::into_inner).push(pid);
    }

    /// Returns once none of our descendants is sending a signal, or may be about to.
    pub(crate) async fn wait(&self) {
        if !tree::has_children() {
            return;
        }
        let deadline = ros_clock::now() + PATIENCE;
        // One look can miss a process that hands over to its child, and news takes a moment to come.
        let mut quiet_looks = 0;
        while quiet_looks < 2 && ros_clock::now() < deadline {
            ros_clock::sleep(LOOK_AGAIN).await;
            let is_quiet = !tree::descendants(&[]).iter().any(|process| self.may_signal(process));
            quiet_looks = if is_quiet { quiet_looks + 1 } else { 0 };
        }
    }

    fn may_signal(&self, process: &Process) -> bool {
        let senders = self.senders.lock().unwrap_or_else(PoisonError::into_inner);
        process.is_busy && process.processor_time < START_UP
            || !process.is_zombie && senders.contains(&process.pid)
    }
}
