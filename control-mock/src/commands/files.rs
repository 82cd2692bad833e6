//! Finds the templates among the files and folders named.

use std::path::{Path, PathBuf};

use anyhow::Result;
use glob::{MatchOptions, Pattern, PatternError};
use walkdir::{DirEntry, WalkDir};

use crate::commands::inputs::read;
use ros_model::text::printable;

const EXTENSIONS: [&str; 4] = ["yml", "yaml", "json", "template"];
const VERSION_KEY: &str = "ROSTemplateFormatVersion";

/// Each template with its bytes, in the order given and by name within a folder.
pub(super) fn templates(
    paths: &[PathBuf],
    excluded: &[Pattern],
) -> impl Iterator<Item = Result<(PathBuf, Vec<u8>)>> {
    walk(paths, excluded).filter_map(|entry| template(entry).transpose())
}

/// Every file and folder, hidden ones aside.
pub(super) fn walk(
    paths: &[PathBuf],
    excluded: &[Pattern],
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let walk = move |path| {
        let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(path).sort_by_file_name().into_iter();
        entries.filter_entry(move |entry| {
            (entry.depth() == 0 || !is_hidden(entry)) && !is_excluded(entry.path(), excluded)
        })
    };
    paths.iter().flat_map(walk)
}

/// Whether a pattern matches some run of a path's parts. A file that is named may lie in a folder
/// that is left out.
fn is_excluded(path: &Path, patterns: &[Pattern]) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::default() };
    let parts = Vec::from_iter(path.components());
    let mut runs =
        (1..=parts.len()).flat_map(|length| parts.windows(length)).map(PathBuf::from_iter);
    !patterns.is_empty()
        && runs.any(|run| patterns.iter().any(|it| it.matches_path_with(&run, options)))
}

/// A value of `--exclude`, without the `./` and the last `/` that a shell's completion adds.
pub(super) fn pattern(text: &str) -> Result<Pattern, PatternError> {
    Pattern::new(text.trim_start_matches("./").trim_end_matches('/'))
}

fn template(entry: walkdir::Result<DirEntry>) -> Result<Option<(PathBuf, Vec<u8>)>> {
    let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
        (Some(path), Some(cause)) => anyhow::anyhow!("cannot read {}: {cause}", path.display()),
        _ => anyhow::anyhow!("{error}"),
    })?;
    let (path, is_named) = (entry.path(), entry.depth() == 0);
    let extension = path.extension().unwrap_or_default();
    let is_likely = EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    if path.is_dir() || !(is_named || (is_likely && path.is_file())) {
        return Ok(None);
    }
    let bytes = read(path)?;
    if is_template(&bytes) {
        return Ok(Some((entry.into_path(), bytes)));
    }
    if is_named {
        skip(path, "it is not a ROS template");
    }
    Ok(None)
}

/// Judged without parsing, so that a broken template is reported and other broken files are not.
/// NULs are ignored, so that one saved as UTF-16 is reported too.
fn is_template(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let is_key = |(at, _)| {
        let before = text[..at].trim_end_matches(['"', '\'', ' ', '\t']);
        !before.ends_with(|c: char| c.is_ascii() && !"\n\r{,".contains(c))
    };
    let has_resources = text.lines().any(|line| line.trim_end() == "Resources:");
    text.match_indices(VERSION_KEY).any(is_key) || (has_resources && text.contains("ALIYUN::"))
}

pub(super) fn skip(path: &Path, why: &str) {
    anstream::eprintln!("{}", printable(&format!("skipped {}: {why}", path.display())));
}
