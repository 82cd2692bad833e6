//! The daemon: notices jobs, sees each through to delivery, and keeps the history bounded. It
//! knows nothing that is not on disk, so killing it loses nothing.

mod drafts;
mod follow;
mod metadata;
mod output;
mod shortage;
mod systemd;
mod tasks;

use std::cell::{Cell, RefCell};
use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tracing::Instrument;

use crate::config::Config;
use crate::control::ControlPlane;
use crate::store::{Job, Phase, Store};
use crate::turns::Turns;
use crate::wakeup::Wakeups;
use follow::Slot;

struct Daemon {
    store: Store,
    config: Config,
    boot_id: String,
    /// The jobs that are queued, followed or in the history.
    known: RefCell<HashSet<String>>,
    /// Those that wait for a slot, oldest first.
    queue: RefCell<VecDeque<String>>,
    /// Those that are settled, oldest first.
    history: RefCell<VecDeque<String>>,
    followed: Cell<usize>,
    delivering: Cell<usize>,
    turns: Turns,
    /// The lock of the one job that we see through, if we are only standing in for a daemon.
    standing_in: Option<File>,
}

pub(crate) async fn run(store: Store, config: Config) -> Result<()> {
    store.prepare()?;
    let _only_daemon = store.lock_for_daemon()?;
    store.sweep()?;
    let mut wakeups =
        Wakeups::listen(&store.wakeup_fifo()).context("cannot listen for new jobs")?;
    let mut cancel_fifo =
        Wakeups::listen(&store.cancel_fifo()).context("cannot listen for `cancel`")?;
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let slots = Arc::new(Semaphore::new(config.max_running));
    let daemon = Rc::new(Daemon::new(store, config, None)?);

    daemon.scan()?;
    spawn_local(drafts::sweep_for_ever(Rc::clone(&daemon)));
    if let Some(settings) = &daemon.config.control {
        spawn_local(tasks::serve(Rc::clone(&daemon), ControlPlane::new(settings)?));
    }
    if let Some(settings) = &daemon.config.metadata {
        spawn_local(metadata::fetch_once(Rc::clone(&daemon), settings.clone()));
    }
    systemd::ready();
    tracing::info!("ready, with jobs in {}", daemon.store.root().display());

    loop {
        daemon.show_status();
        let waiting = !daemon.queue.borrow().is_empty();
        tokio::select! {
            woken = wakeups.next() => {
                woken?;
                shortage::outwait(async || daemon.scan()).await?;
            }
            woken = cancel_fifo.next() => {
                woken?;
                daemon.take_cancelled_from_queue();
            }
            permit = Arc::clone(&slots).acquire_owned(), if waiting => {
                let name = daemon.queue.borrow_mut().pop_front().unwrap_or_default();
                daemon.follow(daemon.store.job(&name), Slot::Counted(permit?));
            }
            _ = term.recv() => break,
            _ = int.recv() => break,
        }
    }
    systemd::stopping();
    tracing::info!("stopping; running jobs go on");
    Ok(())
}

/// Sees `job` through where there is no daemon, short of rebooting or powering off. It holds the
/// job's lock throughout, so a daemon that starts meanwhile leaves the job alone.
pub(crate) async fn stand_in(store: Store, config: Config, job: &Job) -> Result<()> {
    let daemon = Daemon::new(store, config, Some(job.lock().await?))?;
    daemon.followed.set(1);
    follow::until_settled(&daemon, job, &mut Slot::Free).await
}

impl Daemon {
    fn new(store: Store, config: Config, standing_in: Option<File>) -> Result<Self> {
        Ok(Self {
            boot_id: config.boot_id()?,
            store,
            config,
            known: RefCell::default(),
            queue: RefCell::default(),
            history: RefCell::default(),
            followed: Cell::new(0),
            delivering: Cell::new(0),
            turns: Turns::new(),
            standing_in,
        })
    }

    async fn lock(&self, job: &Job) -> std::io::Result<File> {
        match &self.standing_in {
            Some(lock) => lock.try_clone(),
            None => job.lock().await,
        }
    }

    /// Takes up the jobs that we have not seen.
    fn scan(self: &Rc<Self>) -> Result<()> {
        let mut found = Vec::new();
        for name in self.store.names()? {
            if !self.known.borrow().contains(&name) {
                self.known.borrow_mut().insert(name.clone());
                let state = self.store.job(&name).state().ok();
                let queued =
                    state.as_ref().is_some_and(|state| matches!(state.phase, Phase::Queued));
                found.push((state.map(|state| state.submitted), name, queued));
            }
        }
        found.sort_unstable();
        for (_, name, queued) in found {
            if queued {
                self.queue.borrow_mut().push_back(name);
            } else {
                self.follow(self.store.job(&name), Slot::Free);
            }
        }
        Ok(())
    }

    /// Their FAILURE must not wait for a slot.
    fn take_cancelled_from_queue(self: &Rc<Self>) {
        self.queue.borrow_mut().retain(|name| {
            let job = self.store.job(name);
            let cancelled = job.is_cancelled();
            if cancelled {
                self.follow(job, Slot::Free);
            }
            !cancelled
        });
    }

    fn follow(self: &Rc<Self>, job: Job, mut slot: Slot) {
        let daemon = Rc::clone(self);
        let span = tracing::info_span!("job", message = %job.name);
        daemon.followed.update(|count| count + 1);
        let work = async move {
            let see_through = async || follow::until_settled(&daemon, &job, &mut slot).await;
            match shortage::outwait(see_through).await {
                Ok(()) => daemon.add_to_history(job.name),
                Err(error) => daemon.set_aside(&job, &error),
            }
            daemon.followed.update(|count| count - 1);
            daemon.show_status();
        };
        spawn_local(work.instrument(span));
    }

    fn add_to_history(&self, name: String) {
        let mut history = self.history.borrow_mut();
        history.push_back(name);
        while history.len() > self.config.history
            && let Some(oldest) = history.pop_front()
        {
            match self.store.remove(&self.store.job(&oldest)) {
                Ok(()) => _ = self.known.borrow_mut().remove(&oldest),
                Err(error) => tracing::warn!("cannot drop {oldest} from the history: {error}"),
            }
        }
    }

    fn set_aside(&self, job: &Job, why: &anyhow::Error) {
        match self.store.set_aside(job) {
            Ok(folder) => {
                self.known.borrow_mut().remove(&job.name);
                tracing::error!("damaged, and set aside in {}: {why:#}", folder.display());
            }
            Err(error) => tracing::error!("damaged: {why:#}; and cannot be set aside: {error:#}"),
        }
    }

    fn show_status(&self) {
        let delivering = self.delivering.get();
        systemd::status(&format!(
            "{} running, {} queued, {delivering} to deliver",
            self.followed.get() - delivering,
            self.queue.borrow().len(),
        ));
    }
}
