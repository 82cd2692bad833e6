//! The thread that empties one pipe.

use std::io::PipeReader;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};

use ros_signal::Mask;
use rustix::event::{PollFd, PollFlags, poll};

use super::afterwards::leave_a_reader;
use super::filter::Filter;
use super::sink::Sink;
use crate::Capture;
use crate::linux::watch::{Hub, Piece};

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
        emit(&filter.finish());
        if has_writers(&pipe) {
            leave_a_reader(pipe.as_fd(), sink, filter);
        }
    }
}

fn has_writers(pipe: &PipeReader) -> bool {
    let mut state = [PollFd::new(pipe, PollFlags::IN)];
    let _ = poll(&mut state, Some(&Default::default()));
    !state[0].revents().contains(PollFlags::HUP)
}
