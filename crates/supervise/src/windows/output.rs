//! Carries a script's output from a pipe to where it is shown, and keeps its head and tail.
//!
//! Each pipe has a thread, so a reader that stalls holds up the script but never its timeout.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ros_signal::{Mask, MaskedStream};
use tokio::sync::mpsc;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

use super::launch::STARTED;
use crate::capture::{Capture, LINGER, READER_STALL};

/// How long a thread may take to read what is in its pipe already, on a host that is overloaded.
const SLOWEST_READ: Duration = Duration::from_secs(5);
/// Set for a copy of this program that only passes its input on. It holds the secrets, one on each line.
const PASS_ON: &str = "ROS_NOTIFY_PASS_ON";

/// The stdout and stderr of scripts.
pub struct Output {
    streams: Vec<Arc<Stream>>,
    writers: Vec<PipeWriter>,
    mask: Mask,
    /// Closes when the last thread ends.
    running: mpsc::Receiver<()>,
}

struct Stream {
    pipe: PipeReader,
    /// `None` for output that is not shown.
    onward: Option<File>,
    masked: Mutex<MaskedStream>,
    capture: Arc<Mutex<Capture>>,
    has_read: AtomicBool,
    is_writing: AtomicBool,
    is_mid_line: AtomicBool,
}

/// What a program that supervises must do first.
pub fn start_up() {
    let Some(secrets) = std::env::var_os(PASS_ON) else { return };
    let own = |handle: BorrowedHandle<'_>| handle.try_clone_to_owned().ok();
    if let Some(pipe) = own(io::stdin().as_handle()) {
        let mask = Mask::default().with([secrets.to_string_lossy()]);
        let onward = own(io::stdout().as_handle()).map(File::from);
        Stream::new(pipe.into(), onward, &mask, Arc::default()).pump();
    }
    std::process::exit(0);
}

impl Output {
    /// Passes each stream on to our own.
    pub fn passed_through(mask: &Mask) -> io::Result<Self> {
        Self::new(
            mask,
            vec![
                keep_to_ourselves(io::stdout().as_handle()),
                keep_to_ourselves(io::stderr().as_handle()),
            ],
        )
    }

    pub(crate) fn unseen(mask: &Mask) -> io::Result<Self> {
        Self::new(mask, vec![None])
    }

    fn new(mask: &Mask, onward: Vec<Option<File>>) -> io::Result<Self> {
        let ((alive, running), capture) = (mpsc::channel(1), Arc::default());
        let mut output =
            Self { streams: Vec::new(), writers: Vec::new(), mask: mask.clone(), running };
        for onward in onward {
            let (pipe, writer) = io::pipe()?;
            let stream = Arc::new(Stream::new(pipe, onward, mask, Arc::clone(&capture)));
            output.streams.push(stream.clone());
            output.writers.push(writer);
            let alive = alive.clone();
            std::thread::Builder::new().spawn(move || {
                stream.pump();
                drop((stream, alive));
            })?;
        }
        Ok(output)
    }

