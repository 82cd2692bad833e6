//! Does for one stack what the pure engine cannot: keeps its time and runs its hosts.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::{HostRef, Live, Plane, Run};
use crate::sim::{self, Machine};
use crate::stack::Power;

pub(super) async fn drive(plane: Arc<Plane>, live: Arc<Live>) {
    let mut logged = None;
    loop {
        let (pause, finished) = {
            let run = &mut *live.run.lock();
            tick(&plane, &live, run);
            if logged.replace(run.stack.status) != Some(run.stack.status) {
                tracing::info!("{} is {}", run.stack.identity.name, run.stack.status);
            }
            let deadline = run.stack.next_deadline().filter(|_| !run.stopping);
            let pause = deadline.map(|at| Duration::from_millis(at.saturating_sub(run.pace.now())));
            (pause, run.stack.is_gone() && run.pace.machines.is_empty())
        };
        live.changed.send_replace(());
        if let Some(store) = &plane.store {
            store.save_soon(&live);
        }
        if finished {
            return;
        }
        let _ =
            tokio::time::timeout(pause.unwrap_or(Duration::MAX), live.wake_driver.notified()).await;
    }
}

fn tick(plane: &Arc<Plane>, live: &Arc<Live>, run: &mut Run) {
    if run.stopping {
        return run.pace.machines.values_mut().for_each(Machine::stop);
    }
    loop {
        run.stack.advance(run.pace.now());
        match_machines_to_hosts(plane, live, run);
        let horizon = run
            .pace
            .horizon(&run.stack)
            .filter(|_| plane.skips_time && run.pace.settle(&run.stack));
        let Some(horizon) = horizon else { return };
        run.pace.jump(&mut run.stack, horizon);
    }
}

fn match_machines_to_hosts(plane: &Arc<Plane>, live: &Arc<Live>, run: &mut Run) {
    for host in run.stack.hosts.values() {
        match (run.pace.machines.entry(host.id.clone()), host.power) {
            (Entry::Vacant(vacancy), Power::On) => {
                let (orders, inbox) = mpsc::unbounded_channel();
                vacancy.insert(Machine::new(orders));
                let host = HostRef { live: live.clone(), id: host.id.clone() };
                tokio::spawn(sim::run_machine(plane.clone(), host, inbox));
            }
            (Entry::Occupied(machine), Power::On) => {
                if run.stack.has_untaken_task(&host.id) {
                    machine.get().tasks_waiting.notify_one();
                }
            }
            (Entry::Occupied(mut machine), _) => machine.get_mut().stop(),
            (Entry::Vacant(_), _) => {}
        }
    }
}
