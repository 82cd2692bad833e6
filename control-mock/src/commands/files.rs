//! Finds the templates among the files and folders named.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use glob::{MatchOptions, Pattern, PatternError};
use ros_dialects::files::{is_a_part, is_a_zip, is_for_our_clouds};
use ros_model::text::printable;
use walkdir::{DirEntry, WalkDir};

use super::disk::{name_of, read};
use super::project::{self, Project};
use super::system;
use super::template_file::TemplateFile;

const EXTENSIONS: [&str; 4] = ["yml", "yaml", "json", "template"];
/// How the key of the version starts. The rest may be misspelt.
const VERSION_KEY: &str = "ROSTemplate";
const TYPE_PREFIXES: [&str; 3] = ["ALIYUN::", "MODULE::", "DATASOURCE::"];

pub(super) enum Found {
    Template(TemplateFile),
    Project(Arc<Project>),
}

impl Found {
    /// For a project, each template that it has a file for.
    pub(super) fn templates(self) -> Vec<Result<TemplateFile>> {
        match self {
            Self::Template(file) => vec![Ok(file)],
            Self::Project(project) => project
                .template_files()
                .map(|(it, _)| TemplateFile::of_project(&project, it))
                .collect(),
        }
    }
}

/// Each template and project, in the order given and by name within a folder.
pub(super) fn find(paths: &[PathBuf], excluded: &[Pattern]) -> impl Iterator<Item = Result<Found>> {
    // The files of the projects and configurations so far. One of those is no template of its own, nor is a module of one.
    let mut taken = HashSet::new();
    walk(paths, excluded).filter_map(move |entry| {
        let path = entry.as_ref().ok().map(|it| it.path().to_owned());
        if let Some((path, config)) =
            path.and_then(|it| Some((it.clone(), project::config_at(&it)?)))
        {
            let project = taken.insert(real(&config)).then(|| Project::at(&path))??;
            taken.extend(project.iter().flat_map(Project::template_files).map(|(_, it)| real(&it)));
            return Some(project.map(|it| Found::Project(it.into())));
        }
        let found = template(entry, &taken).transpose()?;
        let parts = found
            .iter()
            .flat_map(|it| it.files(&it.bytes))
            .filter(|(path, _)| is_a_part(&name_of(path)));
        taken.extend(parts.map(|(path, _)| real(&path)));
        Some(found.map(Found::Template))
    })
}

pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Every file and folder, hidden ones aside.
pub(super) fn walk(
    paths: &[PathBuf],
    excluded: &[Pattern],
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let walk = move |path: PathBuf| {
        let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(path).sort_by_file_name().into_iter();
        entries.filter_entry(move |entry| {
            let leads_out =
                || entry.path_is_symlink() && project::leads_out(entry.path(), entry.path());
            let is_wanted =
                (entry.depth() == 0 || !is_hidden(entry)) && !is_excluded(entry.path(), excluded);
            if is_wanted && entry.depth() > 0 && leads_out() {
                skip(entry.path(), "it is a link out of its project");
                return false;
            }
            is_wanted
        })
    };
    paths.iter().flat_map(|path| system::expand(path)).flat_map(walk)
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

fn template(
    entry: walkdir::Result<DirEntry>,
    taken: &HashSet<PathBuf>,
) -> Result<Option<TemplateFile>> {
    let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
        (Some(path), Some(cause)) => anyhow::anyhow!("cannot read {}: {cause}", path.display()),
        _ => anyhow::anyhow!("{error}"),
    })?;
    let (path, is_named) = (entry.path(), entry.depth() == 0);
    let (name, extension) = (name_of(path), path.extension().unwrap_or_default());
    let is_a_configuration = match path.is_dir() {
        true => holds_a_new_configuration(path, taken),
        false => is_named && (is_a_zip(&name) || is_a_part(&name) && !taken.contains(&real(path))),
    };
    if is_a_configuration {
        return TemplateFile::read(path).map(Some);
    }
    let is_likely = EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    let is_of_a_project = || !is_named && !taken.is_empty() && taken.contains(&real(path));
    if path.is_dir()
        || is_a_part(&name)
        || is_of_a_project()
        || !(is_named || (is_likely && path.is_file()))
    {
        return Ok(None);
    }
    let bytes = read(path)?;
    if is_template(&bytes) {
        return Ok(Some(TemplateFile::new(path, bytes)));
    }
    if is_named {
        skip(path, "it is not a ROS template");
    }
    Ok(None)
}

/// One for another cloud is left alone, as any other file is.
fn holds_a_new_configuration(folder: &Path, taken: &HashSet<PathBuf>) -> bool {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let parts = Vec::from_iter(files.filter(|it| is_a_part(&name_of(it)) && it.is_file()));
    let is_ours = |part: &PathBuf| read(part).is_ok_and(|it| is_for_our_clouds(&glance_at(&it)));
    // A root that only calls modules names no cloud itself.
    let calls_ours = || {
        TemplateFile::read(folder)
            .is_ok_and(|it| is_for_our_clouds(&String::from_utf8_lossy(&it.bytes)))
    };
    parts.iter().any(|it| !taken.contains(&real(it))) && (parts.iter().any(is_ours) || calls_ours())
}

/// Without NULs, so that a file saved as UTF-16 is recognised, and then reported.
fn glance_at(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "")
}

/// Judged without parsing, so that a broken template is reported and other broken files are not.
fn is_template(bytes: &[u8]) -> bool {
    let text = glance_at(bytes);
    let is_key = |(at, _)| {
        let before = text[..at].trim_end_matches(['"', '\'', ' ', '\t']);
        let after = text[at..].trim_start_matches(char::is_alphabetic);
        !before.ends_with(|c: char| c.is_ascii() && !"\n\r{,".contains(c))
            && (text[at..].starts_with("ROSTemplateFormat")
                || after.trim_start_matches(['"', '\'']).starts_with(':')
                    && text.contains("2015-09-01"))
    };
    let has_resources = text.lines().any(|line| {
        line.starts_with("Resources:") || line.trim().replace(' ', "") == r#""Resources":{"#
    });
    text.match_indices(VERSION_KEY).any(is_key)
        || has_resources && TYPE_PREFIXES.iter().any(|it| text.contains(it))
        || ros_dialects::is_a_blueprint(&text)
}

pub(super) fn skip(path: &Path, why: &str) {
    anstream::eprintln!("{}", printable(&format!("skipped {}: {why}", path.display())));
}
