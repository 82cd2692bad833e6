//! What an operator or a script runs. All but `install` work on the state folder alone, with or without a daemon.

mod install;
mod status;
mod submit;
mod wait;

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::Result;
use rustix::fs::inotify;

pub(crate) use install::install;
pub(crate) use status::status;
pub(crate) use submit::{submit, watch_cloud_init};

use crate::outbox::{self, Verdict};
use crate::store::{Job, Piece, Store};
use crate::{block_on, runner, wakeup};

pub(crate) fn logs(job: &Job, follow: bool) -> Result<()> {
    let changes = follow.then(|| Changes::of(job));
    let (mut offset, mut stdout) = (0, io::stdout().lock());
    loop {
        // Looked at first: all output is on disk before the job is noted as finished.
        let more = follow && job.awaited_state()?.outcome().is_none();
        let copied = job.log().read(&mut offset, |piece| match piece {
            Piece::Bytes(bytes) => stdout.write_all(bytes),
            Piece::Gap(count) => writeln!(stdout, "\n[... {count} bytes left out ...]"),
        });
        ignore_closed_pipe(copied.and_then(|()| stdout.flush()))?;
        match &changes {
            Some(changes) if more => changes.wait(),
            _ => return Ok(()),
        }
    }
}

/// Returns once the job has stopped.
pub(crate) fn cancel(store: &Store, job: &Job) -> Result<()> {
    if let Some(outcome) = job.state()?.outcome() {
        tracing::info!("job {} has already ended: it {}", job.name, outcome.reason);
        return Ok(());
    }
    job.request_cancel()?;
    wakeup::send(&job.wakeup_fifo());
    block_on(async {
        let _lock = job.lock().await?;
        let state = job.state()?;
        let Some(spec) = job.spec()?.filter(|_| state.outcome().is_none()) else { return Ok(()) };
        runner::end_abandoned(&spec, &state).await;
        outbox::conclude(job, &spec, state, Verdict::cancelled(job)).await
    })?;
    wakeup::send(&store.cancel_fifo());
    Ok(())
}

/// `ros-agent logs | head` is no failure, and there is nothing more to do.
fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        other => other,
    }
}

/// Waits for something in a job's folder to change.
struct Changes(Option<OwnedFd>);

impl Changes {
    fn of(job: &Job) -> Self {
        use inotify::WatchFlags as On;
        let events = On::MODIFY | On::MOVED_TO | On::DELETE | On::MOVE_SELF | On::DELETE_SELF;
        let watcher = inotify::init(inotify::CreateFlags::CLOEXEC).ok();
        Self(watcher.filter(|watcher| inotify::add_watch(watcher, &job.folder, events).is_ok()))
    }

    fn wait(&self) {
        // A user may have only so many watchers. Without one, we look again after a while.
        let heard = |watcher| rustix::io::read(watcher, &mut [0; 4096]).is_ok();
        if !self.0.as_ref().is_some_and(heard) {
            ros_clock::sleep_blocking(Duration::from_millis(200));
        }
    }
}
