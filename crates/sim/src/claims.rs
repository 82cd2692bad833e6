//! The handles' URLs that have been checked lately.
//!
//! All the hosts of a group use one URL, and to read and check it is a quarter of a signal's work.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ros_engine::{Claim, Signer};

const MAX_KEPT: usize = 1000;
/// A longer query has been padded, and is not kept.
const MAX_QUERY: usize = 1024;

/// By their queries.
#[derive(Default)]
pub(crate) struct Claims(Mutex<HashMap<String, Arc<Claim>>>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadClaim {
    #[error("The URL is not a whole handle URL ({0}). An unquoted & would cut it short.")]
    Broken(#[from] serde_urlencoded::de::Error),
    #[error("The URL's signature does not match.")]
    Forged,
}

impl Claims {
    /// Whether it has expired is left to the caller.
    pub(crate) fn check(&self, query: &str, signer: &Signer) -> Result<Arc<Claim>, BadClaim> {
        let mut kept = self.0.lock();
        if let Some(claim) = kept.get(query) {
            return Ok(claim.clone());
        }
        let claim = Some(Arc::new(serde_urlencoded::from_str(query)?));
        let claim = claim.filter(|it| signer.issued(it)).ok_or(BadClaim::Forged)?;
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        if query.len() <= MAX_QUERY {
            kept.insert(query.to_owned(), claim.clone());
        }
        Ok(claim)
    }
}
