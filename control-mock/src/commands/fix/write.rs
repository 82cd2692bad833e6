//! `--write`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::commands::files::real;
use crate::commands::system;

/// `named` are the paths that the user gave.
pub(super) fn replace(path: &Path, content: &[u8], named: &[PathBuf]) -> Result<()> {
    let (target, shown) = (real(path), path.display());
    let is_named = named.iter().any(|it| target.starts_with(real(it)));
    ensure!(
        is_named || !path.is_symlink(),
        "{shown} is a link out of the folder that you named; name {} to change it",
        target.display()
    );
    ensure!(!target.metadata()?.permissions().readonly(), "{shown} is read-only");
    at_once(&target, content).with_context(|| format!("cannot write {shown}"))
}

/// So that a full disk or a kill costs no template.
fn at_once(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    let old = path.metadata()?;
    // Only root can give a file to another owner. Anyone else must write in the old file.
    if system::give_to_the_owner_of(&old, file.as_file()).is_err() {
        return std::fs::write(path, content);
    }
    file.as_file().set_permissions(old.permissions())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
