//! `--download`: a real file in place of an empty download.

use std::path::PathBuf;
use std::str::FromStr;

#[derive(Debug, Clone)]
pub struct Download {
    pub url: String,
    pub(crate) file: PathBuf,
}

impl FromStr for Download {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A URL's query holds `=` far more often than a file's name does.
        let halves = text.rsplit_once('=').filter(|(url, _)| !url.trim().is_empty());
        let (url, file) = halves.ok_or("expected URL=FILE")?;
        Self::new(url, file.into())
    }
}

impl Download {
    pub fn new(url: &str, file: PathBuf) -> Result<Self, String> {
        Ok(Self { url: url.trim().into(), file: readable(file)? })
    }
}

pub(crate) fn readable(file: PathBuf) -> Result<PathBuf, String> {
    match std::fs::File::open(&file).and_then(|it| it.metadata()) {
        Ok(metadata) if metadata.is_file() => Ok(file),
        Ok(_) => Err(format!("{} is not a file", file.display())),
        Err(error) => Err(format!("cannot read {}: {error}", file.display())),
    }
}
