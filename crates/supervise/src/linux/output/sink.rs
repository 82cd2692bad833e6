//! Where output goes.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::FileType;
use rustix::io::Errno;

/// Where output is shown or stored.
pub trait Sink: Send + 'static {
    /// A sink that fails drops the bytes: the script must go on.
    fn write(&mut self, bytes: &[u8]);

    /// Where a daemon's output may go after we have ended.
    fn afterwards(&self) -> Option<BorrowedFd<'_>> {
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

    /// Only to a file: whoever reads a pipe or a socket waits for its last writer to go.
    fn afterwards(&self) -> Option<BorrowedFd<'_>> {
        let stat = rustix::fs::fstat(self.0).ok()?;
        FileType::from_raw_mode(stat.st_mode).is_file().then_some(self.0)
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
