//! How a run went, in the terms of a signal.

use std::time::Duration;

use ros_clock::duration;
use ros_signal::{Body, Destination, Mask, Signal, Status, text};

use crate::claims::{Claims, OwnSignal};
use crate::{Capture, Ending, RunOptions, error_output};

/// What the ready check's last output may take of a failure's data, in bytes.
const READY_OUTPUT: usize = 1200;
const LONGEST_SUBJECT: usize = 48;

/// What the watching of a script has found.
#[derive(Default)]
pub struct Findings {
    /// What the reason adds to the ending, the most important first.
    pub facts: Vec<String>,
    /// The error output of the step that failed.
    pub errors: String,
    /// The secrets that the script was seen to hold.
    pub suspected: Vec<String>,
    /// The signals that it sent without ros-notify.
    pub own_signals: Vec<OwnSignal>,
}

#[derive(Clone)]
pub struct Report {
    pub status: Status,
    /// One line.
    pub reason: String,
    /// The data of a SUCCESS.
    data: Option<String>,
    /// The data of a FAILURE.
    errors: String,
    /// The same under `--send-output`.
    output: String,
    suspected: Vec<String>,
}

impl Report {
    /// `name`, cut short enough to leave room for the cause in a reason's first 255 characters.
    pub fn subject(name: &str) -> String {
        text::one_line(name, LONGEST_SUBJECT)
    }

    /// The report on a script that ended as `ending`. Its reason names neither the host nor the script.
    pub fn of_ending(
        ending: &Ending,
        took: Duration,
        findings: &Findings,
        output: &Capture,
    ) -> Self {
        let mut report = Self {
            errors: findings.errors.clone(),
            suspected: findings.suspected.clone(),
            ..Self::of_failure(&ending.to_string(), output)
        };
        if !matches!(ending, Ending::NotStarted { .. }) {
            report.reason += &format!(" after {}", duration::show(took));
        }
        report.reason.extend(findings.facts.iter().flat_map(|fact| ["; ", fact]));
        match ending {
            Ending::Exited(0) => report.status = Status::Success,
            Ending::NotReady { last_output, .. } if !last_output.is_empty() => {
                let said = |text: &str| {
                    format!("The ready check last said:\n{}", text::shorten(text, READY_OUTPUT))
                };
                report.errors = said(&error_output::in_mixed(last_output));
                report.output =
                    format!("{}\n{}", report.output, said(last_output)).trim_start().into();
            }
            _ => {}
        }
        report
    }

    /// The same for a failure that no [`Ending`] describes.
    pub fn of_failure(what: &str, output: &Capture) -> Self {
        Self {
            status: Status::Failure,
            reason: text::one_line(what, 600),
            data: None,
            errors: String::new(),
            output: output.text(),
            suspected: Vec::new(),
        }
    }

    /// The same, with this host and `subject` before its reason.
    #[must_use]
    pub fn about(self, subject: &str) -> Self {
        let (host, subject) = (ros_signal::host_name(), text::one_line(subject, 600));
        Self { reason: format!("{host}: {subject} {}", self.reason), ..self }
    }

    /// A failure, if the script's attempts to signal all came to nothing: it may have meant one.
    #[must_use]
    pub fn heeding(mut self, claims: &Claims) -> Self {
        if let Some(why) = claims.failure() {
            let is_a_turn = self.status == Status::Success && !self.reason.contains("; but ");
            self.reason += if is_a_turn { ", but " } else { "; " };
            self.reason += why;
            self.status = Status::Failure;
        }
        self
    }

    /// A success with the data that `read` gives, or a failure if that cannot be sent `to` its handle whole.
    #[must_use]
    pub fn with_data(
        mut self,
        read: impl FnOnce() -> Result<Option<String>, String>,
        to: Option<&Destination>,
    ) -> Self {
        if self.status != Status::Success {
            return self;
        }
        let fits = |data| {
            self.data = data;
            to.map_or(Ok(()), |to| self.success(to, &Mask::default()).map(drop))
        };
        if let Err(problem) = read().and_then(fits) {
            self.fail_for_its_data(&problem);
        }
        self
    }

    fn fail_for_its_data(&mut self, problem: &str) {
        self.reason += &format!("; but it left no data that can be sent: {problem}");
        self.status = Status::Failure;
    }

    /// The reason, without the secrets of `mask` and those that the script was seen to hold.
    pub fn masked_reason(&self, mask: &Mask) -> String {
        mask.clone().suspecting(&self.suspected).apply_to_log(&self.reason)
    }

    /// What to send, given what the script has sent itself.
    pub fn signals(
        mut self,
        options: &RunOptions,
        claims: &Claims,
        to: &Destination,
        mask: &Mask,
    ) -> Vec<Body> {
        let mask = mask.clone().suspecting(&self.suspected);
        let mut bodies = claims.undelivered.clone();
        if self.status == Status::Success {
            if claims.signalled() || options.only_failure {
                return bodies;
            }
            match self.success(to, &mask) {
                Ok(body) => return vec![body],
                Err(problem) => self.fail_for_its_data(&problem),
            }
        }
        let data = match () {
            () if options.no_output => "",
            () if options.send_output => &self.output,
            () => &self.errors,
        };
        // JoinedErrorData shows the data alone, so it must never be empty.
        let data = if data.is_empty() { &self.reason } else { data };
        // A SUCCESS that the script left behind must not get in ahead of this failure.
        bodies.retain(|body| body.status == Status::Failure);
        bodies.push(to.failure(&self.reason, data, &mask));
        bodies
    }

    fn success(&self, to: &Destination, mask: &Mask) -> Result<Body, String> {
        let (reason, data) = (Some(self.reason.clone()), self.data.clone().into());
        let composed = to.compose(Signal { reason, data, ..Signal::new(Status::Success) }, mask);
        composed.map(|(body, _)| body).map_err(|error| error.to_string())
    }
}
