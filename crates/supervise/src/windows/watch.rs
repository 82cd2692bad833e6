//! What can be said of the step at which a script failed or stuck.

use ros_signal::{Handle, suspects, text};

use super::launch::ERROR_MARK;
use crate::claims::OwnSignal;
use crate::{Capture, Ending, Findings, error_output};

/// What was seen of one script.
#[derive(Default)]
pub struct Watch {
    pub(super) quotes_output: bool,
    /// The script's text.
    pub(super) code: String,
    /// The programs that were running when we stopped it.
    pub(super) running: Vec<String>,
}

impl Watch {
    /// What was found of a script that ended as `ending`, and may have signalled `handle` itself.
    pub fn findings(&self, ending: &Ending, output: &Capture, handle: Option<&Handle>) -> Findings {
        let output = output.text();
        let errors = error_output::in_mixed(&output);
        let error = output.lines().rev().find_map(|line| line.strip_prefix(ERROR_MARK));
        let fact = match (ending, error) {
            (Ending::Exited(1), Some(error)) if !self.quotes_output => {
                error.split(':').next().map(str::to_owned)
            }
            (Ending::Exited(1), Some(error)) => Some(error.to_owned()),
            (Ending::Exited(1..), _) => errors
                .lines()
                .last()
                .filter(|_| self.quotes_output)
                .map(|line| format!("it printed: {line}")),
            _ => self.programs(),
        };
        Findings {
            facts: Vec::from_iter(fact.map(|it| text::one_line(&it, 300))),
            errors,
            suspected: suspects::in_text(&self.code),
            own_signals: Vec::from_iter(handle.and_then(|handle| self.own_signal(handle))),
        }
    }

    /// We do not see which lines ran, so one that can send a SUCCESS is taken to have done so.
    fn own_signal(&self, handle: &Handle) -> Option<OwnSignal> {
        let sends = |line: &str| {
            let upper = line.trim().to_ascii_uppercase();
            let has = |words: &[&str]| words.iter().any(|word| upper.contains(word));
            let is_a_comment = ["#", "REM ", "::"].iter().any(|start| upper.starts_with(start));
            let runs_the_variable = upper.trim_start_matches('@').starts_with("%ROS_HANDLE%")
                || has(&["ROS_HANDLE"]) && has(&["IEX ", "INVOKE-", "CURL"]);
            (handle.is_in(line) && !has(&["ROS_HANDLE"])
                || runs_the_variable && !handle.is_in(line))
                && !has(&["ROS-NOTIFY"])
                && (has(&["SUCCESS"]) || !has(&["FAILURE"]))
                && !is_a_comment
        };
        let at = self.code.lines().position(sends)?;
        Some(OwnSignal::Sent(format!("line {}", at + 1)))
    }

    /// The steps of a script are not seen here.
    pub fn last_step(&self) -> Option<String> {
        None
    }

    fn programs(&self) -> Option<String> {
        let is_plumbing = |name: &str| {
            ["cmd.exe", "conhost.exe", "powershell.exe"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it))
        };
        let mut names =
            Vec::from_iter(self.running.iter().map(String::as_str).filter(|it| !is_plumbing(it)));
        names.dedup();
        (!names.is_empty()).then(|| format!("it was running {}", names.join(", ")))
    }
}
