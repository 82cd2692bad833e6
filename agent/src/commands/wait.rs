//! `submit --wait`, which must end whether or not there is a daemon.

use std::time::Duration;

use anyhow::{Context, Result};
use ros_protocol::InvocationStatus;

use super::Changes;
use crate::config::Config;
use crate::store::{Delivery, Job, Store};
use crate::{block_on, daemon, service, wakeup};

/// How long a daemon that is just starting, or restarting, is waited for.
const DAEMON_PATIENCE: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const WANTS_A_REBOOT: u8 = 194;

/// The job's exit code or, if it succeeded, that of its delivery.
pub(super) fn wait(store: Store, config: Config, job: &Job) -> Result<u8> {
    if job.awaited_state()?.settled().is_none() && !finds_a_daemon(&store, &config) {
        tracing::warn!("no daemon has come, so this command runs job {} itself", job.name);
        block_on(daemon::stand_in(store, config, job))?;
        if job.state()?.outcome().is_none() {
            tracing::warn!("job {} asks for a reboot, which is left to the daemon", job.name);
            return Ok(WANTS_A_REBOOT);
        }
    }
    until_settled(job)
}

fn finds_a_daemon(store: &Store, config: &Config) -> bool {
    let is_there = || wakeup::send(&store.wakeup_fifo());
    if !is_there() && store.root() == config.state_dir && service::is_yet_to_start() {
        service::start_at_once("start").unwrap_or_else(|error| tracing::warn!("{error:#}"));
    }
    let deadline = ros_clock::now() + DAEMON_PATIENCE;
    while !is_there() {
        if ros_clock::now() >= deadline {
            return false;
        }
        ros_clock::sleep_blocking(LOOK_AGAIN);
    }
    true
}

fn until_settled(job: &Job) -> Result<u8> {
    let changes = Changes::of(job);
    loop {
        let state =
            job.awaited_state().with_context(|| format!("cannot follow job {}", job.name))?;
        let Some(outcome) = state.settled() else {
            changes.wait();
            continue;
        };
        let mut code = 0;
        if let Delivery::GivenUp { exit_code, cause } = &outcome.delivery {
            tracing::error!("{cause}");
            code = *exit_code;
        }
        if outcome.status != InvocationStatus::Success {
            tracing::error!("job {0} {1}; see: ros-agent logs {0}", job.name, outcome.reason);
            code = outcome.exit_code.unwrap_or(1);
        }
        return Ok(code);
    }
}
