//! The URLs that we take.

use reqwest::Url;

/// An http:// or https:// URL whose host is ASCII. The tables for other names would add 120 kB.
pub fn parse_url(text: &str) -> Option<Url> {
    let (scheme, rest) = text.trim_start().split_once(':')?;
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    let after_scheme = rest.trim_start_matches(['/', '\\', '\t', '\r', '\n']);
    let host = after_scheme.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()?;
    (is_web && host.is_ascii() && !host.contains('%')).then(|| Url::parse(text))?.ok()
}

pub(super) fn host_and_port(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}
