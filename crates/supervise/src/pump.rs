//! Carries a script's output from a pipe to where it is shown, and keeps its head and tail.
//!
//! Each pipe has a thread, so a reader that stalls holds up the script but never its timeout.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ros_signal::{Mask, MaskedStream};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::FileType;
use rustix::io::Errno;
use tokio::sync::mpsc;

use crate::Capture;

const BUFFER: usize = 64 * 1024;
/// How long output may trail the script's end, as it does behind `exec > >(tee log)`.
const LINGER: Duration = Duration::from_millis(200);
/// How long a signal waits for a stalled reader to take the last of the output.
const READER_STALL: Duration = Duration::from_secs(1);
/// The same for a sink of our own. A busy disk can take seconds, and what it misses is lost.
const SINK_STALL: Duration = Duration::from_secs(30);

/// Where output is shown or stored.
pub trait Sink: Send + 'static {
    /// A sink that fails drops the bytes: the script must go on.
    fn write(&mut self, bytes: &[u8]);

    /// Where a daemon's output may go after we have ended.
    fn afterwards(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

struct Discard;

impl Sink for Discard {
    fn write(&mut self, _: &[u8]) {}
}

/// Our own stdout or stderr.
struct Inherited(BorrowedFd<'static>);

impl Sink for Inherited {
    fn write(&mut self, bytes: &[u8]) {
        write_all(self.0, bytes);
    }

    /// Only to a file: whoever reads a pipe or a socket waits for its last writer to go.
    fn afterwards(&self) -> Option<BorrowedFd<'_>> {
        let stat = rustix::fs::fstat(self.0).ok()?;
        FileType::from_raw_mode(stat.st_mode).is_file().then_some(self.0)
    }
}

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
}

impl Output {
    /// Passes each stream on to our own.
    pub fn passed_through(mask: &Mask) -> io::Result<Self> {
        let (stdout, stderr) = (rustix::stdio::stdout(), rustix::stdio::stderr());
        let identity = |fd| rustix::fs::fstat(fd).ok().map(|stat| (stat.st_dev, stat.st_ino));
        let mut sinks: Vec<Box<dyn Sink>> = vec![Box::new(Inherited(stdout))];
        // Where both lead to one place, one pipe keeps the lines in their order.
        if identity(stdout) != identity(stderr) {
            sinks.push(Box::new(Inherited(stderr)));
        }
        Self::new(sinks, mask, READER_STALL)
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
        let mut output =
            Self { writers: vec![], capture: Arc::default(), stop: Some(stop), running, stall };
        for sink in sinks {
            let (reader, writer) = io::pipe()?;
            output.writers.push(writer);
            let (stopped, alive) = (stopped.try_clone()?, alive.clone());
            let (mask, capture) = (mask.clone(), Arc::clone(&output.capture));
            std::thread::Builder::new().spawn(move || {
                pump(&reader, &stopped, sink, mask, &capture);
                drop(alive);
            })?;
        }
        Ok(output)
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

fn pump(
    pipe: &PipeReader,
    stopped: &PipeReader,
    mut sink: Box<dyn Sink>,
    mask: Mask,
    capture: &Mutex<Capture>,
) {
    let mut emit = |bytes: &[u8]| {
        capture.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
        sink.write(bytes);
    };
    let mut stream = MaskedStream::new(mask);
    let mut buffer = vec![0; BUFFER];
    // Once told to stop, we owe only what is in the pipe then: a daemon may write for ever.
    let mut owed = None;
    while owed != Some(0) {
        let mut ready = [PollFd::new(stopped, PollFlags::IN), PollFd::new(pipe, PollFlags::IN)];
        if owed.is_none() {
            if poll(&mut ready, None).is_err() {
                continue;
            }
            if !ready[0].revents().is_empty() {
                owed = Some(rustix::io::ioctl_fionread(pipe).unwrap_or(0));
                continue;
            }
        }
        match rustix::io::retry_on_intr(|| rustix::io::read(pipe, &mut buffer[..])) {
            Ok(0) | Err(_) => break,
            Ok(length) => {
                stream.push(&buffer[..length], &mut emit);
                owed = owed.map(|owed: u64| owed.saturating_sub(length as u64));
            }
        }
    }
    emit(&stream.finish());
    if has_writers(pipe) {
        leave_a_reader(pipe.as_fd(), sink.afterwards(), &mut buffer);
    }
}

fn has_writers(pipe: &PipeReader) -> bool {
    let mut state = [PollFd::new(pipe, PollFlags::IN)];
    let _ = poll(&mut state, Some(&Default::default()));
    !state[0].revents().contains(PollFlags::HUP)
}

fn write_all(fd: BorrowedFd<'_>, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Ok(0) | Err(_) => return,
        }
    }
}

/// Leaves a process that reads `pipe` until its last writer has gone. With no reader, a daemon's
/// next write would kill it. It is a bare fork, because the host may have no `cat` and no /proc.
#[expect(unsafe_code)]
fn leave_a_reader(pipe: BorrowedFd<'_>, onward: Option<BorrowedFd<'_>>, buffer: &mut [u8]) {
    // SAFETY: the child of a process with threads may use only async-signal-safe calls. It makes
    // bare system calls, on a buffer that already exists, and leaves through `_exit`, so no owner
    // of a descriptor that it closes ever runs again.
    unsafe {
        if libc::fork() != 0 {
            return;
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        crate::stop::allow_only_stops();
        libc::dup2(pipe.as_raw_fd(), 0);
        let first_unused = match onward {
            Some(onward) => libc::dup2(onward.as_raw_fd(), 1).max(0) + 1,
            None => 1,
        };
        // Above all it must hold neither our caller's pipes nor a job's lock.
        if libc::syscall(libc::SYS_close_range, first_unused, u32::MAX, 0) != 0 {
            for fd in first_unused..1024 {
                libc::close(fd);
            }
        }
        let stdin = rustix::stdio::stdin();
        while let Ok(length @ 1..) =
            rustix::io::retry_on_intr(|| rustix::io::read(stdin, &mut *buffer))
        {
            if onward.is_some() {
                write_all(rustix::stdio::stdout(), &buffer[..length]);
            }
        }
        libc::_exit(0);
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
