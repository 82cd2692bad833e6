//! The control plane: the stacks of one process, each with a task that drives it.

mod driver;
mod faults;
mod store;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use axum::http::StatusCode;
use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};

pub(crate) use self::faults::{Fate, Fault, Faults};
pub(crate) use self::store::{Store, StoreFile};
use crate::http::Problem;
use crate::sim::{Pace, Simulator};
use crate::stack::{Source, Stack};
use crate::time::Millis;
use crate::wait::Signer;

/// How many sandboxes run at once, over all stacks. Each takes a few MB.
const MAX_RUNNING_HOSTS: usize = 1000;

pub(crate) struct Plane {
    pub signer: Signer,
    /// The loopback port at which simulated hosts find us.
    pub port: u16,
    pub simulator: Simulator,
    pub faults: Faults,
    /// Whether stacks' clocks jump when nothing can happen.
    pub skips_time: bool,
    pub started: Instant,
    /// Without one, everything lives in memory only.
    pub store: Option<Store>,
    /// By stack id, oldest first.
    stacks: Mutex<IndexMap<String, Arc<Live>>>,
    /// By their agents' tokens.
    hosts: Mutex<HashMap<String, HostRef>>,
}

/// A stack that is being driven.
pub(crate) struct Live {
    run: Mutex<Run>,
    wake_driver: Notify,
    /// Sent by the driver once it has acted on a change.
    changed: watch::Sender<()>,
}

pub(crate) struct Run {
    pub stack: Stack,
    pub pace: Pace,
    /// Set when the process is about to end: the stack stands still and its hosts stop.
    stopping: bool,
}

#[derive(Clone)]
pub(crate) struct HostRef {
    pub live: Arc<Live>,
    pub id: String,
}

impl Plane {
    pub(crate) fn new(
        signer: Signer,
        port: u16,
        simulator: Simulator,
        faults: Faults,
        skips_time: bool,
    ) -> Self {
        Self {
            signer,
            port,
            simulator,
            faults,
            skips_time,
            started: Instant::now(),
            store: None,
            stacks: Mutex::default(),
            hosts: Mutex::default(),
        }
    }

    /// Starts to drive a stack, whose times so far have come from `pace`.
    pub(crate) fn add(self: &Arc<Self>, stack: Stack, pace: Pace) -> Arc<Live> {
        let id = stack.identity.id.clone();
        let run = Mutex::new(Run { stack, pace, stopping: false });
        let live =
            Arc::new(Live { run, wake_driver: Notify::new(), changed: watch::Sender::new(()) });
        self.stacks.lock().insert(id, live.clone());
        tokio::spawn(driver::drive(self.clone(), live.clone()));
        live
    }

    pub(crate) fn stack(&self, id: &str) -> Option<Arc<Live>> {
        self.stacks.lock().get(id).cloned()
    }

    pub(crate) fn stacks(&self) -> Vec<Arc<Live>> {
        self.stacks.lock().values().cloned().collect()
    }

    /// The newest stack that `wanted` accepts.
    pub(crate) fn find(&self, wanted: impl Fn(&Stack) -> bool) -> Option<Arc<Live>> {
        self.stacks().into_iter().rfind(|live| wanted(&live.read().stack))
    }

    /// Drops all memory of a deleted stack.
    pub(crate) fn forget(&self, id: &str) {
        self.stacks.lock().shift_remove(id);
        if let Some(store) = &self.store {
            store.forget(id);
        }
    }

    /// Returns once all that has happened to the stack would survive a crash. Call it before telling
    /// anyone of a change.
    pub(crate) async fn durable(&self, live: &Arc<Live>) -> Result<(), Problem> {
        let Some(store) = &self.store else { return Ok(()) };
        store.save(live).await.map_err(|why| {
            Problem::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "InternalError",
                format!("The state cannot be stored: {why}"),
            )
        })
    }

    /// The signer for a stack. Simulated hosts could not reach an advertised address.
    pub(crate) fn signer_for(&self, source: &Source) -> Signer {
        let has_hosts = ["ALIYUN::ECS::", "ALIYUN::ESS::"]
            .iter()
            .any(|prefix| source.template.contains(prefix));
        if has_hosts { self.signer.on_loopback(self.port) } else { self.signer.clone() }
    }

    pub(crate) fn host(&self, token: &str) -> Option<HostRef> {
        self.hosts.lock().get(token).cloned()
    }

    pub(crate) fn admit_host(&self, token: &str, host: &HostRef) -> Result<()> {
        let mut hosts = self.hosts.lock();
        ensure!(
            hosts.len() < MAX_RUNNING_HOSTS,
            "ros-mock runs at most {MAX_RUNNING_HOSTS} hosts at once"
        );
        hosts.insert(token.to_owned(), host.clone());
        Ok(())
    }

    pub(crate) fn dismiss_host(&self, token: &str) {
        self.hosts.lock().remove(token);
    }

    /// Stops every host, and returns once no process or file of theirs is left.
    pub(crate) async fn shut_down(&self) {
        let stacks = self.stacks();
        for live in &stacks {
            live.change(|run, _| run.stopping = true);
        }
        for live in &stacks {
            live.until(|run| run.pace.machines.is_empty()).await;
            // A failure has been logged, and was never acknowledged.
            let _ = self.durable(live).await;
        }
        self.simulator.clean_up();
    }
}

impl Live {
    /// Changes the stack or its hosts. `edit` is handed the stack's time.
    pub(crate) fn change<T>(&self, edit: impl FnOnce(&mut Run, Millis) -> T) -> T {
        let mut run = self.run.lock();
        let now = run.pace.now();
        let result = edit(&mut run, now);
        self.wake_driver.notify_one();
        result
    }

    /// For looking only: the driver would not notice a change.
    pub(crate) fn read(&self) -> impl std::ops::Deref<Target = Run> {
        MutexGuard::map(self.run.lock(), |run| run)
    }

    /// Asks `reached` now and after each change, until it says yes.
    pub(crate) async fn until(&self, mut reached: impl FnMut(&mut Run) -> bool) {
        let mut changes = self.changed.subscribe();
        while !reached(&mut self.run.lock()) {
            // The sender lives as long as `self`.
            let _ = changes.changed().await;
        }
    }
}

impl Run {
    /// Notes that something may be happening on a host.
    pub(crate) fn rouse(&mut self, host: &str) {
        if let Some(machine) = self.pace.machines.get_mut(host) {
            machine.rouse();
        }
    }
}
