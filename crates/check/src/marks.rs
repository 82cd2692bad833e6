//! Marks that stand in evaluated text for what exists only in a real stack. Each carries the index
//! of its resource, and is plain letters and digits, which no quoting changes.

/// Stands for a value that only a running script knows.
pub(crate) const UNKNOWN: char = '\u{e000}';
/// Likewise, for a value that cannot hold a quote, a backslash or a line break.
pub(crate) const JSON_SAFE: char = '\u{e001}';

/// How a CurlCli starts.
pub(crate) const CURL: &str = "curl -i -X POST -H 'Content-Type";

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// The signature in a handle's URL.
    Handle,
    /// A wait condition's Data.
    Data,
}

impl Mark {
    fn prefix(self) -> &'static str {
        match self {
            Self::Handle => "f0c4ec4a9d1e5a7b3c6d8e0f1a2b3c4d5e6f",
            Self::Data => "f0c4ec4da7a",
        }
    }

    pub(crate) fn of(self, index: usize) -> String {
        format!("{}{index:04}", self.prefix())
    }

    /// The offset and the index of each mark of this kind in `text`.
    pub(crate) fn find(self, text: &str) -> impl Iterator<Item = (usize, usize)> {
        text.match_indices(self.prefix()).filter_map(|(at, prefix)| {
            Some((at, text[at + prefix.len()..].get(..4)?.parse().ok()?))
        })
    }
}

pub(crate) fn handles(text: &str) -> impl Iterator<Item = usize> {
    Mark::Handle.find(text).map(|(_, handle)| handle)
}

pub(crate) fn is_known(text: &str) -> bool {
    !text.contains([UNKNOWN, JSON_SAFE])
}

/// With `…` for each value that is not known.
pub(crate) fn shown(text: &str) -> String {
    text.replace([UNKNOWN, JSON_SAFE], "…")
}
