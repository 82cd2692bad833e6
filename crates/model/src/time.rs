//! Moments, as the engine is handed them.

use std::time::Duration;

/// Milliseconds: since 1970 for a moment, or between two moments.
pub type Millis = u64;

pub const SECOND: Millis = 1000;

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}
