//! Where output goes.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// Where output is shown or stored.
pub trait Sink: Send + 'static {
    /// A sink that fails drops the bytes: the script must go on.
    fn write(&mut self, bytes: &[u8]);

    /// The one that it writes to, if it is to take a daemon's output after we have ended.
    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

pub(super) struct Discard;

impl Sink for Discard {
    fn write(&mut self, _: &[u8]) {}
}

/// Our own stdout or stderr, and whether its last line is unfinished.
pub(super) struct Inherited(pub(super) BorrowedFd<'static>, pub(super) Arc<AtomicBool>);

impl Sink for Inherited {
    fn write(&mut self, bytes: &[u8]) {
        if let Some(&last) = bytes.last() {
            self.1.store(last != b'\n', Ordering::Relaxed);
        }
        write_all(self.0, bytes);
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0)
    }
}

pub(super) fn write_all(fd: BorrowedFd<'_>, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Ok(0) | Err(_) => return,
        }
    }
}
