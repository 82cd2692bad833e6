//! Sweeps up after a `submit` that was killed part-way. Its draft holds the handle.

use std::io;
use std::rc::Rc;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Daemon;
use crate::store::ABANDONED;

/// A killed `submit` wakes nobody, so the kernel tells us of each new draft.
pub(super) async fn sweep_for_ever(daemon: Rc<Daemon>) {
    let watcher = watch(&daemon);
    loop {
        while daemon.store.sweep().is_ok_and(|drafts_left| drafts_left > 0) {
            tokio::time::sleep(ABANDONED).await;
        }
        let read = |watcher: &_| Ok(rustix::io::read(watcher, &mut [0; 65_536][..])?);
        let heard = match &watcher {
            Ok(watcher) => watcher.async_io(Interest::READABLE, read).await.is_ok(),
            Err(_) => false,
        };
        // A user may have only so many watchers. Without one, we look again after a long while.
        tokio::time::sleep(if heard { ABANDONED } else { 30 * ABANDONED }).await;
    }
}

#[expect(unsafe_code)]
fn watch(daemon: &Daemon) -> io::Result<AsyncFd<std::os::fd::OwnedFd>> {
    let watcher = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    inotify::add_watch(&watcher, daemon.store.jobs_folder(), WatchFlags::CREATE)?;
    // SAFETY: an `OwnedFd` keeps its descriptor open for as long as it lives.
    Ok(unsafe { AsyncFd::register_with_interest(watcher, Interest::READABLE) }?)
}
