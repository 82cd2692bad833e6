//! Made-up identifiers in Alibaba Cloud's shapes.

use sha2::{Digest, Sha256};
use uuid::{Builder, Uuid};

/// An id such as `i-3f09…`, always the same for the same `parts`.
pub(crate) fn derived(prefix: &str, parts: &[&str]) -> String {
    format!("{prefix}-{}", hex::encode(&digest(parts)[..10]))
}

/// A UUID that is always the same for the same `parts`.
pub fn derived_uuid(parts: &[&str]) -> String {
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&digest(parts)[..16]);
    Builder::from_random_bytes(bytes).into_uuid().to_string()
}

/// An unguessable UUID, fit for a key or a token.
pub fn random() -> String {
    Uuid::new_v4().to_string()
}

fn digest(parts: &[&str]) -> [u8; 32] {
    Sha256::digest(parts.join("\0")).into()
}
