//! Does for one stack what the engine cannot: keeps its time, and carries out its actions.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use ros_engine::{Action, Identity, Input, Options, RestoreError, Source, Stack, ids};
use ros_hosts::{HostListener, IdleReport, Owner, ToGuest, Uplink};
use ros_model::{HostEvent, HostId, HostSpec, JobId};
use tokio::sync::mpsc;

use crate::clock::{RunningHost, SimClock};
use crate::http;
use crate::live::{LiveStack, State};
use crate::plane::{HostRef, Plane};
use crate::store::Stored;

pub fn create_stack(
    plane: &Arc<Plane>,
    identity: Identity,
    source: Source,
    options: Options,
) -> Result<Arc<LiveStack>, ros_model::Error> {
    let clock = SimClock::new();
    let stack = Stack::create(identity, source, options, plane.environment.clone(), clock.now())?;
    Ok(start(plane, stack, clock))
}

pub fn restore_stack(plane: &Arc<Plane>, stored: Stored) -> Result<(), RestoreError> {
    let clock = SimClock::new();
    let stack = Stack::restore(
        &stored.record,
        stored.events,
        stored.signals,
        plane.environment.clone(),
        clock.now(),
    )?;
    start(plane, stack, clock);
    Ok(())
}

fn start(plane: &Arc<Plane>, stack: Stack, clock: SimClock) -> Arc<LiveStack> {
    let live = Arc::new(LiveStack::new(stack, clock));
    plane.add(live.clone());
    tokio::spawn(Driver { plane: plane.clone(), live: live.clone(), to_start: Vec::new() }.run());
    live
}

struct Driver {
    plane: Arc<Plane>,
    live: Arc<LiveStack>,
    /// Hosts that are wanted, each as soon as an earlier run of it has stopped.
    to_start: Vec<HostId>,
}

impl Driver {
    async fn run(mut self) {
        let (live, mut logged) = (self.live.clone(), None);
        loop {
            let (pause, is_stored, is_finished) = {
                let state = &mut *live.state();
                state.track(|state| self.tick(state));
                let view = state.stack.view();
                if logged.replace(view.status()) != Some(view.status()) {
                    tracing::info!("{} is {}", view.identity().name, view.status());
                }
                let deadline = state.stack.next_deadline().filter(|_| !state.is_stopping);
                let pause =
                    deadline.map(|at| Duration::from_millis(at.saturating_sub(state.clock.now())));
                state.has_stopped = view.is_gone() && state.clock.hosts.is_empty();
                (pause, state.is_stored(), state.has_stopped)
            };
            live.changed.send_replace(());
            if let Some(store) = self.plane.store.as_ref().filter(|_| !is_stored) {
                store.save_soon(&live);
            }
            if is_finished {
                return;
            }
            let _ =
                tokio::time::timeout(pause.unwrap_or(Duration::MAX), live.wake_driver.notified())
                    .await;
        }
    }

    fn tick(&mut self, State { stack, clock, is_stopping, .. }: &mut State) {
        if *is_stopping {
            return clock.hosts.values_mut().for_each(RunningHost::stop);
        }
        let is_overdue =
            self.plane.skips_time && stack.next_timeout().is_some_and(|at| at <= clock.now());
        let (mut inputs, mut is_told) =
            (if is_overdue { clock.overrun() } else { Vec::new() }, false);
        loop {
            let events = stack.view().events().len();
            for input in inputs.into_iter().chain([Input::Tick]) {
                stack.apply(input, clock.now()).expect("the clock's inputs are never rejected");
            }
            self.carry_out(stack.take_actions(), clock);
            let horizon = self.plane.skips_time.then(|| clock.horizon(stack)).flatten();
            let Some(horizon) = horizon.filter(|_| clock.are_all_idle(stack)) else { return };
            // The clock jumps only once idleness has moved nothing.
            let is_settled = is_told && stack.view().events().len() == events;
            if is_settled && stack.view().in_progress() && stack.next_deadline().is_none() {
                return;
            }
            inputs = if is_settled { clock.jump(events, horizon) } else { vec![Input::AllIdle] };
            is_told = !is_settled;
        }
    }

    fn carry_out(&mut self, actions: Vec<Action>, clock: &mut SimClock) {
        for action in actions {
            match action {
                Action::StartHost(id) => self.to_start.push(id),
                Action::StopHost(id) => {
                    self.to_start.retain(|other| *other != id);
                    clock.hosts.get_mut(&id).into_iter().for_each(RunningHost::stop);
                }
                Action::RestartHost(id) => {
                    clock.mark_active(&id);
                    clock.hosts.get(&id).inspect(|it| it.send(ToGuest::Restart));
                }
                Action::AttachDisks(id) => {
                    clock.hosts.get(&id).inspect(|it| it.send(ToGuest::DisksAttached));
                }
                Action::OfferTasks(id) => {
                    if let Some(host) = clock.hosts.get(&id) {
                        host.send(ToGuest::TasksWaiting);
                        host.tasks_waiting.notify_waiters();
                    }
                    self.plane.machines.wake(&id);
                }
            }
        }
        for id in Vec::from_iter(self.to_start.extract_if(.., |id| !clock.hosts.contains_key(id))) {
            let (commands, receiver) = mpsc::unbounded_channel();
            clock.hosts.insert(id.clone(), RunningHost::new(commands));
            let host = HostRef { stack: self.live.clone(), id };
            let owner = HostOwner { plane: self.plane.clone(), host, token: ids::random() };
            tokio::spawn(Arc::new(owner).run(receiver));
        }
    }
}

/// What one host sees of its stack.
struct HostOwner {
    plane: Arc<Plane>,
    host: HostRef,
    token: String,
}

impl HostOwner {
    async fn run(self: Arc<Self>, commands: mpsc::UnboundedReceiver<ToGuest>) {
        let outcome = match self.plane.admit_host(&self.token, &self.host) {
            Ok(()) => self.plane.hosts.run(self.clone(), commands).await,
            Err(error) => Err(error),
        };
        self.plane.dismiss_host(&self.token);
        if let Err(error) = outcome {
            self.report(HostEvent::Lost(format!("{error:#}")));
        }
        self.host.stack.change(|state, _| state.clock.hosts.remove(&self.host.id));
    }
}

impl Owner for HostOwner {
    fn next_boot(&self) -> Option<(HostSpec, Uplink)> {
        self.host.stack.change(|state, _| {
            // A question put to the last boot will never be answered.
            state.clock.mark_active(&self.host.id);
            let uplink = Uplink {
                address: self.plane.hosts.plane_address(self.plane.port),
                token: self.token.clone(),
                skipped: state.clock.skipped(),
                wants_output: self.plane.is_watched,
            };
            Some((state.stack.host_spec(&self.host.id)?, uplink))
        })
    }

    fn report(&self, event: HostEvent) {
        self.host.stack.tell(Input::Host(self.host.id.clone(), event));
    }

    fn report_idle(&self, number: u64, report: IdleReport) {
        self.host.stack.change(|state, now| {
            state.clock.hosts.get_mut(&self.host.id).map(|host| host.mark_idle(number, report, now))
        });
    }

    fn shutting_down(&self) -> Vec<JobId> {
        self.host.stack.change(|state, _| {
            state.clock.mark_active(&self.host.id);
            state.stack.unreported_jobs(&self.host.id)
        })
    }

    fn serve(self: Arc<Self>, listener: HostListener) -> BoxFuture<'static, ()> {
        Box::pin(http::serve_host(listener, self.plane.clone(), self.host.clone()))
    }
}
