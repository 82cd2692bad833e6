//! Wait conditions and their handles. Nothing here reads a clock or does I/O.

mod condition;
mod handle;
#[cfg(test)]
mod model_test;
mod signals;

pub(crate) use condition::{Condition, Verdict};
pub(crate) use handle::HandleUrl;
pub use handle::{Claim, SIGNAL_PATH, Signer};
pub(crate) use signals::{Full, Keep, Received, Signals};
