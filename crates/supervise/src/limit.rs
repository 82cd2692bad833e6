//! Limits on the time that a command may take.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A limit on time, counted from when it was made.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    length: Duration,
    pub(crate) deadline: Instant,
}

/// A limit that holds only while the flag is down.
pub(crate) type UntilSignalled = Option<(Limit, Arc<AtomicBool>)>;

impl Limit {
    pub fn starting_now(length: Duration) -> Self {
        Self { length, deadline: ros_clock::now() + length }
    }
}

/// Waits until the first of these is passed, and gives its length.
pub(crate) async fn expiry(limit: Option<Limit>, until_signalled: UntilSignalled) -> Duration {
    let is_first = |first: &Limit| limit.is_none_or(|it| first.deadline < it.deadline);
    if let Some((first, has_signalled)) = until_signalled.filter(|(first, _)| is_first(first)) {
        ros_clock::sleep_until(first.deadline).await;
        if !has_signalled.load(Ordering::Relaxed) {
            return first.length;
        }
    }
    let Some(limit) = limit else { return pending().await };
    ros_clock::sleep_until(limit.deadline).await;
    limit.length
}
