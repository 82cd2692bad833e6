//! The keys that jq reads from a wait condition's Data.

use super::Traced;
use super::behaviour::DataRead;
use super::walk::Shell;
use crate::marks::{self, Mark};

impl Shell {
    /// Notes a key that `jq` reads straight from a wait condition's Data.
    pub(super) fn read_data(&mut self, arguments: &[Traced], input: &Traced) {
        let filter = arguments.iter().find(|argument| !argument.text.starts_with('-'));
        if let (Some((_, condition)), Some(filter)) = (Mark::Data.find(&input.text).next(), filter)
            && input.text.trim_start().starts_with("{\"")
            && input.text.matches('{').count() == 1
            && let Some(key) = first_key(&filter.text).filter(|key| marks::is_known(key))
        {
            self.behaviour.data_reads.push(DataRead {
                at: filter.origin(0),
                condition,
                key: key.into(),
            });
        }
    }
}

/// The key that a jq filter starts by reading, if the filter gives nothing without it.
pub(crate) fn first_key(filter: &str) -> Option<&str> {
    let rest = filter
        .trim()
        .strip_prefix('.')
        .filter(|_| !filter.contains("//") && !filter.contains(','))?;
    let key = match rest.trim_start_matches('[').strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?,
    };
    Some(key).filter(|key| !key.is_empty())
}
