//! `--file`: a file or a folder of the image.

use std::path::PathBuf;
use std::str::FromStr;

use crate::download::readable;

#[derive(Debug, Clone)]
pub struct SuppliedFile {
    /// On the hosts. One that ends in `/` is a folder.
    pub path: String,
    /// `None` for an empty one.
    pub(crate) file: Option<PathBuf>,
}

impl FromStr for SuppliedFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, file) =
            text.split_once('=').ok_or("expected PATH=FILE, or PATH= for an empty one")?;
        Self::new(path, (!file.is_empty()).then(|| file.into()))
    }
}

impl SuppliedFile {
    pub fn new(path: &str, file: Option<PathBuf>) -> Result<Self, String> {
        if !path.starts_with('/') || path.contains(['\0', '\n']) {
            return Err(format!("{path:?} is not an absolute path"));
        }
        if path.ends_with('/') && file.is_some() {
            return Err(format!("{path} is a folder, and takes no file; name each file in it"));
        }
        Ok(Self { path: path.into(), file: file.map(readable).transpose()? })
    }
}
