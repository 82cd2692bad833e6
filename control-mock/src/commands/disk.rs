//! Reads the user's files, each up to a limit.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ros_dialects::files::Folder;
use ros_model::MAX_TEMPLATE_BYTES;

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Reads one byte past the largest template and no more, so that a parser can refuse it quickly.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, MAX_TEMPLATE_BYTES)
}

pub(crate) fn read_within(path: &Path, limit: usize) -> Result<Vec<u8>> {
    read_start(path, limit + 1).with_context(|| format!("cannot read {}", path.display()))
}

/// Refuses a file that holds something else than `what`, which `is_one` knows by its start.
pub(crate) fn check_overwrite(
    flag: &str,
    path: &Path,
    what: &str,
    is_one: fn(&str) -> bool,
) -> Result<()> {
    let is_ours = |start: Vec<u8>| start.is_empty() || is_one(&String::from_utf8_lossy(&start));
    let may_write = !path.is_file() || read_within(path, 100).is_ok_and(is_ours);
    ensure!(may_write, "{flag} would overwrite {}, which is not {what}", path.display());
    Ok(())
}

fn read_start(path: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) struct Disk<'a>(pub &'a Path);

impl Disk<'_> {
    fn path(&self, path: &str) -> PathBuf {
        Path::new(".").join(self.0).join(path)
    }
}

impl Folder for Disk<'_> {
    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.path(path))? {
            let path = entry?.path();
            // A pipe or a device would never end.
            names.extend(
                path.is_dir()
                    .then(|| name_of(&path) + "/")
                    .or(path.is_file().then(|| name_of(&path))),
            );
        }
        names.sort();
        Ok(names)
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Vec<u8>> {
        read_start(&self.path(path), limit)
    }

    fn leads_out(&self, path: &str, module: &str) -> bool {
        let real = |path| self.path(path).canonicalize().ok();
        self.path(path).is_symlink()
            && !real(path).zip(real(module)).is_some_and(|(file, folder)| file.starts_with(folder))
    }
}
