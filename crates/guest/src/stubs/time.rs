//! `sleep`, `date`, `timeout` and `tail --pid` on the simulated clock.

use std::ffi::OsString;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal};

use super::programs::{become_, real};
use crate::layout::{ALARM_FLAG, BIN};

pub(super) fn sleep(arguments: &[OsString]) -> Result<ExitCode> {
    ensure!(!arguments.is_empty(), "missing operand");
    let mut total = Duration::ZERO;
    for argument in arguments.iter().filter(|argument| *argument != "--") {
        let text = argument.to_string_lossy();
        total = total.saturating_add(
            interval(&text).with_context(|| format!("invalid time interval {text:?}"))?,
        );
    }
    ros_clock::sleep_blocking(total);
    Ok(ExitCode::SUCCESS)
}

pub(super) fn date(arguments: &[OsString]) -> ExitCode {
    let names_a_time = |argument: &OsString| {
        let text = argument.to_string_lossy();
        let long = ["--date", "--file", "--ref", "--set"].iter().any(|flag| text.starts_with(flag));
        long || text
            .strip_prefix('-')
            .is_some_and(|flags| flags.trim_start_matches('u').starts_with(['d', 'f', 'r', 's']))
    };
    let mut date = real("date");
    if !arguments.iter().any(names_a_time) {
        let now = ros_clock::wall().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        date.arg("-d").arg(format!("@{}.{:09}", now.as_secs(), now.subsec_nanos()));
    }
    become_(date.args(arguments))
}

/// Becomes the real `timeout`, which takes SIGALRM to mean that time is up. A child sends it that.
pub(super) fn timeout(arguments: &[OsString]) -> Result<ExitCode> {
    let mut words = arguments.iter().map(|argument| argument.to_string_lossy());
    while let Some(word) = words.next() {
        if matches!(&*word, "-s" | "-k" | "--signal" | "--kill-after") {
            words.next();
        } else if !word.starts_with('-') {
            if interval(&word).is_some_and(|limit| !limit.is_zero()) {
                let mut alarm = Command::new(format!("{BIN}/ros-mock"));
                alarm.args([ALARM_FLAG, &word, &std::process::id().to_string()]);
                alarm.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            }
            break;
        }
    }
    Ok(become_(real("timeout").args(arguments)))
}

/// `tail --pid=N -f /dev/null` waits for a process to end. The real one looks each second, on the real clock.
pub(super) fn tail(arguments: &[OsString]) -> Result<ExitCode> {
    let process =
        |word: &OsString| Pid::from_raw(word.to_str()?.strip_prefix("--pid=")?.parse().ok()?);
    let has = |word| arguments.iter().any(|it| it == word);
    let Some(pid) = arguments.iter().find_map(process).filter(|_| has("-f") && has("/dev/null"))
    else {
        return Ok(become_(real("tail").args(arguments)));
    };
    if let Ok(process) = rustix::process::pidfd_open(pid, PidfdFlags::empty()) {
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], None))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The child of [`timeout`]. Its arguments are the interval and its parent's id.
pub(crate) fn alarm(arguments: &[OsString]) -> Result<ExitCode> {
    let word = |index: usize| arguments.get(index).and_then(|word| word.to_str());
    let limit = word(0).and_then(interval).context("no interval")?;
    let parent = word(1).and_then(|id| Pid::from_raw(id.parse().ok()?)).context("no parent")?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if rustix::process::getppid() == Some(parent) {
        ros_clock::sleep_blocking(limit);
        rustix::process::kill_process(parent, Signal::ALARM)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// As coreutils reads it: a decimal number or `infinity`, then perhaps s, m, h or d.
fn interval(text: &str) -> Option<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let split =
        units.into_iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)));
    let (number, unit) = split.unwrap_or((text, 1.0));
    let seconds = number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * unit;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_those_of_coreutils() {
        assert_eq!(interval("0.5"), Some(Duration::from_millis(500)));
        assert_eq!(interval("1.5m"), Some(Duration::from_secs(90)));
        assert_eq!(interval("infinity"), Some(Duration::MAX));
        assert_eq!(["", "-1", "1x", "nan", "5\r"].map(interval), [None; 5]);
    }
}
