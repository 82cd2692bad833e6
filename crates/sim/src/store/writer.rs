//! The thread that writes the state.

use std::sync::{Arc, mpsc};

use anyhow::Result;
use indexmap::IndexMap;
use ros_engine::{Arrival, Rejection};
use ros_model::HostId;
use ros_model::time::Millis;
use tokio::sync::oneshot;

use super::file::{Enrolment, StoreFile};
use crate::budget::Share;
use crate::live::LiveStack;

#[derive(Debug, Clone, thiserror::Error)]
#[error("The state cannot be stored: {0}")]
pub struct NotStored(pub(super) String);

type Waiter<T = ()> = oneshot::Sender<Result<T, NotStored>>;

pub(super) enum Request {
    Save(Arc<LiveStack>, Option<Waiter>),
    Signal {
        live: Arc<LiveStack>,
        at: Millis,
        signal: Arrival,
        waiter: Waiter<Result<(), Rejection>>,
        _memory: Option<Share>,
    },
    Try(Waiter),
    Forget(String),
    Machine(HostId, Enrolment, Option<Waiter>),
}

pub(super) fn run(mut file: StoreFile, requests: &mpsc::Receiver<Request>) {
    let mut is_failing = false;
    while let Ok(first) = requests.recv() {
        let batch: Vec<_> = [first].into_iter().chain(requests.try_iter()).collect();
        let outcome = commit(&mut file, &batch).map_err(|error| NotStored(error.to_string()));
        match (&outcome, std::mem::replace(&mut is_failing, outcome.is_err())) {
            (Err(NotStored(why)), false) => tracing::error!("the state cannot be stored: {why}"),
            (Ok(()), true) => tracing::info!("the state is being stored again"),
            _ => {}
        }
        // All are applied before any is answered, so that the server's thread is woken once.
        let mut applied = Vec::new();
        for request in batch {
            match request {
                Request::Signal { live, signal, waiter, .. } => {
                    applied.push((waiter, outcome.clone().map(|()| live.apply_stored(signal))));
                }
                Request::Save(_, Some(waiter))
                | Request::Try(waiter)
                | Request::Machine(.., Some(waiter)) => {
                    let _ = waiter.send(outcome.clone());
                }
                Request::Save(..) | Request::Forget(_) | Request::Machine(..) => {}
            }
        }
        for (waiter, outcome) in applied {
            let _ = waiter.send(outcome);
        }
    }
}

fn commit(file: &mut StoreFile, batch: &[Request]) -> Result<()> {
    let transaction = file.connection.unchecked_transaction()?;
    let (mut stacks, mut forgotten) = (IndexMap::<_, (_, Vec<_>)>::new(), Vec::new());
    for request in batch {
        match request {
            Request::Save(live, _) => {
                _ = stacks.entry(Arc::as_ptr(live)).or_insert((live, Vec::new()))
            }
            Request::Signal { live, at, signal, .. } => {
                stacks.entry(Arc::as_ptr(live)).or_insert((live, Vec::new())).1.push((*at, signal));
            }
            Request::Try(_) => file.touch()?,
            Request::Forget(id) => forgotten.push(id),
            Request::Machine(id, enrolment, _) => file.write_machine(id, enrolment)?,
        }
    }
    // Kept apart until the commit, so that after a failure everything is written again.
    let mut written = Vec::new();
    for (live, signals) in stacks.into_values() {
        let state = live.state();
        let id = state.stack.view().identity().id.clone();
        let saved = file.saved.get(&id).copied().unwrap_or_default();
        // Under one lock, so that a verdict is stored with the signal that caused it.
        let (snapshot, version) =
            (state.stack.snapshot(saved.revision, saved.events), state.stack.version());
        drop(state);
        written.push((file.write_stack(&id, saved, &snapshot, &signals)?, id, live, version));
    }
    forgotten.iter().try_for_each(|id| file.remove_stack(id))?;
    transaction.commit()?;
    for (saved, id, live, version) in written {
        live.state().stored = version;
        file.saved.insert(id, saved);
    }
    for id in forgotten {
        file.saved.remove(id);
    }
    Ok(())
}
