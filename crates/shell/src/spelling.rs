//! Whether a name is another one, misspelt.

/// Names that differ in digits or dots are versions and backups of each other.
pub fn is_near(a: &str, b: &str) -> bool {
    let rest = |text: &str| text.replace(|it: char| it.is_alphabetic() || "-_".contains(it), "");
    let most = if a.len().min(b.len()) >= 10 { 2 } else { 1 };
    let distance = strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase());
    a != b && a.len().max(b.len()) >= 3 && rest(a) == rest(b) && distance <= most
}

/// Two letters swapped, or one left out of the middle of a long name. No two real names differ so.
pub fn is_slip(typed: &str, meant: &str) -> bool {
    let is_swap = meant.len() >= 4
        && strsim::osa_distance(typed, meant) == 1
        && strsim::levenshtein(typed, meant) == 2;
    let is_short = meant.len() >= 6
        && typed.len() + 1 == meant.len()
        && strsim::levenshtein(typed, meant) == 1;
    is_near(typed, meant) && (is_swap || is_short && !meant.contains(typed))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_backups_are_not_near() {
        assert!(is_near("shpo.conf", "shop.conf") && is_near("ap", "app") && is_near("App", "app"));
        assert!(
            !is_near("kafka-2.1", "kafka-2.2") && !is_near("app", "app.d") && !is_near("a", "b")
        );
    }
}
