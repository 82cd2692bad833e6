//! Durations as people type and read them.

use std::time::Duration;

/// Far beyond any use, and small enough that no deadline overflows.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Reads `90`, `90s`, `1.5m`, `2h` or `250ms`.
pub fn parse(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let unit = match unit.trim_start() {
        "ms" => Some(0.001),
        "" | "s" => Some(1.0),
        "m" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let (number, unit) =
        number.parse::<f64>().ok().zip(unit).ok_or("write a duration as 90, 90s, 10m or 2h")?;
    let duration = Duration::try_from_secs_f64(number * unit).ok();
    duration.filter(|d| *d <= LONGEST).ok_or_else(|| "the longest duration is a year".into())
}

/// [`parse`] for a limit, where zero could mean either "at once" or "never".
pub fn parse_positive(text: &str) -> Result<Duration, String> {
    Some(parse(text)?).filter(|d| !d.is_zero()).ok_or_else(|| "it must be more than 0".into())
}

/// Writes `40ms`, `1.5s`, `2m5s` or `1h30m`.
pub fn show(duration: Duration) -> String {
    let pair = |large: u64, unit: char, small: u64, small_unit: char| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit}{small}{small_unit}"),
    };
    match (duration.as_secs(), duration.subsec_millis()) {
        (0, millis) => format!("{millis}ms"),
        (seconds @ ..10, millis @ 100..) => format!("{seconds}.{}s", millis / 100),
        (seconds @ ..60, _) => format!("{seconds}s"),
        (seconds @ ..3600, _) => pair(seconds / 60, 'm', seconds % 60, 's'),
        (seconds, _) => pair(seconds / 3600, 'h', seconds / 60 % 60, 'm'),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn reads_and_shows_each_unit() {
        let cases = [("90", "1m30s"), (" 10M ", "10m"), ("1.5h", "1h30m"), ("250ms", "250ms")];
        for (text, shown) in cases {
            assert_eq!(show(parse(text).unwrap()), shown);
        }
        for bad in ["", "-1", "1d", "inf", "1e3", "1..2", "99999999999999999999999"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whole_minutes_are_exact_and_no_text_panics(minutes in 0u64..100_000, junk: String) {
            prop_assert_eq!(parse(&format!("{minutes}m")), Ok(Duration::from_secs(minutes * 60)));
            let parsed = parse(&format!("{minutes}{junk}"));
            prop_assert!(parsed.unwrap_or_default() <= LONGEST);
        }
    }
}
