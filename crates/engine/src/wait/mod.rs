//! Wait conditions and their handles. Nothing here reads a clock or does I/O.

mod arrival;
mod condition;
mod handle;
#[cfg(test)]
mod model_test;
mod signals;

pub use arrival::Arrival;
pub(crate) use condition::{Condition, Verdict};
pub(crate) use handle::HandleUrl;
pub use handle::{Claim, SENDER_PATH, SIGNAL_PATH, Signer};
pub(crate) use signals::{Keep, MAX_BYTES, MAX_SIGNALS, Received, Signals};
