//! Everything between a signal and the handle that takes it.

pub mod curl;
mod destination;
mod handle;
mod handle_text;
pub mod http;
mod mask;
mod proxy;
mod retry;
mod system;
pub mod text;
mod tls;
mod url;
mod wire;

pub use destination::{Destination, DestinationArgs, host_name, random_hex};
pub use handle::Handle;
pub use mask::{Mask, MaskedStream};
pub use retry::{Undelivered, retry};
#[cfg(windows)]
pub use system::{Encoding, Lines};
pub use wire::Body;
use wire::Protocol;

/// Input that cannot be used. Nothing was sent. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    #[error("bad handle: {0}")]
    Handle(String),
    #[error("{0}")]
    Curl(String),
    #[error("bad header {0:?}: write it as 'Name: value'")]
    Header(String),
    #[error("bad proxy: {0}")]
    Proxy(String),
    #[error("bad --cacert: {0}")]
    Certificates(String),
    #[error("cannot read {path}: {cause}")]
    File { path: String, cause: std::io::Error },
    #[error(transparent)]
    Body(#[from] crate::BodyError),
    #[error("{0}")]
    Signal(String),
}

/// Reads a file, or standard input for `-`, and refuses one of more than `limit` bytes.
pub fn read_input(path: &std::path::Path, limit: usize) -> Result<Vec<u8>, InputError> {
    use std::io::{self, Read};

    let read = || {
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(std::fs::File::open(path)?),
        };
        let mut bytes = Vec::new();
        if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
            return Err(io::Error::other(format!("it is over the limit of {limit} bytes")));
        }
        Ok(system::to_utf8(bytes))
    };
    read().map_err(|cause| InputError::File { path: path.display().to_string(), cause })
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
