//! The key with which clients sign.

use std::str::FromStr;

#[derive(derive_more::Debug, Clone)]
#[debug("{id}:***")]
pub(crate) struct AccessKey {
    pub id: String,
    pub secret: String,
}

impl FromStr for AccessKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let halves =
            text.trim().split_once(':').filter(|(id, secret)| !id.is_empty() && !secret.is_empty());
        halves
            .map(|(id, secret)| Self { id: id.into(), secret: secret.into() })
            .ok_or("expected ID:SECRET")
    }
}
