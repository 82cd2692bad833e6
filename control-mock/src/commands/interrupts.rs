//! The signals that ask us to stop.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub(super) struct Interrupts {
    /// It is cancelled at the first.
    pub token: CancellationToken,
    first: Arc<OnceLock<u8>>,
}

impl Interrupts {
    pub(super) fn catch() -> Result<Self> {
        let all = Self::default();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut stream, all) = (signal(kind)?, all.clone());
            tokio::spawn(async move {
                stream.recv().await;
                all.first.get_or_init(|| kind.as_raw_value() as u8);
                all.token.cancel();
            });
        }
        Ok(all)
    }

    /// As a shell gives it, if one has come.
    pub(super) fn exit_code(&self) -> Option<u8> {
        self.first.get().map(|number| 128 + number)
    }
}
