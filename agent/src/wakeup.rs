//! Wakes a process through a FIFO, so that nobody polls the disk. A wake-up carries no message: the
//! listener looks at the disk for what has changed.

use std::io;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

pub(crate) struct Wakeups(pipe::Receiver);

impl Wakeups {
    pub(crate) fn listen(path: &Path) -> io::Result<Self> {
        match rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Being a writer too, we never see the end of the stream.
        pipe::OpenOptions::new().read_write(true).open_receiver(path).map(Self)
    }

    /// Waits for the next wake-up. Several that came together count as one.
    pub(crate) async fn next(&mut self) -> io::Result<()> {
        self.0.read(&mut [0; 4096]).await.map(drop)
    }
}

/// Says whether anyone is listening.
pub(crate) fn send(path: &Path) -> bool {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    // A write fails only if the FIFO is full, and then the listener will wake anyway.
    rustix::fs::open(path, flags, Mode::empty()).map(|fifo| rustix::io::write(fifo, b"!")).is_ok()
}
