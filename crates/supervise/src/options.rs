//! What a user can ask of a supervised run, and the signal that follows from its ending.

use std::path::PathBuf;
use std::time::Duration;

use ros_clock::duration;
use ros_signal::{Body, Destination, MAX_BODY, Mask, Signal, Status, text};
use serde::{Deserialize, Serialize};

use crate::claims::Claims;
use crate::secrets::secrets;
use crate::{Capture, Ending};

const GRACE: Duration = Duration::from_secs(5);
/// What the ready check's last output may take of a failure's data, in bytes.
const READY_OUTPUT: usize = 1200;
const LONGEST_SUBJECT: usize = 48;

/// The options that `ros-notify run` and `ros-agent submit` share.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct RunOptions {
    /// Stop the whole process tree and fail after this long, the ready check included
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub timeout: Option<Duration>,
    /// Fail at the first command that fails, inside a pipeline too; at a script that does not
    /// parse; and at a --data-file that cannot be read
    #[arg(long)]
    pub strict: bool,
    /// How long processes get between TERM and KILL [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
    /// After a success, repeat this shell command until it passes (without --timeout, for 10m)
    #[arg(long, value_name = "CMD")]
    pub ready: Option<String>,
    /// The pause between ready checks [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub(crate) ready_interval: Option<Duration>,
    /// Send no SUCCESS: the script has a curl line of its own
    #[arg(long)]
    pub only_failure: bool,
    /// After a success, send this file's text as the data
    #[arg(long, value_name = "FILE")]
    pub data_file: Option<PathBuf>,
    /// Leave the output out of a FAILURE
    #[arg(long)]
    pub(crate) no_output: bool,
    /// Mask this text, like the handle's own secrets
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub mask: Vec<String>,
    /// Mask the value of this environment variable
    #[arg(long, value_name = "NAME")]
    pub mask_env: Vec<String>,
}

/// How a run went, in the terms of a signal.
pub struct Report {
    pub status: Status,
    /// One line.
    pub reason: String,
    /// What explains a failure.
    pub output: String,
}

impl Report {
    /// `name`, cut short enough to leave room for the cause in a reason's first 255 characters.
    pub fn subject(name: &str) -> String {
        text::one_line(name, LONGEST_SUBJECT)
    }

    /// The report on `subject`, which ended as `ending`. Each of `facts` joins the reason.
    pub fn new(
        subject: &str,
        ending: &Ending,
        took: Duration,
        facts: &[String],
        output: &Capture,
    ) -> Self {
        Self::of_ending(ending, took, facts, output).about(subject)
    }

    /// [`Self::new`], with a reason that names neither the host nor a subject.
    pub fn of_ending(ending: &Ending, took: Duration, facts: &[String], output: &Capture) -> Self {
        let mut report = Self::of_failure(&ending.to_string(), output);
        if !matches!(ending, Ending::NotStarted { .. }) {
            report.reason += &format!(" after {}", duration::show(took));
        }
        report.reason.extend(facts.iter().flat_map(|fact| ["; ", fact]));
        match ending {
            Ending::Exited(0) => report.status = Status::Success,
            Ending::NotReady { last_output, .. } if !last_output.is_empty() => {
                let last = text::shorten(last_output, READY_OUTPUT);
                let all = format!("{}\nThe ready check last said:\n{last}", report.output);
                report.output = all.trim_start().to_owned();
            }
            _ => {}
        }
        report
    }

    /// A failure, if the script's attempts to signal all came to nothing: it may have meant one.
    #[must_use]
    pub fn heeding(mut self, claims: &Claims) -> Self {
        if let Some(why) = claims.failure() {
            self.reason += if self.status == Status::Success { ", but " } else { "; " };
            self.reason += why;
            self.status = Status::Failure;
        }
        self
    }

    /// A failure, if the run is strict and the data of its success cannot be read.
    #[must_use]
    pub fn needing_data(mut self, options: &RunOptions) -> Self {
        if options.strict
            && self.status == Status::Success
            && let Err(problem) = options.handed_back()
        {
            self.reason += &format!("; but it left no data: {problem}");
            self.status = Status::Failure;
        }
        self
    }

    /// A failure on this host that no [`Ending`] describes.
    pub fn failure(what: &str, output: &Capture) -> Self {
        Self::of_failure(what, output).on_this_host()
    }

    /// [`Self::failure`], with a reason that does not name the host.
    pub fn of_failure(what: &str, output: &Capture) -> Self {
        Self { status: Status::Failure, reason: text::one_line(what, 600), output: output.text() }
    }

    /// The same, with this host and `subject` before its reason.
    #[must_use]
    pub fn about(&self, subject: &str) -> Self {
        let reason = format!("{} {}", text::one_line(subject, 600), self.reason);
        Self { status: self.status, reason, output: self.output.clone() }.on_this_host()
    }

    fn on_this_host(self) -> Self {
        Self { reason: format!("{}: {}", ros_signal::host_name(), self.reason), ..self }
    }
}

impl RunOptions {
    /// How long a program that is asked to stop may take.
    pub fn grace(&self) -> Duration {
        self.grace.unwrap_or(GRACE)
    }

    /// The secrets of the handle, and those that the user named.
    pub fn secrets(&self, destination: Option<&Destination>) -> Mask {
        let named = secrets(&self.mask, &self.mask_env);
        destination.map(|to| to.handle.mask()).unwrap_or_default().with(named)
    }

    /// What to send for `report`, given what the script has sent itself.
    pub fn signals(&self, report: &Report, claims: &Claims, to: &Destination) -> Vec<Body> {
        let mask = self.secrets(Some(to));
        let mut reason = mask.apply_to_log(&report.reason);
        let data = match report.status {
            Status::Success if claims.signalled() || self.only_failure => {
                return claims.undelivered.clone();
            }
            Status::Success => self.handed_back().unwrap_or_else(|problem| {
                tracing::warn!("the signal has no data: {problem}");
                reason += &format!("; no data: {problem}");
                None
            }),
            // JoinedErrorData shows the data alone, so it must never be empty.
            _ if self.no_output || report.output.is_empty() => Some(reason.clone()),
            _ => Some(mask.apply_to_log(&report.output)),
        };
        let signal =
            Signal { reason: Some(reason), data: data.into(), ..Signal::new(report.status) };
        let (body, cut) = to.compose(signal, &mask).expect("text can always be cut to fit");
        if cut && report.status == Status::Success {
            tracing::warn!("the data was cut to keep the signal within 4 KiB");
        }
        // A SUCCESS that the script left behind must not get in ahead of this failure.
        let mut bodies = claims.undelivered.clone();
        bodies.retain(|body| body.status == Status::Failure);
        bodies.push(body);
        bodies
    }

    fn handed_back(&self) -> Result<Option<String>, String> {
        let Some(path) = &self.data_file else { return Ok(None) };
        // Opening a FIFO would block for ever, now that its writer has ended.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(format!("{} is not a regular file", path.display()));
        }
        let bytes = ros_signal::read_input(path, MAX_BODY).map_err(|error| error.to_string())?;
        Ok(Some(text::clean(&bytes).trim_end_matches('\n').to_owned()))
    }
}
