//! Moments, as the engine is handed them and as people read them.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;

/// Milliseconds: since 1970 for a moment, or between two moments.
pub(crate) type Millis = u64;

pub(crate) const SECOND: Millis = 1000;

pub(crate) fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// The real time of day.
pub(crate) fn wall() -> Millis {
    millis(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

/// As the ROS API writes it: UTC with no zone, `2019-08-01T04:07:39`.
pub(crate) fn api_format(at: Millis) -> String {
    let moment = Timestamp::from_millisecond(at.cast_signed()).unwrap_or(Timestamp::MAX);
    moment.strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

/// A span as a stopwatch shows it: `0:07.3`, `30:00.0`.
pub(crate) fn stopwatch(span: Millis) -> String {
    format!("{}:{:02}.{}", span / 60_000, span / SECOND % 60, span / 100 % 10)
}
