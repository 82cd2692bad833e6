//! The key with which clients sign.

use std::fmt;
use std::str::FromStr;

#[derive(Clone)]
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

impl fmt::Debug for AccessKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:***", self.id)
    }
}
