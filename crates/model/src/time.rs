//! Moments, as the engine is handed them.

use std::time::Duration;

use jiff::Timestamp;

/// Milliseconds: since 1970 for a moment, or between two moments.
pub type Millis = u64;

pub const SECOND: Millis = 1000;

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// UTC with no zone, as cloud APIs write it: `2019-08-01T04:07:39`.
pub fn api_format(at: Millis) -> String {
    let moment = Timestamp::from_millisecond(at.cast_signed()).unwrap_or(Timestamp::MAX);
    moment.strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

/// A span as a stopwatch shows it: `0:07.3`, `30:00.0`.
pub fn stopwatch(span: Millis) -> String {
    format!("{}:{:02}.{}", span / 60_000, span / SECOND % 60, span / 100 % 10)
}
