//! When a guard gives up: before any Timeout does, and not much before.

use std::fmt;

use crate::facts::{Awaited, ScriptFacts};

/// In seconds from the start of a script.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deadline {
    pub seconds: u32,
    /// The Timeout that it must come before, and whose that is. `None` if the user chose it.
    pub before: Option<(u32, String)>,
}

impl Deadline {
    /// A wait's clock usually starts before the server exists. That gets a tenth of the Timeout, from
    /// one minute to five, and never more than a quarter.
    pub fn of_wait(wait: &Awaited, timeout: u32) -> Self {
        let left = timeout.saturating_sub(wait.head_start);
        let margin = (timeout / 10).clamp(60, 300).min(left.div_ceil(4));
        Self { seconds: (left - margin).max(1), before: Some((timeout, wait.name.clone())) }
    }

    /// A command's clock starts with its script, so only the report needs time.
    pub fn of_command(timeout: u32) -> Self {
        let margin = (timeout / 20).clamp(5, 30).min(timeout.div_ceil(4));
        Self { seconds: (timeout - margin).max(1), before: Some((timeout, "the command".into())) }
    }

    /// Those that the Timeouts call for: the wait's, and the command's. `None` where a parameter decides.
    pub fn limits(wait: Option<&Awaited>, command: Option<Option<u32>>) -> Vec<Option<Self>> {
        let wait = wait.filter(|it| !it.starts_later);
        let of_wait = wait.map(|wait| wait.timeout.map(|timeout| Self::of_wait(wait, timeout)));
        of_wait.into_iter().chain(command.map(|it| it.map(Self::of_command))).collect()
    }

    /// Why a deadline of `seconds` will not do for `script`, each with what to do about it.
    pub fn misfits(seconds: u32, script: &ScriptFacts) -> Vec<(String, &'static str)> {
        let mut misfits = Vec::new();
        if script.slept >= seconds {
            let why = format!(
                "it sleeps {} s, so the guard's deadline of {seconds} s fails it",
                script.slept
            );
            misfits.push((why, "raise the Timeout, and run `ros-mock fix`"));
        }
        if let Some(left) = script.stack_time_left.filter(|&left| left <= seconds) {
            let why = format!(
                "the whole stack times out at most {left} s after it starts, before the guard's deadline of {seconds} s"
            );
            misfits.push((why, "give `ros-mock fix` a lower --deadline, or the stack more time"));
        }
        misfits
    }
}

impl fmt::Display for Deadline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "deadline {} s", self.seconds)?;
        let Some((timeout, owner)) = &self.before else { return Ok(()) };
        write!(formatter, ", before the {timeout} s of {owner}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_keeps_three_quarters_of_any_timeout_and_all_but_30_s_of_a_long_one() {
        for timeout in 4..=86_400 {
            let seconds = Deadline::of_command(timeout).seconds;
            assert!(seconds < timeout && seconds + 30 >= timeout && seconds >= timeout * 3 / 4);
        }
    }
}
