//! The signals that ask us to stop.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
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
        let shared = all.clone();
        super::system::on_interrupt(move |number| {
            shared.first.get_or_init(|| number);
            shared.token.cancel();
        })?;
        Ok(all)
    }

    /// As a shell gives it, if one has come.
    pub(super) fn exit_code(&self) -> Option<u8> {
        self.first.get().map(|number| 128 + number)
    }
}
