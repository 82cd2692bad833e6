//! The file of `--report`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::disk;

pub(super) struct Page(PathBuf);

impl Page {
    /// Checks that the page can be written. It changes nothing, since the command may yet be refused.
    pub(super) fn claim(path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html")) {
            disk::check_overwrite("--report", path, "a page", |it| it.starts_with("<!DOCTYPE"))?;
        }
        let page = Self(path.to_owned());
        // A pipe is opened only once, or its reader would take the first close for the end.
        if path.is_file() || path.is_dir() {
            File::options().append(true).open(path).with_context(|| page.unwritable())?;
        } else if !path.exists() {
            File::create(path).with_context(|| page.unwritable())?;
            page.clear();
        }
        Ok(Some(page))
    }

    /// Removes an earlier run's report, so that nobody takes it for this one's, however this one ends.
    pub(super) fn clear(&self) {
        let is_removed = self.0.symlink_metadata().is_ok_and(|it| it.is_file())
            && fs::remove_file(&self.0).is_ok();
        // An empty one will do for a link, and in a folder that we may not change.
        if !is_removed && self.0.is_file() {
            let _ = File::create(&self.0);
        }
    }

    pub(super) fn write(&self, html: &str) -> Result<()> {
        fs::write(&self.0, html).with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write {}", self.0.display())
    }
}

/// Writes the page, if one was asked for, of a run that has nothing to show but `why`.
pub(super) fn say_why(
    page: Option<&Page>,
    template: &Path,
    heading: &str,
    why: &str,
) -> Result<()> {
    let title = template.display().to_string();
    page.map_or(Ok(()), |it| it.write(&ros_report::unstarted_page(&title, heading, why)))
}