    /// A stdout and a stderr for one command.
    pub(super) fn writers(&self) -> io::Result<(PipeWriter, PipeWriter)> {
        let (stdout, stderr) =
            self.writers.first().zip(self.writers.last()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((stdout.try_clone()?, stderr.try_clone()?))
    }

    /// Whether the commands that have ended printed nothing.
    pub(super) async fn stays_empty(&self) -> bool {
        let some_output = async {
            while !self.streams.iter().any(|it| it.has_read.load(Ordering::Relaxed)) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(SLOWEST_READ, some_output).await.is_err()
    }

    /// Whether what was passed through to our stdout lacks its last line end.
    pub fn is_mid_line(&self) -> bool {
        self.streams[0].is_mid_line.load(Ordering::Relaxed)
    }

    /// Ends the capture, without waiting for services that still hold the pipes.
    pub async fn finish(&mut self) -> Capture {
        self.writers.clear();
        let _ = tokio::time::timeout(LINGER, self.running.recv()).await;
        let _ = tokio::time::timeout(READER_STALL, self.flushed()).await;
        // Its thread holds a stream until the pipe's last writer has gone.
        for stream in self
            .streams
            .iter()
            .filter(|it| Arc::strong_count(it) > 1 && !it.is_writing.load(Ordering::Relaxed))
        {
            stream.take(None);
        }
        lock(&self.streams[0].capture).clone()
    }

    /// Waits, after [`Self::finish`], until a slow reader has taken everything.
    pub async fn flushed(&mut self) {
        while self.streams.iter().any(|it| it.is_writing.load(Ordering::Relaxed)) {
            let _ = tokio::time::timeout(Duration::from_millis(10), self.running.recv()).await;
        }
    }
}

/// With no reader, a service's next write would fail, and many then stop. So a process is left to pass it on.
impl Drop for Output {
    fn drop(&mut self) {
        for stream in
            self.streams.iter().filter(|it| Arc::strong_count(it) > 1 && self.writers.is_empty())
        {
            let _ = std::env::current_exe().and_then(|program| {
                let mut reader = Command::new(program);
                let onward = stream.onward.as_ref().map(File::try_clone).transpose()?;
                reader
                    .env(PASS_ON, format!("\n{}", self.mask.named_secrets()))
                    .stdin(stream.pipe.try_clone()?)
                    .stdout(onward.map_or_else(Stdio::null, Stdio::from))
                    .stderr(Stdio::null());
                reader
                    .current_dir(std::env::temp_dir())
                    .creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP)
                    .spawn()
            });
        }
    }
}

impl Stream {
    fn new(
        pipe: PipeReader,
        onward: Option<File>,
        mask: &Mask,
        capture: Arc<Mutex<Capture>>,
    ) -> Self {
        let (has_read, is_writing, is_mid_line) = Default::default();
        let masked = Mutex::new(MaskedStream::new(mask.clone()));
        Self { pipe, onward, masked, capture, has_read, is_writing, is_mid_line }
    }

    fn pump(&self) {
        let (mut buffer, started) = (vec![0; 64 * 1024], format!("{STARTED}\r\n"));
        // What has come of that line so far. It is the first, and may take more than one read.
        let mut first = Some(Vec::new());
        while let Ok(length @ 1..) = (&self.pipe).read(&mut buffer) {
            self.has_read.store(true, Ordering::Relaxed);
            let Some(mut start) = first.take() else {
                self.take(Some(&buffer[..length]));
                continue;
            };
            start.extend(&buffer[..length]);
            match start.strip_prefix(started.as_bytes()) {
                None if started.as_bytes().starts_with(&start) => first = Some(start),
                rest => self.take(Some(rest.unwrap_or(&start))),
            }
        }
        self.take(first.as_deref());
        self.take(None);
    }

    /// `None` is the end.
    fn take(&self, bytes: Option<&[u8]>) {
        let emit = |bytes: &[u8]| {
            lock(&self.capture).push(bytes);
            if let Some(&last) = bytes.last() {
                self.is_mid_line.store(last != b'\n', Ordering::Relaxed);
            }
            // If that fails, the script must go on.
            let _ = self.onward.as_ref().map(|mut file| file.write_all(bytes));
        };
        self.is_writing.store(true, Ordering::Relaxed);
        match bytes {
            Some(bytes) => lock(&self.masked).push(bytes, emit),
            None => emit(&lock(&self.masked).finish()),
        }
        self.is_writing.store(false, Ordering::Relaxed);
    }
}

/// A copy of one of our own streams. No child inherits that stream from now on: whoever reads it would wait even for a service that prints elsewhere.
#[expect(unsafe_code)]
fn keep_to_ourselves(handle: BorrowedHandle<'_>) -> Option<File> {
    // SAFETY: it only changes a flag, and fails for a handle that is not open.
    unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, 0) };
    handle.try_clone_to_owned().ok().map(File::from)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
