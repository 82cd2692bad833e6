//! `--state FILE`: stacks and enrolled machines in SQLite.
//!
//! One thread writes. It commits all that it was asked for since its last commit at once, so the cost of
//! an fsync is shared by every request that waited meanwhile.
//!
//! A signal is written before it is applied, and other changes after.

mod file;
mod writer;

use std::sync::{Arc, mpsc};

use ros_engine::{Arrival, Rejection};
use ros_model::HostId;
use tokio::sync::oneshot;

pub use self::file::{Enrolment, StoreFile, Stored};
pub use self::writer::NotStored;
use self::writer::Request;
use crate::budget::Share;
use crate::live::LiveStack;

/// Applying a signal can evaluate a template, which needs as much stack as on the main thread.
const WRITER_STACK: usize = 8 << 20;

/// The way to the writing thread.
pub struct Store(mpsc::Sender<Request>);

impl Store {
    /// `port` is the one that handles lead to from now on.
    pub fn start(file: StoreFile, port: u16) -> anyhow::Result<Self> {
        file.set_port(port)?;
        let (sender, requests) = mpsc::channel();
        std::thread::Builder::new()
            .stack_size(WRITER_STACK)
            .spawn(move || writer::run(file, &requests))?;
        Ok(Self(sender))
    }

    /// Returns once the stack, as it is now, is on disk.
    pub(crate) async fn save(&self, live: &Arc<LiveStack>) -> Result<(), NotStored> {
        self.ask(|waiter| Request::Save(live.clone(), Some(waiter))).await
    }

    pub(crate) fn save_soon(&self, live: &Arc<LiveStack>) {
        self.send(Request::Save(live.clone(), None));
    }

    /// Writes a signal, and then applies it. That happens in the order of writing, even if the caller has gone.
    pub(crate) async fn signal(
        &self,
        live: &Arc<LiveStack>,
        signal: Arrival,
        memory: Option<Share>,
    ) -> Result<Result<(), Rejection>, NotStored> {
        let at = live.lock().now();
        self.ask(|waiter| Request::Signal {
            live: live.clone(),
            at,
            signal,
            waiter,
            _memory: memory,
        })
        .await
    }

    pub(crate) async fn try_writing(&self) -> Result<(), NotStored> {
        self.ask(Request::Try).await
    }

    pub(crate) fn forget(&self, id: &str) {
        self.send(Request::Forget(id.to_owned()));
    }

    /// `None` removes the machine.
    pub(crate) async fn save_machine(
        &self,
        id: &HostId,
        enrolment: Enrolment,
    ) -> Result<(), NotStored> {
        self.ask(|waiter| Request::Machine(id.clone(), enrolment, Some(waiter))).await
    }

    pub(crate) fn save_machine_soon(&self, id: &HostId, enrolment: Enrolment) {
        self.send(Request::Machine(id.clone(), enrolment, None));
    }

    async fn ask<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<T, NotStored>>) -> Request,
    ) -> Result<T, NotStored> {
        let (waiter, outcome) = oneshot::channel();
        self.send(request(waiter));
        outcome.await.map_err(|_| NotStored("its writer has stopped".into()))?
    }

    fn send(&self, request: Request) {
        // If the writer has gone, so has the request, and whoever waits on it is told.
        let _ = self.0.send(request);
    }
}
