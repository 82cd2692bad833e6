//! From the way that a job's script ended to the job's verdict.

use std::time::Duration;

use ros_protocol::InvocationStatus as Status;
use ros_signal::Handle;
use ros_supervise::announcements::Claims;
use ros_supervise::{Capture, Ending, Findings, Report, Watch};

use super::setting::Setting;
use super::{RunnerArgs, facts};
use crate::outbox::Verdict;
use crate::policy::Policy;
use crate::store::{JobSpec, Power, Recipient, Work};
use crate::userdata::{Action, PlanItem};

/// Cloud Assistant's exit codes.
pub(super) const POWER_OFF: Ending = Ending::Exited(193);
pub(super) const REBOOT: Ending = Ending::Exited(194);

const NO_DATA: &str = "NoData";

/// One run of a job's steps and ready check.
pub(super) struct Ended<'p> {
    pub(super) ending: Ending,
    /// The step that did not succeed.
    pub(super) step: Option<&'p PlanItem>,
    /// A step has ended with [`POWER_OFF`], which counts as its success.
    pub(super) wants_power_off: bool,
    /// What was seen of its steps.
    pub(super) findings: Findings,
    pub(super) took: Duration,
    pub(super) killed_for_memory: bool,
    pub(super) output: Capture,
}

/// Whether a script that has ended with [`POWER_OFF`] meant that. If we stop it at a command that
/// fails, the code may be that command's, and the rest of the script was not run.
pub(super) fn is_meant(code: &[u8], stops_at_a_failure: bool) -> bool {
    !stops_at_a_failure || String::from_utf8_lossy(code).contains("exit 193")
}

/// The verdict on a job that will not run again.
pub(super) fn verdict(
    spec: &JobSpec,
    args: &RunnerArgs,
    setting: &Setting<'_>,
    mut ended: Ended<'_>,
    claims: Claims,
) -> Verdict {
    let power = power(spec, &ended);
    let judged = if power.is_some() { &Ending::SUCCESS } else { &ended.ending };
    let mut findings = std::mem::take(&mut ended.findings);
    if *judged != Ending::SUCCESS {
        findings.facts.extend(causes(spec, args, setting, &ended));
    }
    if claims.include_a_failure() {
        findings.facts.push("it signalled FAILURE itself".into());
    }
    let report = Report::of_ending(judged, ended.took, &findings, &ended.output);
    let report = report.heeding(&claims);
    let was_rejected = report.status == ros_signal::Status::Failure;
    let report = report.with_data(|| setting.read_data(), spec.destination());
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
fn power(spec: &JobSpec, ended: &Ended<'_>) -> Option<Power> {
    match ended.ending {
        Ending::SUCCESS if ended.wants_power_off => Some(Power::Off),
        REBOOT if Policy::of(spec) == Policy::CloudAssistant => Some(Power::Reboot),
        _ => None,
    }
}

/// What the watches have seen: first of the step that `failed`, and then of those that succeeded.
pub(super) fn findings_of_the_steps(
    watches: &[(&PlanItem, Watch)],
    failed: Option<&PlanItem>,
    ending: &Ending,
    output: &Capture,
    handle: Option<&Handle>,
) -> Findings {
    let place = |step: &PlanItem| (!step.label.is_empty()).then(|| format!("in {}", step.label));
    let mut all = Findings { facts: Vec::from_iter(failed.and_then(place)), ..Findings::default() };
    let has_failed = |step: &PlanItem| failed.is_some_and(|failed| std::ptr::eq(failed, step));
    let (failures, successes): (Vec<_>, Vec<_>) =
        watches.iter().partition(|(step, _)| has_failed(step));
    for (step, watch) in failures.into_iter().chain(successes) {
        let found = watch.findings(
            if has_failed(step) { ending } else { &Ending::SUCCESS },
            output,
            handle,
        );
        if !has_failed(step) && !found.facts.is_empty() {
            all.facts.extend(place(step));
        }
        all.facts.extend(found.facts);
        all.errors += &found.errors;
        all.suspected.extend(found.suspected);
        all.own_signals.extend(found.own_signals);
    }
    all
}

/// What the host adds to a failure's reason.
fn causes(
    spec: &JobSpec,
    args: &RunnerArgs,
    setting: &Setting<'_>,
    ended: &Ended<'_>,
) -> Vec<String> {
    let mut causes = Vec::new();
    if Policy::of(spec) == Policy::Agent {
        match ended.ending {
            POWER_OFF | REBOOT if !setting.has_our_rights() => {
                causes.push("only a job of root's may reboot the host or power it off".into());
            }
            REBOOT => causes.push(format!("it asked for more than {} reboots", args.max_reruns)),
            _ => {}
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
        &Ending::SUCCESS if ended.wants_power_off => Some(POWER_OFF.exit_code()),
        ending => Some(ending.exit_code()),
    }
}
