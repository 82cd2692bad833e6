//! Limits the tries at delivery that are under way. Each holds a socket, so a handle that hangs
//! could take all our descriptors, or all the turns of the others.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use ros_signal::Handle;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MOST: u64 = 256;

pub(crate) struct Turns {
    /// How many tries may be under way: in all, at one server, and at one handle.
    limits: [usize; 3],
    queues: RefCell<HashMap<String, Weak<Semaphore>>>,
}

impl Turns {
    pub(crate) fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let all = (descriptors / 4).clamp(4, MOST) as usize;
        Self { limits: [all, all / 2, all.div_ceil(16)], queues: RefCell::default() }
    }

    /// The queues that a try at `handle` stands in, the narrowest first.
    pub(crate) fn queues_for(&self, handle: &Handle) -> Queues {
        let mut queues = self.queues.borrow_mut();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let names = [String::new(), handle.server(), handle.fingerprint("turns")];
        let queue = |(name, limit): (String, usize)| {
            let known = queues.entry(name).or_default();
            known.upgrade().unwrap_or_else(|| {
                let queue = Arc::new(Semaphore::new(limit));
                *known = Arc::downgrade(&queue);
                queue
            })
        };
        Queues(names.into_iter().zip(self.limits).rev().map(queue).collect())
    }
}

#[derive(Default)]
pub(crate) struct Queues(Vec<Arc<Semaphore>>);

impl Queues {
    /// Waits for a turn, which lasts as long as the result.
    pub(crate) async fn turn(&self) -> Vec<OwnedSemaphorePermit> {
        let mut permits = Vec::new();
        for queue in &self.0 {
            permits.extend(Arc::clone(queue).acquire_owned().await);
        }
        permits
    }
}
