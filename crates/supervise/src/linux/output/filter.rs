//! Takes the records and the secrets out of what is read from a pipe.

use std::os::fd::BorrowedFd;

use ros_signal::{Mask, MaskedStream};

use crate::linux::watch::{Hub, Piece, Splitter};

const BUFFER: usize = 64 * 1024;

pub(super) struct Filter {
    splitter: Splitter,
    stream: MaskedStream,
    buffer: Vec<u8>,
}

impl Filter {
    pub(super) fn new(hub: &Hub, mask: &Mask) -> Self {
        let stream = MaskedStream::new(mask.clone());
        Self { splitter: hub.splitter(), stream, buffer: vec![0; BUFFER] }
    }

    /// Reads once. `see` gets each piece as it came, and `emit` what may be shown. Returns how many
    /// bytes were read, which is 0 at the end.
    pub(super) fn read(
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

    /// What was held back, now that nothing follows at once.
    pub(super) fn finish(&mut self) -> Vec<u8> {
        self.stream.finish()
    }
}
