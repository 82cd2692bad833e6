//! The control plane: the stacks of one process, and what they share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use parking_lot::Mutex;
use ros_engine::{Arrival, Environment, Input, View};
use ros_hosts::Hosts;
use ros_model::HostId;

use crate::budget::{OVERDRAFT, STACKS, Share};
use crate::claims::Claims;
use crate::faults::Faults;
use crate::live::LiveStack;
use crate::machines::Machines;
use crate::refusal::Refusal;
use crate::store::{NotStored, Store};

/// How many hosts run at once, over all stacks. Each takes a few MB.
const MAX_RUNNING_HOSTS: usize = 1000;

pub struct Plane {
    pub environment: Environment,
    pub hosts: Arc<dyn Hosts>,
    /// Without one, everything lives in memory only.
    pub store: Option<Store>,
    pub machines: Arc<Machines>,
    /// Whether people may look at a stack while it runs.
    pub is_watched: bool,
    /// Whether stacks' clocks jump when nothing can happen.
    pub skips_time: bool,
    /// The loopback port at which simulated hosts find us.
    pub(crate) port: u16,
    pub(crate) faults: Faults,
    pub(crate) claims: Claims,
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
        let machines = Arc::new(Machines::default());
        let known = machines.clone();
        environment.enrolment = Arc::new(move |id| known.standing(id));
        Self {
            environment,
            machines,
            is_watched: false,
            hosts,
            store: None,
            skips_time: false,
            port,
            faults,
            claims: Claims::default(),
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

    /// Drops all memory of a stack, if it has been deleted and its hosts have stopped.
    pub fn forget_if_gone(&self, stack: &LiveStack) {
        let mut state = stack.state();
        if state.has_stopped {
            // Not left until the stack is dropped, which the caller may be holding up.
            state.memory.set(0);
            let id = state.stack.view().identity().id.clone();
            drop(state);
            self.forget(&id);
        }
    }

    pub fn forget(&self, id: &str) {
        self.stacks.lock().shift_remove(id);
        if let Some(store) = &self.store {
            store.forget(id);
        }
    }

    /// Returns once all that has happened to the stack would survive a crash. Call it before telling
    /// anyone of a change.
    pub async fn durable(&self, stack: &Arc<LiveStack>) -> Result<(), NotStored> {
        match &self.store {
            Some(store) if !stack.state().is_stored() => store.save(stack).await,
            _ => Ok(()),
        }
    }

    /// Call it before a change that cannot be taken back, so that a full disk refuses it.
    pub async fn check_store(&self) -> Result<(), NotStored> {
        let Some(store) = &self.store else { return Ok(()) };
        store.try_writing().await
    }

    /// Whether the stacks may grow by about `bytes`. Deleted ones give way.
    pub fn make_room(&self, bytes: usize) -> Result<(), Refusal> {
        let is_short = || STACKS.free() <= bytes;
        if is_short() {
            self.stacks()
                .iter()
                .take_while(|_| is_short())
                .for_each(|live| self.forget_if_gone(live));
        }
        if is_short() { Err(Refusal::Full) } else { Ok(()) }
    }

    /// Gives a stack a signal. With a store, it counts only once it is on disk, so one that is refused never does.
    /// `memory` is what its body has taken.
    pub async fn signal(
        &self,
        stack: &Arc<LiveStack>,
        signal: Arrival,
        memory: Option<Share>,
    ) -> Result<(), Refusal> {
        if let Err(full) = self.make_room(signal.bytes()) {
            let overdraft = &mut stack.state().overdraft;
            *overdraft =
                Some(*overdraft + signal.bytes()).filter(|&it| it <= OVERDRAFT).ok_or(full)?;
        }
        let Some(store) = &self.store else { return Ok(stack.apply(Input::Signal(signal))?) };
        stack.state().stack.check_signal(&signal)?;
        let outcome = store.signal(stack, signal, memory).await?;
        if outcome.is_err() {
            // The stack has changed meanwhile, and a restart must find it so.
            self.durable(stack).await?;
        }
        Ok(outcome?)
    }

    /// Gives the machine's token. From now on, commands for this instance id go to the machine.
    pub async fn enrol(&self, id: &HostId) -> Result<String, Refusal> {
        self.machines.enrol(id, self.store.as_ref()).await
    }

    /// Its token stops working, and the commands that it still owes a result for fail.
    pub async fn revoke(&self, id: &HostId) -> Result<(), Refusal> {
        self.machines.revoke(id, self.store.as_ref()).await?;
        self.stacks().iter().for_each(|stack| stack.tell(Input::Revoked(id.clone())));
        Ok(())
    }

    /// Stops every host, and returns once no process or file of theirs is left.
    pub async fn shut_down(&self) {
        let stacks = self.stacks();
        for stack in &stacks {
            stack.change(|state, _| state.is_stopping = true);
        }
        for stack in &stacks {
            stack.until(|state| state.clock.hosts.is_empty()).await;
            self.store.iter().for_each(|store| store.save_soon(stack));
        }
        if let Some(store) = &self.store {
            self.machines.save_all_soon(store);
            // It comes after all of those. A failure has been logged, and was never acknowledged.
            let _ = store.try_writing().await;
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
