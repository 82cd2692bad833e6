//! Sees one job through, from whatever state it is found in.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ros_protocol::InvocationStatus;
use ros_signal::text;
use tokio::process::{Child, Command};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::Daemon;
use super::shortage::{is_shortage, outwait};
use crate::outbox::{self, Verdict};
use crate::policy::Policy;
use crate::runner;
use crate::store::{Job, JobSpec, Phase, Power, Recipient, State};
use crate::turns::Queues;
use crate::wakeup::Wakeups;

/// How often we start a runner that dies, or cannot be started, before it has begun the script.
const MAX_STARTS: u32 = 3;
const START_PAUSE: Duration = Duration::from_secs(1);
/// How long a reboot that was asked for may take to reach us.
const REBOOT_PATIENCE: Duration = Duration::from_secs(600);

/// What a job holds back from others. Dropping it lets them go on.
#[expect(dead_code, reason = "the fields act by being dropped")]
pub(super) enum Slot {
    Free,
    /// One of `max_running`, held until the script has ended.
    Counted(OwnedSemaphorePermit),
    /// The next poll, held until the runner has been started.
    Awaited(oneshot::Sender<()>),
}

#[derive(Debug, PartialEq)]
enum Next {
    Start,
    Reboot,
    Deliver,
    Cancel,
    /// Its runner was killed.
    LostRunner,
    /// An unplanned reboot ended it.
    CutOff,
}

/// What a job needs, given that no runner has it.
fn next(phase: &Phase, this_boot: &str, may_rerun: bool, cancelled: bool) -> Next {
    match phase {
        Phase::Finished(_) => Next::Deliver,
        _ if cancelled => Next::Cancel,
        Phase::Queued => Next::Start,
        Phase::Rebooting { boot_id } if boot_id == this_boot => Next::Reboot,
        Phase::Rebooting { .. } => Next::Start,
        Phase::Running { boot_id, .. } if boot_id == this_boot => Next::LostRunner,
        Phase::Running { .. } if may_rerun => Next::Start,
        Phase::Running { .. } => Next::CutOff,
    }
}

/// An error other than a shortage means that the job's records are beyond use.
pub(super) async fn until_settled(daemon: &Daemon, job: &Job, slot: &mut Slot) -> Result<()> {
    let mut starts = 0;
    loop {
        let lock = daemon.lock(job).await?;
        let Some(mut spec) = job.spec()? else {
            let state = job.state()?;
            ensure!(state.outcome().is_some(), "it has no spec and no stored result");
            return use_power(daemon, job, state).await;
        };
        // The control plane may have moved, or changed our token, since the task came.
        if let (Recipient::ControlPlane(stored), Some(current)) =
            (&mut spec.recipient, &daemon.config.control)
        {
            stored.clone_from(current);
        }
        let state = match job.state() {
            Ok(state) => state,
            Err(error) if is_shortage(&error) => return Err(error),
            Err(error) => return Box::pin(report_damage(job, &spec, error)).await,
        };

        Box::pin(runner::end_abandoned(&spec, &state)).await;

        let may_rerun = spec.rerun_on_reboot && state.runs <= daemon.config.max_reruns;
        let verdict = match next(&state.phase, &daemon.boot_id, may_rerun, job.is_cancelled()) {
            Next::Start if starts >= MAX_STARTS => {
                Verdict::fault(job, "could not be given a runner process; see the agent's log")
            }
            Next::Start => {
                starts += 1;
                let runner = start_runner(daemon, job, lock);
                drop(spec);
                if matches!(slot, Slot::Awaited(_)) {
                    *slot = Slot::Free;
                }
                match runner.map_err(anyhow::Error::from) {
                    Ok(mut runner) => _ = runner.wait().await?,
                    Err(error) if is_shortage(&error) => return Err(error),
                    Err(error) => {
                        tracing::error!("cannot start a runner: {error}");
                        ros_clock::sleep(START_PAUSE).await;
                    }
                }
                continue;
            }
            Next::Reboot if daemon.standing_in.is_some() => return Ok(()),
            Next::Reboot => {
                tracing::info!("exit code 194: rebooting");
                tokio::select! {
                    biased;
                    () = cancelled(job) => Verdict::cancelled(job),
                    cause = reboot(daemon) => {
                        let what = format!("asked for a reboot with exit code 194, but {cause}");
                        Verdict::fault(job, &what)
                    }
                }
            }
            Next::Deliver => {
                drop(lock);
                *slot = Slot::Free;
                return Box::pin(settle(daemon, job, &spec, state)).await;
            }
            Next::Cancel => Verdict::cancelled(job),
            Next::LostRunner => Verdict::fault(
                job,
                "lost its runner process, which was killed, so its end was not seen",
            ),
            Next::CutOff => {
                let what = "was cut off by a reboot";
                Verdict::failure(job, InvocationStatus::Aborted, "InstanceRestarted", what)
            }
        };
        *slot = Slot::Free;
        Box::pin(outbox::conclude(job, &spec, state, verdict)).await?;
    }
}

