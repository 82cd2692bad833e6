//! Errors, and the hints that go in them.

pub(crate) use ros_model::{Error, ErrorKind};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = (name.len() / 4).min(3);
    candidates
        .into_iter()
        .filter(|other| other.len() <= 64 && other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, other)| other)
}

/// The end of a message about an unknown name.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(name, candidates).map(|other| format!("; did you mean {other}?")).unwrap_or_default()
}
