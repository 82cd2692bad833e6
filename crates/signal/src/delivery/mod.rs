//! Everything between a signal and the handle that takes it.

mod answer;
pub mod curl;
mod destination;
mod handle;
mod handle_text;
pub mod http;
mod proxy;
mod retry;
mod tls;
mod url;
mod wire;

pub use crate::system::decode_output;
#[cfg(windows)]
pub use crate::system::encode_output;
use crate::{Mask, system, text};
pub use answer::Answer;
pub use destination::{Destination, DestinationArgs, Try, host_name, random_hex};
pub use handle::{Handle, fingerprint};
pub use retry::{Undelivered, retry};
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
        system::to_utf8(bytes)
    };
    read().map_err(|cause| InputError::File { path: path.display().to_string(), cause })
}

/// The data in a file, for a stack to use: all of its text but for a byte order mark and the line
/// ends at its end, which a shell's `$(...)` drops too.
pub fn read_data(path: &std::path::Path) -> Result<String, InputError> {
    let bytes = read_input(path, crate::MAX_BODY)?;
    let text = exact_text(text::without_bom(&bytes), &path.display().to_string())?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

/// `bytes` as the text that they are. `source` says where they came from.
pub fn exact_text<'a>(bytes: &'a [u8], source: &str) -> Result<&'a str, InputError> {
    str::from_utf8(bytes).map_err(|error| {
        InputError::Signal(format!(
            "{source} is not UTF-8 at byte {}, and a signal can hold nothing else; save it as \
             UTF-8, or encode it in Base64",
            error.valid_up_to() + 1
        ))
    })
}
