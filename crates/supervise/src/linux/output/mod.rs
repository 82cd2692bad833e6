//! Carries a script's output from a pipe to where it is shown, and keeps its head and tail.
//!
//! Each pipe has a thread, so a reader that stalls holds up the script but never its timeout.

mod afterwards;
mod filter;
mod pump;
mod sink;

use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ros_signal::Mask;
use tokio::sync::mpsc;

use crate::capture::{Capture, LINGER, READER_STALL};
use crate::linux::watch::Hub;
use pump::Pump;
pub use sink::Sink;
use sink::{Discard, Inherited, write_all};

/// [`READER_STALL`] for a sink of our own. A busy disk can take seconds, and what it misses is lost.
const SINK_STALL: Duration = Duration::from_secs(30);

/// The stdout and stderr of scripts.
pub struct Output {
    /// One pipe for both streams, or one for each.
    writers: Vec<PipeWriter>,
    capture: Arc<Mutex<Capture>>,
    /// Closing it tells the threads to stop.
    stop: Option<PipeWriter>,
    /// Closes when the last thread ends.
    running: mpsc::Receiver<()>,
    stall: Duration,
    mask: Mask,
    hub: Hub,
    /// The last that went to our stdout was not a line end.
    is_mid_line: Arc<AtomicBool>,
}

impl Output {
    /// Passes each stream on to our own.
    pub fn passed_through(mask: &Mask) -> io::Result<Self> {
        let (stdout, stderr) = (rustix::stdio::stdout(), rustix::stdio::stderr());
        let identity = |fd| rustix::fs::fstat(fd).ok().map(|stat| (stat.st_dev, stat.st_ino));
        let is_mid_line = Arc::default();
        let mut sinks: Vec<Box<dyn Sink>> =
            vec![Box::new(Inherited(stdout, Arc::clone(&is_mid_line)))];
        // Where both lead to one place, one pipe keeps the lines in their order.
        if identity(stdout) != identity(stderr) {
            sinks.push(Box::new(Inherited(stderr, Arc::default())));
        }
        Ok(Self { is_mid_line, ..Self::new(sinks, mask, READER_STALL)? })
    }

    /// Merges both streams into `sink`.
    pub fn merged(sink: impl Sink, mask: &Mask) -> io::Result<Self> {
        Self::new(vec![Box::new(sink)], mask, SINK_STALL)
    }

    pub(crate) fn unseen(mask: &Mask) -> io::Result<Self> {
        Self::merged(Discard, mask)
    }

    fn new(sinks: Vec<Box<dyn Sink>>, mask: &Mask, stall: Duration) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let (alive, running) = mpsc::channel(1);
        let (capture, hub, mut writers) = (Arc::default(), Hub::new(), Vec::new());
        let count = sinks.len();
        for sink in sinks {
            let (pipe, writer) = io::pipe()?;
            writers.push(writer);
            let pump = Pump {
                pipe,
                stopped: stopped.try_clone()?,
                sink,
                mask: mask.clone(),
                capture: Arc::clone(&capture),
                hub: hub.clone(),
                feeds_the_hub: writers.len() == count,
            };
            let alive = alive.clone();
            std::thread::Builder::new().spawn(move || {
                pump.run();
                drop(alive);
            })?;
        }
        Ok(Self {
            writers,
            capture,
            stop: Some(stop),
            running,
            stall,
            mask: mask.clone(),
            hub,
            is_mid_line: Arc::default(),
        })
    }

    pub(crate) fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Whether both streams share one pipe.
    pub(crate) fn is_mixed(&self) -> bool {
        self.writers.len() == 1
    }

    pub(crate) fn mask(&self) -> &Mask {
        &self.mask
    }

    /// A stdout and a stderr for one command.
    pub(crate) fn streams(&self) -> io::Result<(PipeWriter, PipeWriter)> {
        let (stdout, stderr) =
            self.writers.first().zip(self.writers.last()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((stdout.try_clone()?, stderr.try_clone()?))
    }

    /// Adds a line of our own to stderr.
    pub fn note(&self, line: &str) {
        if let Some(stderr) = self.writers.last() {
            write_all(stderr.as_fd(), format!("{line}\n").as_bytes());
        }
    }

    /// Whether what was passed through to our stdout lacks its last line end.
    pub fn is_mid_line(&self) -> bool {
        self.is_mid_line.load(Ordering::Relaxed)
    }

    /// Ends the capture, without waiting for daemons that still hold the pipes.
    pub async fn finish(&mut self) -> Capture {
        self.writers.clear();
        for patience in [LINGER, self.stall] {
            tokio::select! {
                biased;
                () = self.flushed() => {}
                () = ros_clock::sleep(patience) => {}
            }
            self.stop = None;
        }
        self.capture.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Waits, after [`Self::finish`], until a slow reader has taken everything.
    pub async fn flushed(&mut self) {
        self.running.recv().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stalls once, for longer than a reader may, and says when it has begun to.
    struct BusyDisk(Option<std::sync::mpsc::Sender<()>>);

    impl Sink for BusyDisk {
        fn write(&mut self, _: &[u8]) {
            if let Some(stalling) = self.0.take() {
                stalling.send(()).unwrap();
                std::thread::sleep(2 * READER_STALL);
            }
        }
    }

    #[tokio::test]
    async fn a_slow_sink_loses_none_of_the_last_output() {
        let (stalling, stalled) = std::sync::mpsc::channel();
        let mut output = Output::merged(BusyDisk(Some(stalling)), &Mask::default()).unwrap();
        output.note("first");
        stalled.recv().unwrap();
        output.note("the cause");
        assert_eq!(output.finish().await.text(), "first\nthe cause");
    }
}
