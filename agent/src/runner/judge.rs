//! From the way that a job's script ended to the job's verdict.

use std::time::Duration;

use ros_protocol::InvocationStatus as Status;
use ros_supervise::claim::Claims;
use ros_supervise::{Capture, Ending, Report, Watch};

use super::{RunnerArgs, facts};
use crate::outbox::Verdict;
use crate::policy::Policy;
use crate::store::{JobSpec, Power, Recipient, Work};
use crate::userdata::{Action, Plan, Step};

/// Cloud Assistant's exit codes.
const POWER_OFF: Ending = Ending::Exited(193);
pub(super) const REBOOT: Ending = Ending::Exited(194);

const NO_DATA: &str = "NoData";

/// One run of a job's steps and ready check.
pub(super) struct Ended<'p> {
    pub(super) plan: &'p Plan,
    pub(super) ending: Ending,
    /// The step that did not succeed.
    pub(super) step: Option<&'p Step>,
    /// What was seen of its steps.
    pub(super) facts: Vec<String>,
    pub(super) took: Duration,
    pub(super) killed_for_memory: bool,
    pub(super) output: Capture,
}

/// The verdict on a job that will not run again.
pub(super) fn verdict(
    spec: &JobSpec,
    args: &RunnerArgs,
    ended: Ended<'_>,
    claims: Claims,
) -> Verdict {
    let power = power(spec, &ended.ending);
    let judged = if power.is_some() { &Ending::SUCCESS } else { &ended.ending };
    // The `exit` that asks for power is no failure to explain.
    let mut facts = if power.is_some() { Vec::new() } else { ended.facts.clone() };
    if *judged != Ending::SUCCESS {
        facts.extend(causes(spec, args, &ended));
    }
    facts.extend(claims.include_a_failure().then(|| "it signalled FAILURE itself".into()));
    facts.extend(ended.plan.omissions.iter().cloned());
    let report = Report::of_ending(judged, ended.took, &facts, &ended.output);
    let report = report.heeding(&claims);
    let was_rejected = report.status == ros_signal::Status::Failure;
    let report = report.needing_data(&spec.options);
    let (status, error_code) = match judged {
        Ending::Exited(0) if was_rejected => (Status::Failed, "SignalRejected"),
        Ending::Exited(0) if report.status == ros_signal::Status::Failure => {
            (Status::Failed, NO_DATA)
        }
        Ending::Exited(0) => (Status::Success, ""),
        Ending::NotStarted { .. } => (Status::Error, "ExecutionError"),
        Ending::TimedOut(_) | Ending::NotReady { .. } => (Status::Timeout, "ExecutionTimeout"),
        _ => (Status::Failed, "ExitCodeNonzero"),
    };
    Verdict {
        status,
        error_code,
        // With no handle to tell, a code of 0 would hide this failure from `submit --wait`.
        exit_code: exit_code(spec, &ended)
            .filter(|_| error_code != NO_DATA || spec.destination().is_some()),
        report,
        output: ended.output,
        claims,
        then: power.map(|power| (power, args.boot_id.clone())),
    }
}

/// What the script has asked to follow its success.
fn power(spec: &JobSpec, ending: &Ending) -> Option<Power> {
    match *ending {
        POWER_OFF => Some(Power::Off),
        REBOOT if !Policy::of(spec).reruns_after_reboot => Some(Power::Reboot),
        _ => None,
    }
}

/// What the watches have seen: first of the step that `failed`, and then of those that succeeded.
pub(super) fn facts_of_the_steps(
    watches: &[(&Step, Watch)],
    failed: Option<&Step>,
    ending: &Ending,
    output: &Capture,
) -> Vec<String> {
    let place = |step: &Step| (!step.label.is_empty()).then(|| format!("in {}", step.label));
    let mut facts = Vec::from_iter(failed.and_then(place));
    let has_failed = |step: &Step| failed.is_some_and(|failed| std::ptr::eq(failed, step));
    let (failures, successes): (Vec<_>, Vec<_>) =
        watches.iter().partition(|(step, _)| has_failed(step));
    facts.extend(failures.iter().flat_map(|(_, watch)| watch.facts(ending, output)));
    for (step, watch) in successes {
        let hidden = watch.facts(&Ending::SUCCESS, output);
        facts.extend(place(step).filter(|_| !hidden.is_empty()).into_iter().chain(hidden));
    }
    facts
}

/// What the host adds to a failure's reason.
fn causes(spec: &JobSpec, args: &RunnerArgs, ended: &Ended<'_>) -> Vec<String> {
    let mut causes = Vec::new();
    if Policy::of(spec).judges_the_host {
        if ended.ending == REBOOT {
            causes.push(format!("it asked for more than {} reboots", args.max_reruns));
        }
        causes.extend(facts::of_the_host(ended.killed_for_memory));
    }
    causes
}

/// As from `ros-notify run`, except where ECS has a rule of its own or no command was involved.
fn exit_code(spec: &JobSpec, ended: &Ended<'_>) -> Option<u8> {
    let is_task = matches!(spec.recipient, Recipient::ControlPlane(_));
    let is_file = ended.step.is_some_and(|step| matches!(step.action, Action::Write(_)));
    match &ended.ending {
        Ending::NotStarted { .. } if is_task || is_file => None,
        Ending::TimedOut(_) if matches!(spec.work, Work::Command(_)) => Some(1),
        ending => Some(ending.exit_code()),
    }
}
