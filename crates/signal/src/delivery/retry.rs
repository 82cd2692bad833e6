//! The one retry loop: jittered exponential pauses until a deadline on the monotonic clock.

use std::cell::Cell;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use ros_clock::duration::show;

use super::http::Failure;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Jitter adds up to as much again.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The least that a try is given, however close the deadline is.
const SHORTEST_TRY: Duration = Duration::from_secs(1);

/// Why a request was given up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Undelivered {
    /// The server's answer was final.
    #[error("refused: {0}")]
    Refused(Failure),
    /// No try could succeed, as with a certificate that we do not trust.
    #[error("not delivered: {0}")]
    Hopeless(Failure),
    #[error("not delivered in time, after {}: {last}", count(*tries))]
    OutOfTime { tries: u32, last: Failure },
    #[error(
        "not sent again, because the signal may already have arrived, and with no id it would count \
         twice. Give it an id: --id 1 if it is the only signal, or else --id \"$HOSTNAME\". The cause: {0}"
    )]
    Unsure(Failure),
}

impl Undelivered {
    /// 3 for a refusal by the server, and 4 for all else.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Refused(_)) { 3 } else { 4 }
    }

    /// The last try's failure.
    pub fn last(&self) -> &Failure {
        let (Self::Refused(last)
        | Self::Hopeless(last)
        | Self::Unsure(last)
        | Self::OutOfTime { last, .. }) = self;
        last
    }
}

fn count(tries: u32) -> String {
    if tries == 1 { "1 try".into() } else { format!("{tries} tries") }
}

/// What to do after a try that may have been carried out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfUnsure {
    /// A second copy does no harm.
    Retry,
    /// It may, and the user has taken that risk.
    Warn,
    Stop,
}

/// Repeats a request that is safe to repeat, for up to `period`. `attempt` is handed the limit on
/// its try, which is at most `try_limit`.
pub async fn retry<T, F: Future<Output = Result<T, Failure>>>(
    period: Duration,
    try_limit: Duration,
    attempt: impl FnMut(Duration) -> F,
) -> Result<T, Undelivered> {
    retry_with(period, try_limit, IfUnsure::Retry, attempt).await
}

pub(super) async fn retry_with<T, F: Future<Output = Result<T, Failure>>>(
    period: Duration,
    try_limit: Duration,
    if_unsure: IfUnsure,
    mut attempt: impl FnMut(Duration) -> F,
) -> Result<T, Undelivered> {
    let deadline = ros_clock::now() + period;
    let left = || deadline.saturating_duration_since(ros_clock::now());
    let must_stop = |failure: &Failure| failure.may_have_arrived && if_unsure == IfUnsure::Stop;
    let tries = Cell::new(0u32);
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .with_jitter()
        .without_max_times();
    let one_try = || {
        tries.set(tries.get() + 1);
        attempt(if period.is_zero() { try_limit } else { try_limit.min(left().max(SHORTEST_TRY)) })
    };
    let result = one_try
        .retry(pauses)
        .sleep(ros_clock::sleep)
        .when(|failure| failure.transient && !must_stop(failure))
        .adjust(|failure, pause| next_pause(pause?, failure.retry_after(), left()))
        .notify(|failure, pause| {
            if failure.may_have_arrived && if_unsure == IfUnsure::Warn {
                tracing::warn!(
                    "{failure}; trying again in {}. The signal has no id and may already have \
                     arrived, so it could count twice",
                    show(pause)
                );
            } else if tries.get() <= 10 || tries.get().is_multiple_of(10) {
                // Hours of outage must not fill the log.
                tracing::warn!("{failure}; trying again in {}", show(pause));
            }
        })
        .await;
    result.map_err(|last| match last {
        last if !last.transient && last.answer.is_some() => Undelivered::Refused(last),
        last if !last.transient => Undelivered::Hopeless(last),
        last if must_stop(&last) => Undelivered::Unsure(last),
        last => Undelivered::OutOfTime { tries: tries.get(), last },
    })
}

/// The last try falls on the deadline, unless the server has asked us to stay away until after it.
fn next_pause(pause: Duration, retry_after: Option<Duration>, left: Duration) -> Option<Duration> {
    let least = retry_after.unwrap_or_default();
    (least < left).then(|| pause.max(least).min(left))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_honours_the_server_and_the_deadline() {
        let s = Duration::from_secs;
        assert_eq!(next_pause(s(2), None, s(60)), Some(s(2)));
        assert_eq!(next_pause(s(2), Some(s(30)), s(60)), Some(s(30)));
        assert_eq!(next_pause(s(2), Some(s(0)), s(1)), Some(s(1)));
        assert_eq!(next_pause(s(2), Some(s(90)), s(60)), None);
        assert_eq!(next_pause(s(2), None, s(0)), None);
    }
}
