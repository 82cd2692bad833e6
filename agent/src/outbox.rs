//! From a job's verdict to its recipient: stored first, then sent, then forgotten.
//!
//! A crash between sending and noting that it was sent makes us send again. The signal's id, fixed
//! when the job was submitted, makes that count once. A SUCCESS with no id is not sent again.

use std::time::Duration;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ros_protocol::{InvocationStatus, TaskResult};
use ros_signal::{Body, Destination, Status, Try, Undelivered};
use ros_supervise::announcements::Claims;
use ros_supervise::{Capture, Report};

use crate::control::ControlPlane;
use crate::policy::Policy;
use crate::store::{self, Delivery, Job, JobSpec, Outcome, Phase, Power, Recipient, State};
use crate::turns::Queues;

/// ROS's longest Timeout: after it, nobody is waiting.
pub(crate) const RETRY_FOR: Duration = Duration::from_secs(43_200);
/// What is left of the deadline, at least, after a restart. The time of day is all that outlasts a
/// reboot, and on a new server it may have been set in between.
const AFTER_RESTART: Duration = Duration::from_secs(600);
/// The error code for a fault that is ours and not the script's.
const AGENT_ERROR: &str = "AgentError";

/// How a job ended.
pub(crate) struct Verdict {
    pub(crate) status: InvocationStatus,
    /// ECS's name for the cause.
    pub(crate) error_code: &'static str,
    pub(crate) exit_code: Option<u8>,
    /// Its reason names neither the host nor the job. Only a signal adds those.
    pub(crate) report: Report,
    pub(crate) output: Capture,
    pub(crate) claims: Claims,
    pub(crate) then: Option<(Power, String)>,
}

impl Verdict {
    /// A failure with no exit code. `what` is the predicate of a sentence about the job.
    pub(crate) fn failure(
        job: &Job,
        status: InvocationStatus,
        code: &'static str,
        what: &str,
    ) -> Self {
        let output = job.log().capture();
        let report = Report::of_failure(what, &output);
        let claims = Claims::default();
        Self { status, error_code: code, exit_code: None, report, output, claims, then: None }
    }

    pub(crate) fn cancelled(job: &Job) -> Self {
        Self::failure(job, InvocationStatus::Cancelled, "Cancelled", "was cancelled")
    }

    /// The job's own records, or our own processes, have failed.
    pub(crate) fn fault(job: &Job, what: &str) -> Self {
        Self::failure(job, InvocationStatus::Error, AGENT_ERROR, what)
    }

    pub(crate) fn outcome(&self, job: &Job, spec: &JobSpec, started: Option<u64>) -> Outcome {
        let finished = store::now();
        let mask = spec.secrets();
        let reason = self.report.masked_reason(&mask);
        let signalled = self.report.clone().about(&format!("job {}", Report::subject(&job.name)));
        let delivery = match &spec.recipient {
            Recipient::Nobody => Delivery::NotNeeded,
            Recipient::Handle(to) => {
                match signalled.signals(&spec.options, &self.claims, to, &mask) {
                    none if none.is_empty() => Delivery::NotNeeded,
                    bodies => Delivery::Signals(bodies),
                }
            }
            Recipient::ControlPlane(_) => Delivery::Result(TaskResult {
                invoke_id: job.name.clone(),
                invocation_status: self.status,
                exit_code: self.exit_code.map(i32::from),
                output: BASE64_STANDARD.encode(self.output.bytes()),
                dropped: self.output.dropped(),
                error_code: self.error_code.into(),
                error_info: match self.report.status {
                    Status::Failure => format!("the script {reason}"),
                    _ => String::new(),
                },
                start_time: started.unwrap_or(finished),
                finished_time: finished,
            }),
        };
        let Self { status, exit_code, .. } = *self;
        Outcome { status, exit_code, reason, finished, delivery, then: self.then.clone() }
    }
}

/// Stores the verdict for the daemon to deliver or, if the disk will not take it, delivers it now.
/// The caller holds the job's lock.
pub(crate) async fn conclude(
    job: &Job,
    spec: &JobSpec,
    mut state: State,
    mut verdict: Verdict,
) -> Result<()> {
    state.claims = Claims::default();
    let interrupted_in = std::mem::take(&mut state.interrupted_in);
    verdict.report.reason.extend(interrupted_in.iter().flat_map(|fact| ["; ", fact]));
    state.phase = Phase::Finished(verdict.outcome(job, spec, state.started));
    let Err(error) = job.save(&state) else { return Ok(()) };

    tracing::error!("cannot store the result, so it is sent from memory: {error}");
    // A host whose disk has just filled is not ready, whatever the script says.
    if verdict.status == InvocationStatus::Success && Policy::of(spec) == Policy::Agent {
        verdict.report.status = Status::Failure;
        verdict.report.reason += ", but its result could not be stored";
        (verdict.status, verdict.error_code) = (InvocationStatus::Error, AGENT_ERROR);
        verdict.exit_code = None;
    }
    verdict.report.reason += &format!("; sent from memory, as the state folder failed: {error}");
    let mut outcome = verdict.outcome(job, spec, state.started);
    deliver(job, spec, &mut outcome, &Queues::default()).await;
    state.phase = Phase::Finished(outcome);
    Ok(job.settle_without_room(&state)?)
}

/// Sends what `outcome` holds for the recipient, and notes in it how that went.
pub(crate) async fn deliver(job: &Job, spec: &JobSpec, outcome: &mut Outcome, queues: &Queues) {
    let waited = Duration::from_millis(store::now().saturating_sub(outcome.finished));
    let left = |all: Duration| all.saturating_sub(waited).max(all.min(AFTER_RESTART));
    let result = match (&outcome.delivery, &spec.recipient) {
        (Delivery::Signals(bodies), Recipient::Handle(to)) => {
            let mut to = to.clone();
            to.retry_for = left(to.retry_for);
            send(job, &to, bodies, queues).await
        }
        (Delivery::Result(result), Recipient::ControlPlane(settings)) => {
            async { ControlPlane::new(settings)?.report(result, left(RETRY_FOR)).await }.await
        }
        _ => return,
    };
    outcome.delivery = result.map_or_else(
        |error| {
            tracing::error!("{error}");
            let exit_code = error.downcast_ref().map_or(4, Undelivered::exit_code);
            Delivery::GivenUp { exit_code, cause: error.to_string() }
        },
        |()| Delivery::Delivered,
    );
}

async fn send(job: &Job, to: &Destination, bodies: &[Body], queues: &Queues) -> Result<()> {
    let make = async |one: Try<'_>| {
        let _turn = queues.turn().await;
        // On a full disk the signal still has to go.
        let is_noted = one.is_sent_once && job.note_sending(true).is_ok();
        let result = one.sending.await;
        if is_noted && result.as_ref().is_err_and(|failure| !failure.may_have_arrived) {
            let _ = job.note_sending(false);
        }
        result
    };
    let mut to_send = bodies.to_vec();
    if job.was_sending() {
        to_send.retain(|body| !to.is_sent_once(body));
    }
    to.deliver_all(&to_send, async |body| to.deliver_by(body, &make).await).await?;
    ensure!(
        to_send.len() == bodies.len(),
        "not sent again after a restart, because the signal may already have arrived, and with no id \
         it would count twice. Use --id in place of --no-id"
    );
    Ok(())
}
