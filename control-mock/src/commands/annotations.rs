//! Workflow commands of GitHub Actions.

use std::fmt::Display;

use ros_model::text::printable;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    /// Text, and annotations for GitHub Actions on stdout
    Github,
}

/// One line, escaped so that a template's text cannot issue a command of its own.
pub(super) fn annotation(
    level: &str,
    properties: &[(&str, &dyn Display)],
    message: &str,
) -> String {
    let escape = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |(name, value): &(&str, &dyn Display)| {
        let value = value.to_string();
        let value =
            if *name == "file" { value.replace(std::path::MAIN_SEPARATOR, "/") } else { value };
        format!("{name}={}", escape(&value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties = Vec::from_iter(properties.iter().map(property)).join(",");
    format!("::{level} {properties}::{}\n", escape(message))
}
