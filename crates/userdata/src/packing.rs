//! gzip and Base64.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::Error;

/// Unpacks gzip, up to a limit on all that comes out of it.
#[derive(Debug)]
pub struct Gunzip {
    limit: usize,
    left: usize,
}

/// Its limit is that of all user data.
impl Default for Gunzip {
    fn default() -> Self {
        Self::up_to(crate::MAX_SIZE)
    }
}

impl Gunzip {
    pub fn up_to(limit: usize) -> Self {
        Self { limit, left: limit }
    }

    pub fn unpack(&mut self, data: &[u8]) -> Result<Vec<u8>, Error> {
        let mut plain = Vec::new();
        let mut decoder = flate2::read::MultiGzDecoder::new(data).take(self.left as u64 + 1);
        decoder.read_to_end(&mut plain).map_err(Error::Gzip)?;
        self.left = self.left.checked_sub(plain.len()).ok_or(Error::TooLarge(self.limit))?;
        Ok(plain)
    }
}

/// Blanks and line ends are passed over.
pub fn decode_base64(data: &[u8]) -> Option<Vec<u8>> {
    let compact: Vec<u8> =
        data.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(compact).ok()
}
