//! The thread that empties one pipe.

use std::io::PipeReader;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::{Arc, Mutex, PoisonError};

use ros_signal::{Mask, MaskedStream};
use rustix::event::{PollFd, PollFlags, poll};

use super::sink::{Sink, write_all};
use crate::Capture;
use crate::linux::watch::{Hub, Piece, Splitter};

const BUFFER: usize = 64 * 1024;

/// Takes the records and the secrets out of what is read from a pipe.
struct Filter {
    splitter: Splitter,
    stream: MaskedStream,
    buffer: Vec<u8>,
}

impl Filter {
    fn new(hub: &Hub, mask: &Mask) -> Self {
        let stream = MaskedStream::new(mask.clone());
        Self { splitter: hub.splitter(), stream, buffer: vec![0; BUFFER] }
    }

    /// Reads once. `see` gets each piece as it came, and `emit` what may be shown. Returns how many
    /// bytes were read, which is 0 at the end.
    fn read(
        &mut self,
        pipe: BorrowedFd<'_>,
        see: &mut dyn FnMut(&Piece<'_>),
        emit: &mut dyn FnMut(&[u8]),
    ) -> usize {
        let read = rustix::io::retry_on_intr(|| rustix::io::read(pipe, &mut self.buffer[..]));
        let length = read.unwrap_or(0);
        self.splitter.push(&self.buffer[..length], length == BUFFER, |piece| {
            see(&piece);
            if let Piece::Output(bytes @ [_, ..]) = piece {
                self.stream.push(bytes, &mut *emit);
            }
        });
        length
    }
}

pub(super) struct Pump {
    pub(super) pipe: PipeReader,
    /// It becomes readable when the pump is to stop.
    pub(super) stopped: PipeReader,
    pub(super) sink: Box<dyn Sink>,
    pub(super) mask: Mask,
    pub(super) capture: Arc<Mutex<Capture>>,
    pub(super) hub: Hub,
    /// The pipe is that of stderr, which carries the records.
    pub(super) feeds_the_hub: bool,
}

impl Pump {
    pub(super) fn run(self) {
        let Self { pipe, stopped, mut sink, mask, capture, hub, feeds_the_hub } = self;
        let mut emit = |bytes: &[u8]| {
            capture.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
            sink.write(bytes);
        };
        let mut filter = Filter::new(&hub, &mask);
        // Once told to stop, we owe only what is in the pipe then: a daemon may write for ever.
        let mut owed = None;
        while owed != Some(0) {
            let mut ready =
                [PollFd::new(&stopped, PollFlags::IN), PollFd::new(&pipe, PollFlags::IN)];
            if owed.is_none() {
                if poll(&mut ready, None).is_err() {
                    continue;
                }
                if !ready[0].revents().is_empty() {
                    owed = Some(rustix::io::ioctl_fionread(&pipe).unwrap_or(0));
                    continue;
                }
            }
            let mut now = None;
            let mut see = |piece: &Piece<'_>| {
                if feeds_the_hub {
                    hub.take(piece, || *now.get_or_insert_with(ros_clock::now));
                }
            };
            match filter.read(pipe.as_fd(), &mut see, &mut emit) {
                0 => break,
                length => owed = owed.map(|owed: u64| owed.saturating_sub(length as u64)),
            }
        }
        if feeds_the_hub {
            hub.close();
        }
        emit(&std::mem::replace(&mut filter.stream, MaskedStream::new(mask)).finish());
        if has_writers(&pipe) {
            leave_a_reader(pipe.as_fd(), sink.afterwards(), filter);
        }
    }
}

fn has_writers(pipe: &PipeReader) -> bool {
    let mut state = [PollFd::new(pipe, PollFlags::IN)];
    let _ = poll(&mut state, Some(&Default::default()));
    !state[0].revents().contains(PollFlags::HUP)
}

/// Leaves a process that reads `pipe` until its last writer has gone. With no reader, a daemon's
/// next write would kill it. It is a bare fork, because the host may have no `cat` and no /proc.
#[expect(unsafe_code)]
fn leave_a_reader(pipe: BorrowedFd<'_>, onward: Option<BorrowedFd<'_>>, mut filter: Filter) {
    // SAFETY: the child of a process with threads must take no lock that another thread may have
    // held. It makes bare system calls, and allocates, which the C library's fork keeps safe. It
    // leaves through `_exit`, so no owner of a descriptor that it closes ever runs again.
    unsafe {
        if libc::fork() != 0 {
            return;
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        crate::linux::stop::allow_only_stops();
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
        let mut emit = |bytes: &[u8]| {
            if onward.is_some() {
                write_all(rustix::stdio::stdout(), bytes);
            }
        };
        while filter.read(rustix::stdio::stdin(), &mut |_| (), &mut emit) > 0 {}
        emit(&filter.stream.finish());
        libc::_exit(0);
    }
}
