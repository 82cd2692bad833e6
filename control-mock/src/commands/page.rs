//! The file of `--report`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::template_file;

pub(super) struct Page {
    path: PathBuf,
    file: File,
}

impl Page {
    /// Leaves what the file holds, so that a bad template costs no earlier report.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let is_page = |text: Vec<u8>| text.is_empty() || text.starts_with(b"<!DOCTYPE");
        let named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
        ensure!(
            named_so || !path.is_file() || template_file::read(path).is_ok_and(is_page),
            "--report would overwrite {}, which is not a page",
            path.display()
        );
        let file = File::options().create(true).write(true).truncate(false).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.to_owned(), file })
    }

    pub(super) fn write(mut self, html: &str) -> Result<()> {
        // Not every file can be emptied: /dev/stdout may be a pipe.
        let _ = self.file.set_len(0);
        let written = self.file.write_all(html.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
