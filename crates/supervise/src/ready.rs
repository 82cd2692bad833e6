//! The check that a script's work is ready for use.

use std::process::{Command, Stdio};
use std::time::Duration;

use ros_signal::Mask;

use crate::system::{self, Output, Supervisor};
use crate::{Ending, Limit, RunOptions};

const READY_INTERVAL: Duration = Duration::from_secs(1);
const READY_TIMEOUT: Duration = Duration::from_secs(600);

impl Supervisor {
    /// Repeats the ready check, if `options` has one, until it passes. `prepare` gives each try
    /// the script's own user and environment.
    pub async fn until_ready(
        &mut self,
        options: &RunOptions,
        limit: Option<Limit>,
        mask: &Mask,
        prepare: impl Fn(&mut Command),
    ) -> Ending {
        let Some(check) = &options.ready else { return Ending::SUCCESS };
        let limit = limit.unwrap_or_else(|| Limit::starting_now(READY_TIMEOUT));
        let mut last_output = String::new();
        loop {
            let mut command = system::shell(check);
            command.env("ROS_NOTIFY_READY_CHECK", "1").stdin(Stdio::null());
            prepare(&mut command);
            let mut output = match Output::unseen(mask) {
                Ok(output) => output,
                Err(error) => {
                    return Ending::NotStarted { cause: error.to_string(), missing: false };
                }
            };
            let mut ending = self.run(command, &output, Some(limit)).await;
            let said = output.finish().await.text();
            // A try that the deadline cut short has often said nothing yet.
            if !said.is_empty() || !matches!(ending, Ending::TimedOut(_)) {
                last_output = said;
            }
            if matches!(ending, Ending::Exited(1..) | Ending::Killed(_)) {
                let pause = Limit::starting_now(options.ready_interval.unwrap_or(READY_INTERVAL));
                let last = pause.deadline >= limit.deadline;
                ending = self.wait(None, Some(if last { limit } else { pause })).await;
                if !last && matches!(ending, Ending::TimedOut(_)) {
                    continue;
                }
                self.enforce(&ending).await;
            }
            return match ending {
                Ending::TimedOut(limit) => {
                    Ending::NotReady { program: first_program(check), limit, last_output }
                }
                ending => ending,
            };
        }
    }
}

/// Empty if the check does not start with a plain name.
fn first_program(check: &str) -> String {
    let words = Vec::from_iter(check.split_whitespace().map(str::as_bytes));
    let is_plain =
        |name: &&str| name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
    let word = ros_shell::programs::program_among(&words)
        .filter(|&at| !words[..at].concat().contains(&b'='));
    let name = word.and_then(|at| check.split_whitespace().nth(at)).map(ros_shell::base_name);
    name.filter(is_plain).unwrap_or_default().to_owned()
}
