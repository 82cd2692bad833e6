//! The file of `--report`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::template_file;

pub(super) struct Page(PathBuf);

impl Page {
    /// Removes an earlier run's report, so that nobody takes it for this one's, however this one ends.
    pub(super) fn claim(path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let is_page = |text: Vec<u8>| text.is_empty() || text.starts_with(b"<!DOCTYPE");
        let named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
        ensure!(
            named_so || !path.is_file() || template_file::read(path).is_ok_and(is_page),
            "--report would overwrite {}, which is not a page",
            path.display()
        );
        let page = Self(path.to_owned());
        // A pipe is opened only once, or its reader would take the first close for the end.
        if path.is_file() || path.is_dir() || !path.exists() {
            File::create(path).with_context(|| page.unwritable())?;
        }
        if path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            // It is empty already, which will do in a folder that we may not change.
            let _ = fs::remove_file(path);
        }
        Ok(Some(page))
    }

    pub(super) fn write(self, html: &str) -> Result<()> {
        fs::write(&self.0, html).with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write {}", self.0.display())
    }
}