/// Returns only if the host has not rebooted, with the cause.
async fn reboot(daemon: &Daemon) -> String {
    if let Err(error) = switch(daemon, Power::Reboot).await {
        return format!("{error:#}");
    }
    ros_clock::sleep(REBOOT_PATIENCE).await;
    "it did not happen".to_owned()
}

/// Waits for a request to cancel a job that has no runner to hear it.
async fn cancelled(job: &Job) {
    // Listening comes before looking, so that no request is missed.
    if let Ok(mut wakeups) = Wakeups::listen(&job.wakeup_fifo()) {
        while !job.is_cancelled() && wakeups.next().await.is_ok() {}
    }
    if !job.is_cancelled() {
        std::future::pending().await
    }
}

fn start_runner(daemon: &Daemon, job: &Job, lock: File) -> std::io::Result<Child> {
    tracing::info!("starting");
    // This path still leads to our own program after an upgrade has replaced the file.
    let mut runner = Command::new("/proc/self/exe");
    if daemon.standing_in.is_some() {
        // A job never has the variables of its submitter.
        runner.env_clear();
    }
    runner
        .arg0("ros-agent")
        .args(["runner", &job.name, "--state-dir"])
        .arg(daemon.store.root())
        .arg(format!("--boot-id={}", daemon.boot_id))
        .arg(format!("--log-bytes={}", daemon.config.log_bytes))
        .arg(format!("--max-reruns={}", daemon.config.max_reruns))
        // If a job has started this daemon, our runners are still no part of that job.
        .env_remove(runner::MARK)
        .current_dir("/")
        .stdin(lock)
        .stdout(Stdio::null())
        .spawn()
}

async fn settle(daemon: &Daemon, job: &Job, spec: &JobSpec, mut state: State) -> Result<()> {
    if let Phase::Finished(outcome) = &mut state.phase {
        match outcome.status {
            InvocationStatus::Success => tracing::info!("{}", outcome.reason),
            _ => tracing::warn!("{}", outcome.reason),
        }
        if outcome.delivery.is_pending() {
            daemon.delivering.update(|count| count + 1);
            daemon.show_status();
            let queues = spec.destination().map(|to| daemon.turns.queues_for(&to.handle));
            outbox::deliver(job, spec, outcome, &queues.unwrap_or_default()).await;
            daemon.delivering.update(|count| count - 1);
            if let Err(error) = outwait(async || Ok(job.save(&state)?)).await {
                tracing::warn!("cannot note the delivery: {error}");
                let _lock = daemon.lock(job).await?;
                job.settle_without_room(&state)?;
                return use_power(daemon, job, state).await;
            }
        }
    }
    job.forget_secrets(Policy::of(spec) == Policy::CloudAssistant)?;
    use_power(daemon, job, state).await
}

/// Powers off or reboots, if the job asked for that in this boot.
async fn use_power(daemon: &Daemon, job: &Job, mut state: State) -> Result<()> {
    if let Phase::Finished(outcome) = &mut state.phase
        && daemon.standing_in.is_none()
        && let Some((power, _)) = outcome.then.take().filter(|(_, boot)| *boot == daemon.boot_id)
    {
        if let Err(error) = switch(daemon, power).await {
            tracing::error!("{error:#}");
        }
        // If this is lost, a restart of the daemon in the same boot merely asks again.
        let _ = job.save(&state);
    }
    Ok(())
}

async fn switch(daemon: &Daemon, power: Power) -> Result<()> {
    let words = match power {
        Power::Off => &daemon.config.poweroff_command,
        Power::Reboot => &daemon.config.reboot_command,
    };
    let name = text::one_line(&words.join(" "), 100);
    let status = Command::new(&words[0]).args(&words[1..]).stdin(Stdio::null()).status().await;
    let status = status.with_context(|| format!("`{name}` could not start"))?;
    // The shutdown that it began may kill it.
    ensure!(status.code().is_none_or(|code| code == 0), "`{name}` failed ({status})");
    Ok(())
}

/// The script may have run, so it is not run again; but the recipient must not wait in silence.
async fn report_damage(job: &Job, spec: &JobSpec, error: anyhow::Error) -> Result<()> {
    let verdict = Verdict::fault(job, &format!("has a damaged record: {error:#}"));
    outbox::deliver(job, spec, &mut verdict.outcome(job, spec, None), &Queues::default()).await;
    job.forget_secrets(false)?;
    Err(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_may_have_run_starts_again_only_if_it_asked_to() {
        let running = Phase::Running { boot_id: "a".into(), mark: None };
        let rebooting = Phase::Rebooting { boot_id: "a".into() };
        assert_eq!(next(&running, "a", true, false), Next::LostRunner);
        assert_eq!(next(&running, "b", false, false), Next::CutOff);
        assert_eq!(next(&running, "b", true, false), Next::Start);
        assert_eq!(next(&rebooting, "a", false, false), Next::Reboot);
        assert_eq!(next(&rebooting, "b", false, false), Next::Start);
        assert_eq!(next(&rebooting, "b", false, true), Next::Cancel);
    }
}
