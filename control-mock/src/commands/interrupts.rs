//! The signals that ask us to stop.

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) struct Interrupts {
    streams: Vec<(u8, Signal)>,
    /// The number of the last one.
    pub caught: Option<u8>,
}

impl Interrupts {
    pub(super) fn new() -> Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let streams = kinds.into_iter().map(|kind| Ok((kind.as_raw_value() as u8, signal(kind)?)));
        Ok(Self { streams: streams.collect::<Result<_>>()?, caught: None })
    }

    pub(super) async fn next(&mut self) {
        let first = std::future::poll_fn(|context| {
            let ready = self.streams.iter_mut().find_map(|(number, stream)| {
                stream.poll_recv(context).is_ready().then_some(*number)
            });
            ready.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        });
        self.caught = Some(first.await);
    }
}
