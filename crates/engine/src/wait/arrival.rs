//! A signal on its way to a handle.

use ros_model::{HostId, ResourcePath};
use ros_signal::{Signal, Status};
use serde::{Deserialize, Serialize};

/// The memory that a stored signal takes besides its texts: its allocations, and its place in the index.
pub(super) const OVERHEAD: usize = 200;

/// It can be stored before it is applied, so that it counts only once it would survive a crash.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub(crate) handle: ResourcePath,
    pub(crate) from: Option<HostId>,
    pub(super) status: Status,
    pub(super) id: Option<String>,
    pub(super) reason: Option<String>,
    /// JSON text.
    pub(super) data: Box<str>,
}

impl Arrival {
    /// `from` is the host that sent it, where that is known.
    pub fn new(handle: ResourcePath, signal: Signal, from: Option<HostId>) -> Self {
        let Signal { status, id, reason, data } = signal;
        Self { handle, from, status, id, reason, data: data.to_string().into() }
    }

    /// About how much memory it will take in a stack.
    pub fn bytes(&self) -> usize {
        OVERHEAD
            + self.data.len()
            + self.id.iter().chain(&self.reason).map(String::len).sum::<usize>()
    }
}
