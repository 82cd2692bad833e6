//! What user data is, by how it starts.

use crate::mime::opens_with_header;

const FOR_CLOUD_INIT_ALONE: [&str; 6] = [
    "#include",
    "#cloud-config-archive",
    "#cloud-config-jsonp",
    "#part-handler",
    "#upstart-job",
    "## template:",
];
/// The same, as the starts of MIME subtypes.
const SUBTYPES_FOR_CLOUD_INIT_ALONE: [&str; 5] =
    ["x-include", "jinja", "part-handler", "cloud-config-", "upstart"];
const WINDOWS: [&str; 5] = ["[powershell]", "[bat]", "<powershell>", "<script>", "#ps1"];
const BOOTHOOK: &str = "#cloud-boothook";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Empty,
    Gzip,
    Multipart,
    /// Blanks may stand before its `#!`. cloud-init then takes it for a script, and cannot start it.
    Script,
    Boothook,
    CloudConfig,
    Windows,
    /// cloud-init knows it, and we do not read it: `#include`, Jinja and the like.
    Unsupported,
    /// cloud-init skips it.
    Unknown,
}

impl Form {
    pub fn of(data: &[u8]) -> Self {
        Self::of_part(data, "")
    }

    /// The form of a MIME part that declares `subtype`.
    pub fn of_part(data: &[u8], subtype: &str) -> Self {
        let starts = |mark: &str| starts_with(data, mark);
        let is_declared = |start: &str| subtype.starts_with(start);
        if data.starts_with(&[0x1f, 0x8b]) {
            Self::Gzip
        } else if data.trim_ascii().is_empty() {
            Self::Empty
        } else if FOR_CLOUD_INIT_ALONE.into_iter().any(starts)
            || SUBTYPES_FOR_CLOUD_INIT_ALONE.into_iter().any(is_declared)
        {
            Self::Unsupported
        } else if WINDOWS.into_iter().any(starts) {
            Self::Windows
        } else if starts("#cloud-config") || is_declared("cloud-config") {
            Self::CloudConfig
        } else if starts(BOOTHOOK) || is_declared("cloud-boothook") {
            Self::Boothook
        } else if opens_with_header(data, "mime-version") {
            Self::Multipart
        } else if starts("#!") || is_declared("x-shellscript") {
            Self::Script
        } else {
            Self::Unknown
        }
    }
}

/// Whether a [`Form::Unsupported`] is a #cloud-config-archive.
pub fn is_an_archive(data: &[u8], subtype: &str) -> bool {
    starts_with(data, "#cloud-config-archive") || subtype == "cloud-config-archive"
}

/// What follows the first line, if that makes it a Jinja template.
pub fn jinja_template(data: &[u8]) -> Option<&[u8]> {
    starts_with(data, "## template: jinja").then(|| after_first_line(data))
}

fn after_first_line(data: &[u8]) -> &[u8] {
    data.trim_ascii_start().splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default()
}

/// What a [`Form::Boothook`] runs. cloud-init takes off its mark, and the white space after that.
pub fn boothook_script(data: &[u8]) -> &[u8] {
    if starts_with(data, BOOTHOOK) { after_first_line(data) } else { data }.trim_ascii_start()
}

fn starts_with(data: &[u8], mark: &str) -> bool {
    let start = data.trim_ascii_start().get(..mark.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_mark_decides() {
        for (text, form) in [
            (" \n", Form::Empty),
            ("\n#!/bin/sh\nMIME-Version: 1.0", Form::Script),
            ("#Cloud-Config\n", Form::CloudConfig),
            ("#cloud-config-archive\n", Form::Unsupported),
            ("<PowerShell>\n", Form::Windows),
            ("Content-Type: multipart/mixed\nMIME-Version: 1.0\n", Form::Multipart),
            ("Content-Type: multipart/mixed\n", Form::Unknown),
            ("\u{feff}#!/bin/sh", Form::Unknown),
        ] {
            assert_eq!(Form::of(text.as_bytes()), form, "{text}");
        }
    }
}
