//! What can be said of the step at which a script failed or stuck.

use ros_signal::text;

use super::launch::ERROR_MARK;
use crate::{Capture, Ending};

/// What was seen of one script.
#[derive(Default)]
pub struct Watch {
    pub(super) quotes_output: bool,
    /// The programs that were running when we stopped it.
    pub(super) running: Vec<String>,
}

impl Watch {
    /// What the reason should add to `ending`.
    pub fn facts(&self, ending: &Ending, output: &Capture) -> Vec<String> {
        let output = output.text();
        let error = output.lines().rev().find_map(|line| line.strip_prefix(ERROR_MARK));
        let fact = match (ending, error) {
            (Ending::Exited(1), Some(error)) if !self.quotes_output => {
                error.split(':').next().map(str::to_owned)
            }
            (Ending::Exited(1), Some(error)) => Some(error.to_owned()),
            (Ending::Exited(1..), _) => output
                .lines()
                .last()
                .filter(|_| self.quotes_output)
                .map(|line| format!("it last printed: {line}")),
            _ => self.programs(),
        };
        Vec::from_iter(fact.map(|it| text::one_line(&it, 300)))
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
