//! Tells a name that the template has misspelt from one that the sandbox merely lacks.

use std::fs;
use std::path::{Path, PathBuf};

use ros_model::spelling::{is_near, is_slip};

use crate::stubs::catalog;

/// Programs that every image has, beside those of the stubs.
const COMMON: &str = "echo exit grep mkdir chmod export source touch printf unzip";

/// What a missing path, whose folder exists, was meant to be. `is_own` says whether a file
/// is of the scripts' own making, in a folder where nothing else would have made another.
pub(super) fn meant_path(missing: &Path, is_own: impl Fn(&str) -> bool) -> Option<PathBuf> {
    let (folder, name) = (missing.parent()?, missing.file_name()?.to_str()?);
    let is_meant = |other: &String| match folder.to_str() {
        // An image has many more files there, some of them nearly alike.
        _ if folder.starts_with("/usr") && !folder.starts_with("/usr/local") => {
            is_slip(name, other)
        }
        _ if is_own(other) => is_near(name, other),
        Some("/") => is_near(name, other) && !["lib64", "lib32", "sys", "sbin"].contains(&name),
        _ => is_slip(name, other),
    };
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries
        .filter_map(|it| it.file_name().into_string().ok())
        .filter(is_meant)
        .min()
        .map(|it| folder.join(it))
}

pub(super) fn meant_program(missing: &str) -> Option<&'static str> {
    catalog::all()
        .map(|(name, _)| name)
        .chain(COMMON.split(' '))
        .find(|name| is_slip(missing, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_relatives_are_no_misspellings() {
        assert_eq!(
            ["sytemctl", "ehco", "sgdisk", "pip3.10", "mysql"].map(meant_program),
            [Some("systemctl"), Some("echo"), None, None, None]
        );
    }
}
