//! A wait-condition signal, the handle that takes it, and delivery with retries.
//!
//! Without the `delivery` feature this is only the signal, the parsers and the masking of secrets, with no I/O.

pub mod curl_options;
pub mod curl_words;
#[cfg(feature = "delivery")]
mod delivery;
mod mask;
mod signal;
#[cfg(feature = "delivery")]
mod system;
pub mod text;

#[cfg(feature = "delivery")]
pub use delivery::*;
pub use mask::{Mask, MaskedStream, suspects};
pub use signal::{BodyError, CUT, MAX_BODY, Signal, Status};
