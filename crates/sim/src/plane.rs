//! The control plane: the stacks of one process, and what they share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use parking_lot::Mutex;
use ros_engine::{Environment, View};
use ros_hosts::Hosts;
use ros_model::HostId;

use crate::faults::Faults;
use crate::live::LiveStack;
use crate::store::Store;

/// How many hosts run at once, over all stacks. Each takes a few MB.
const MAX_RUNNING_HOSTS: usize = 1000;

pub struct Plane {
    pub environment: Environment,
    pub hosts: Arc<dyn Hosts>,
    /// Without one, everything lives in memory only.
    pub store: Option<Store>,
    /// Whether stacks' clocks jump when nothing can happen.
    pub skips_time: bool,
    /// The loopback port at which simulated hosts find us.
    pub(crate) port: u16,
    pub(crate) faults: Faults,
    pub(crate) started: Instant,
    /// By stack id, oldest first.
    stacks: Mutex<IndexMap<String, Arc<LiveStack>>>,
    /// By their agents' tokens.
    running_hosts: Mutex<HashMap<String, HostRef>>,
}

#[derive(Clone)]
pub(crate) struct HostRef {
    pub(crate) stack: Arc<LiveStack>,
    pub(crate) id: HostId,
}

impl Plane {
    pub fn new(
        mut environment: Environment,
        port: u16,
        hosts: Arc<dyn Hosts>,
        faults: Faults,
    ) -> Self {
        environment.signer = environment.signer.with_simulated_address(hosts.plane_address(port));
        Self {
            environment,
            hosts,
            store: None,
            skips_time: false,
            port,
            faults,
            started: Instant::now(),
            stacks: Mutex::default(),
            running_hosts: Mutex::default(),
        }
    }

    pub fn stack(&self, id: &str) -> Option<Arc<LiveStack>> {
        self.stacks.lock().get(id).cloned()
    }

    pub fn stacks(&self) -> Vec<Arc<LiveStack>> {
        self.stacks.lock().values().cloned().collect()
    }

    /// The newest stack that `wanted` accepts.
    pub fn find(&self, wanted: impl Fn(&View) -> bool) -> Option<Arc<LiveStack>> {
        self.stacks().into_iter().rfind(|stack| wanted(&stack.lock().view()))
    }

    /// Drops all memory of a deleted stack.
    pub fn forget(&self, id: &str) {
        self.stacks.lock().shift_remove(id);
        if let Some(store) = &self.store {
            store.forget(id);
        }
    }

    /// Returns once all that has happened to the stack would survive a crash. Call it before telling
    /// anyone of a change.
    pub async fn durable(&self, stack: &Arc<LiveStack>) -> Result<(), NotStored> {
        let Some(store) = &self.store else { return Ok(()) };
        store.save(stack).await.map_err(NotStored)
    }

    /// Stops every host, and returns once no process or file of theirs is left.
    pub async fn shut_down(&self) {
        let stacks = self.stacks();
        for stack in &stacks {
            stack.change(|state, _| state.is_stopping = true);
        }
        for stack in &stacks {
            stack.until(|state| state.clock.hosts.is_empty()).await;
            // A failure has been logged, and was never acknowledged.
            let _ = self.durable(stack).await;
        }
        self.hosts.clean_up();
    }

    pub(crate) fn add(&self, stack: Arc<LiveStack>) {
        let id = stack.lock().view().identity().id.clone();
        self.stacks.lock().insert(id, stack);
    }

    pub(crate) fn host(&self, token: &str) -> Option<HostRef> {
        self.running_hosts.lock().get(token).cloned()
    }

    pub(crate) fn admit_host(&self, token: &str, host: &HostRef) -> Result<()> {
        let mut hosts = self.running_hosts.lock();
        ensure!(
            hosts.len() < MAX_RUNNING_HOSTS,
            "ros-mock runs at most {MAX_RUNNING_HOSTS} hosts at once"
        );
        hosts.insert(token.to_owned(), host.clone());
        Ok(())
    }

    pub(crate) fn dismiss_host(&self, token: &str) {
        self.running_hosts.lock().remove(token);
    }
}

/// Why the state could not be stored.
#[derive(Debug)]
pub struct NotStored(pub(crate) String);
