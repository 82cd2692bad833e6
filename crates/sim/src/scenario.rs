//! One stack, from its creation to its outcome.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ros_engine::{
    Environment, Identity, Input, Judge, Options, Phase, Signer, Source, Update, View, ids,
};
use ros_hosts::Hosts;
use ros_model::Dialect;
use ros_model::time::Millis;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::faults::Faults;
use crate::live::{LiveStack, State};
use crate::plane::Plane;
use crate::warnings::final_warnings;
use crate::{driver, http};

/// The control plane's port inside hosts that have a network of their own. It lies above the ports
/// that the kernel hands out, and away from those that servers favour.
pub const SANDBOX_PORT: u16 = 61_110;

/// How long after the verdict scripts may take to end. Most have only their last line to go.
pub const LINGER: Duration = Duration::from_secs(5);

/// A real cloud-init has work of its own left after the user data.
const VM_LINGER: Duration = Duration::from_secs(15);

/// How often the observer is called.
const OBSERVE_EVERY: Duration = Duration::from_millis(100);

pub struct Scenario {
    pub dialect: &'static Dialect,
    pub judge: Judge,
    pub identity: Identity,
    pub source: Source,
    /// Unless the stack is `closed`, this machine can signal it, and its clock is the real one.
    pub options: Options,
    /// Each is made if all before it have completed.
    pub updates: Vec<Update>,
    pub hosts: Arc<dyn Hosts>,
    pub faults: Faults,
    pub real_time: bool,
    /// A failed command fails a stack that completes.
    pub strict: bool,
    /// Ends the run early, with no verdict.
    pub interrupt: CancellationToken,
}

/// A scenario that is under way.
pub struct Simulation<Observe> {
    pub stack: Arc<LiveStack>,
    plane: Arc<Plane>,
    server: Option<(CancellationToken, JoinHandle<()>)>,
    pub is_strict: bool,
    updates: Vec<Update>,
    interrupt: CancellationToken,
    observe: Observe,
}

impl<Observe: FnMut(&View, Millis)> Simulation<Observe> {
    /// `observe` is shown the stack and its time every so often, and at the end.
    pub async fn start(scenario: Scenario, observe: Observe) -> Result<Self> {
        let Scenario { options, hosts, judge, updates, interrupt, .. } = scenario;
        let is_on_the_network = !options.closed || hosts.settings().shares_our_network();
        let listener =
            if is_on_the_network { Some(TcpListener::bind("127.0.0.1:0").await?) } else { None };
        let port =
            listener.as_ref().map_or(Ok(SANDBOX_PORT), |it| it.local_addr().map(|at| at.port()))?;
        let signer = Signer::new(&format!("http://127.0.0.1:{port}"), &ids::random());
        let environment = Environment { judge, ..Environment::new(scenario.dialect, signer) };
        let mut plane = Plane::new(environment, port, hosts, scenario.faults);
        plane.skips_time =
            !scenario.real_time && !is_on_the_network && !plane.hosts.settings().uses_vms();
        let options = Options { is_told_of_idleness: plane.skips_time, ..options };
        let plane = Arc::new(plane);
        let stack = driver::create_stack(&plane, scenario.identity, scenario.source, options)?;
        let server = listener.map(|listener| {
            let (stop, routes) = (CancellationToken::new(), http::host_routes(plane.clone()));
            (stop.clone(), tokio::spawn(http::serve(listener, routes, stop)))
        });
        Ok(Self { stack, plane, server, is_strict: scenario.strict, updates, interrupt, observe })
    }

    /// Follows the creation, and then each update for as long as all before it have completed.
    pub async fn follow_each_step(&mut self) -> Result<()> {
        self.follow().await;
        for mut update in std::mem::take(&mut self.updates) {
            if self.interrupt.is_cancelled()
                || self.stack.lock().view().status().phase != Phase::Complete
            {
                break;
            }
            update.options.is_told_of_idleness = self.plane.skips_time;
            self.stack.apply(Input::Update(update))?;
            self.follow().await;
        }
        Ok(())
    }

    /// Returns once the stack's create or update has a verdict and its hosts are quiet.
    pub async fn follow(&mut self) {
        let stack = self.stack.clone();
        self.watch(stack.verdict()).await;
        // On the real network, a host that looks idle may be waiting for a reply. A VM cannot tell at all.
        let settings = self.plane.hosts.settings();
        let (network, linger) = match settings.uses_vms() {
            true => (true, VM_LINGER),
            false => (settings.network, LINGER),
        };
        let quiet = stack.until(|State { stack, clock, .. }| {
            let is_awaited = network && stack.view().scripts().any(|script| script.is_open);
            !is_awaited && clock.horizon(stack).is_none() && clock.are_all_idle(stack)
        });
        self.watch(tokio::time::timeout(linger, quiet)).await;
    }

    /// Lets the user look around on a host, if that was asked for.
    pub async fn offer_a_shell(&self) {
        let suspects = self.stack.lock().view().suspect_hosts();
        let shell = self.plane.hosts.open_shell(suspects);
        if let Some(Err(error)) = self.interrupt.run_until_cancelled(shell).await {
            self.stack.tell(Input::Warning(format!("there is no shell: {error:#}")));
        }
    }

    /// Has the stack observed until `work` is done. `None` if the run is interrupted first.
    pub async fn watch<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, mut done) = (std::pin::pin!(work), None);
        while done.is_none() && !self.interrupt.is_cancelled() {
            tokio::select! {
                result = &mut work => done = Some(result),
                () = self.interrupt.cancelled() => {}
                () = tokio::time::sleep(OBSERVE_EVERY) => {}
            }
            self.observe();
        }
        done
    }

    /// Stops everything, and gives the warnings about how the stack was run.
    pub async fn finish(mut self) -> Result<Vec<String>> {
        if let Some((stop, server)) = self.server.take() {
            stop.cancel();
            server.await?;
        }
        self.stack.tell(Input::GiveUp("interrupted".into()));
        self.plane.shut_down().await;
        self.observe();
        Ok(final_warnings(&self.stack.lock().view(), &*self.plane.hosts))
    }

    fn observe(&mut self) {
        let locked = self.stack.lock();
        (self.observe)(&locked.view(), locked.now());
    }
}
