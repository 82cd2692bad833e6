//! A command that was started, and one that failed.

use std::fmt;
use std::time::Instant;

use crate::ending::signal_name;
use crate::linux::watch::outline::{Kind, Read};
use crate::linux::watch::recent_output::ErrorLines;

#[derive(Debug, Clone)]
pub(super) struct Step {
    /// Later steps have higher numbers.
    pub(super) number: u64,
    /// `None` in a file that the script has sourced.
    pub(super) site: Option<usize>,
    /// In the script itself.
    pub(super) line: u32,
    /// The sourced file and the line there.
    pub(super) elsewhere: Option<String>,
    pub(super) program: String,
    pub(super) kind: Kind,
    pub(super) text: Vec<u8>,
    pub(super) depth: u32,
    /// It is tested, or one of the calls that led to it is.
    pub(super) is_tested: bool,
    pub(super) read: Read,
    /// `set -x` was on.
    pub(super) is_traced: bool,
    /// How much output came before it.
    pub(super) position: u64,
    pub(super) started: Instant,
}

impl Step {
    pub(super) fn place(&self) -> String {
        match &self.elsewhere {
            Some(elsewhere) => format!("line {} ({elsewhere})", self.line),
            None => format!("line {}", self.line),
        }
    }

    pub(super) fn name(&self) -> &str {
        if self.program.is_empty() { "an assignment" } else { &self.program }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Failure {
    pub(super) step: Step,
    pub(super) code: u8,
    pub(super) lines: Option<ErrorLines>,
    /// The line of the `exit` that followed it.
    pub(super) exit_line: Option<u32>,
}

impl Failure {
    /// Whether both are of one command, which a loop may have repeated.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.step.line, &self.step.program) == (other.step.line, &other.step.program)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, code, .. } = self;
        write!(f, "{}: ", step.place())?;
        match (step.kind, code.checked_sub(128)) {
            (Kind::Leave, _) => write!(f, "it called exit")?,
            (_, Some(signal @ 1..=15)) => {
                write!(f, "{} exited {code} ({})", step.name(), signal_name(signal.into()))?;
            }
            _ => write!(f, "{} exited {code}", step.name())?,
        }
        if let Some(lines) = self.lines.as_ref().filter(|lines| !lines.last.is_empty()) {
            write!(f, ": {}", lines.last)?;
            lines.earlier.iter().try_for_each(|earlier| write!(f, " (after: {earlier})"))?;
        }
        let mut exit_line = self.exit_line.into_iter().filter(|&line| line != step.line);
        exit_line.try_for_each(|line| write!(f, "; line {line} then called exit"))
    }
}
