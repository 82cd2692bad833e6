//! Durations as people type and read them.

use std::time::Duration;

/// Far beyond any use, and small enough that no deadline overflows.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Reads `90`, `90s`, `1.5m`, `2h`, `250ms`, or falling units in a row, as in `1h30m`.
pub fn parse(text: &str) -> Result<Duration, String> {
    let seconds = seconds(&text.trim().to_ascii_lowercase())
        .ok_or("write a duration as 90, 90s, 10m or 2h, or as 8m30s")?;
    let duration = Duration::try_from_secs_f64(seconds).ok();
    duration.filter(|d| *d <= LONGEST).ok_or_else(|| "the longest duration is a year".into())
}

fn seconds(mut rest: &str) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut sum, mut last_unit) = (0.0, f64::INFINITY);
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let unit = match unit.trim() {
            "ms" => 0.001,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            // The 30 of `1h30` could be minutes or seconds.
            "" if last_unit.is_infinite() && tail.is_empty() => 1.0,
            _ => return None,
        };
        sum += number.parse::<f64>().ok().filter(|_| unit < last_unit)? * unit;
        if tail.is_empty() {
            return Some(sum);
        }
        (rest, last_unit) = (tail, unit);
    }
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

    #[test]
    fn units_may_follow_each_other_from_large_to_small() {
        for (text, seconds) in [("8m30s", 510), ("1H 30M", 5400), ("1h1m1s", 3661)] {
            assert_eq!(parse(text), Ok(Duration::from_secs(seconds)));
        }
        for bad in ["1h30", "30s8m", "1m1m", "1 30ms", "9min", "m"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #[test]
        fn whole_minutes_are_exact_and_no_text_panics(minutes in 0u64..100_000, junk: String) {
            prop_assert_eq!(parse(&format!("{minutes}m")), Ok(Duration::from_secs(minutes * 60)));
            let parsed = parse(&format!("{minutes}{junk}"));
            prop_assert!(parsed.unwrap_or_default() <= LONGEST);
        }
    }
}
