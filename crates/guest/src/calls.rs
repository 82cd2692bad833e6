//! The FIFO on which shells and stubs tell init what they do.

use std::fs::File;
use std::io::{self, Write};

use ros_model::JobId;
use rustix::fs::{CWD, FileType, Mode};
use tokio::net::unix::pipe;

use crate::layout::{ANSWERS, CALLS};

/// No writer makes a longer line.
const MAX_LINE: usize = 8192;

pub(super) struct Calls {
    fifo: pipe::Receiver,
    answers: File,
    /// The start of a line whose end is yet to come.
    rest: Vec<u8>,
}

pub(super) struct Call {
    pub kind: String,
    pub job: JobId,
    pub text: String,
}

impl Call {
    pub(super) fn awaits_an_answer(&self) -> bool {
        self.kind == "step-and-wait"
    }
}

impl Calls {
    pub(super) fn open() -> io::Result<Self> {
        for path in [CALLS, ANSWERS] {
            rustix::fs::mknodat(CWD, path, FileType::Fifo, Mode::empty(), 0)?;
            // Whatever the umask, since on a virtual machine scripts run as other users too.
            rustix::fs::chmod(path, Mode::from_raw_mode(0o666))?;
        }
        let answers = rustix::fs::open(
            ANSWERS,
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let fifo = pipe::OpenOptions::new().read_write(true).open_receiver(CALLS)?;
        Ok(Self { fifo, answers: answers.into(), rest: Vec::new() })
    }

    /// Returns when there may be something to take.
    pub(super) async fn arrival(&self) -> io::Result<()> {
        self.fifo.readable().await?;
        // Only a read that would block makes tokio wait next time, and `take` reads behind its back.
        let _ = self.fifo.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        Ok(())
    }

    /// All that has been written so far, whether or not tokio has heard of it.
    pub(super) fn take(&mut self) -> Vec<Call> {
        // The FIFO holds no more than this.
        self.rest.reserve(64 << 10);
        let _ = rustix::io::read(&self.fifo, rustix::buffer::spare_capacity(&mut self.rest));
        let whole = self.rest.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let parse = |line: &str| {
            let mut fields = line.splitn(3, '\t');
            Some(Call {
                kind: fields.next()?.into(),
                job: JobId::new(fields.next()?),
                text: fields.next()?.into(),
            })
        };
        let calls =
            String::from_utf8_lossy(&self.rest[..whole]).split('\n').filter_map(parse).collect();
        self.rest.drain(..whole.max(self.rest.len().saturating_sub(MAX_LINE)));
        calls
    }

    /// Lets a shell that waits go on.
    pub(super) fn answer(&mut self) {
        // If it is full, there are answers enough.
        let _ = self.answers.write(b".");
    }
}
