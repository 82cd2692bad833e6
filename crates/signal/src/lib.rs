//! A wait-condition signal, the handle that takes it, and delivery with retries.

mod signal;

pub use signal::{BodyError, MAX_BODY, Signal, Status};
