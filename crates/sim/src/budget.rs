//! What clients may make this process hold, all together.
//!
//! Each kind has a budget of its own, so that a client which uses one up stops no other kind. A small
//! request or answer needs none: the limit on connections bounds those.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MIB: usize = 1 << 20;

/// Stacks, with their events and signals.
pub(crate) static STACKS: Budget = Budget::of(384 * MIB);
/// How many bytes of signals each stack may still take once that is used up, so that no other can starve it.
pub(crate) const OVERDRAFT: usize = 128 * 1024;

/// The bodies of signals and results that are on their way in.
pub(crate) static FROM_HOSTS: Budget = Budget::of(32 * MIB);
/// The same for the API, whose requests must be read before their senders are known.
pub static API_REQUESTS: Budget = Budget::of(16 * MIB);
pub(crate) const SMALL_REQUEST: usize = 16 * 1024;

/// Answers that clients have yet to read.
static ANSWERS: Budget = Budget::of(32 * MIB);
static LARGE_ANSWERS: Budget = Budget::of(128 * MIB);
const SMALL_ANSWER: usize = 16 * 1024;
const LARGE_ANSWER: usize = 8 * MIB;

/// On one listener. Half of the descriptors are left for hosts and the state.
pub(crate) static MAX_CONNECTIONS: LazyLock<usize> = LazyLock::new(|| {
    let descriptors = ros_hosts::descriptor_limit().unwrap_or(u64::MAX);
    (descriptors / 2).clamp(4, 2048) as usize
});
/// Requests that wait for something to happen. They may not take every connection, or it never would.
pub static LONG_POLLS: LazyLock<Budget> = LazyLock::new(|| Budget::of(*MAX_CONNECTIONS * 3 / 4));

pub struct Budget {
    pub(crate) limit: usize,
    used: AtomicUsize,
}

/// A part of a budget, given back when it is dropped.
pub struct Share {
    budget: &'static Budget,
    size: usize,
}

impl Budget {
    const fn of(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0) }
    }

    pub(crate) fn free(&self) -> usize {
        self.limit.saturating_sub(self.used.load(Relaxed))
    }

    pub(crate) fn empty_share(&'static self) -> Share {
        Share { budget: self, size: 0 }
    }

    pub fn take(&'static self, size: usize) -> Option<Share> {
        let mut share = self.empty_share();
        share.grow_to(size).then_some(share)
    }
}

impl Share {
    /// Says whether there was room.
    pub(crate) fn grow_to(&mut self, size: usize) -> bool {
        let has_room = size.saturating_sub(self.size) <= self.budget.free();
        if has_room {
            self.set(size);
        }
        has_room
    }

    /// For what is held already, with room or without.
    pub(crate) fn set(&mut self, size: usize) {
        self.budget.used.fetch_add(size.wrapping_sub(self.size), Relaxed);
        self.size = size;
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The share for an answer of this size. One that is larger than the whole budget takes all of it.
pub(crate) fn for_an_answer(size: usize) -> Option<Share> {
    match size {
        ..=SMALL_ANSWER => Some(ANSWERS.empty_share()),
        _ if size <= LARGE_ANSWER => ANSWERS.take(size),
        _ => LARGE_ANSWERS.take(size.min(LARGE_ANSWERS.limit)),
    }
}
