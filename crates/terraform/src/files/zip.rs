//! A zip of a configuration, read in memory.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};

use ros_model::Error;
use ros_model::bundle::{self, MAX_FILES};
use zip::ZipArchive;

use super::gather::{Folder, choose, refusal};
use super::names::{folder_of, is_a_part, join, stays_inside};

pub const MAX_ZIP_BYTES: usize = 8 << 20;

pub fn is_a_zip(name: &str) -> bool {
    name.to_lowercase().ends_with(".zip")
}

/// The bundle of the configuration in a zip.
pub fn unzip(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_ZIP_BYTES {
        return Err(refusal(format!("the zip is over the limit of {} MiB", MAX_ZIP_BYTES >> 20)));
    }
    let broken = |error| refusal(format!("it cannot be read as a zip: {error}"));
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(broken)?;
    if archive.len() > MAX_FILES {
        return Err(refusal(format!("the zip is over the limit of {MAX_FILES} files")));
    }
    let mut files = BTreeMap::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(broken)?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        if !stays_inside(&name) {
            return Err(refusal(format!("the zip holds {name:?}, which lies outside it")));
        }
        if !name.ends_with('/') && !entry.is_symlink() {
            files.insert(join("", &name), index);
        }
    }
    // People zip a folder as often as what is in it.
    let shallowest =
        files.keys().filter(|it| is_a_part(it)).min_by_key(|it| it.matches('/').count());
    let root = folder_of(
        shallowest.ok_or_else(|| refusal("the zip holds no .tf or .tf.json file".into()))?,
    )
    .to_owned();
    Ok(bundle::pack(
        "zip",
        choose(&Zip { archive: RefCell::new(archive), files, root }, None)?.iter(),
    ))
}

struct Zip<'a> {
    archive: RefCell<ZipArchive<Cursor<&'a [u8]>>>,
    files: BTreeMap<String, usize>,
    root: String,
}

impl Folder for Zip<'_> {
    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let folder = join(&self.root, path);
        let prefix = if folder.is_empty() { folder } else { folder + "/" };
        let below = self
            .files
            .keys()
            .filter_map(|it| it.strip_prefix(&prefix)?.split_inclusive('/').next());
        Ok(BTreeSet::from_iter(below).into_iter().map(str::to_owned).collect())
    }

    fn read(&self, path: &str, limit: usize) -> io::Result<Vec<u8>> {
        let index = self.files.get(&join(&self.root, path)).ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = Vec::new();
        self.archive.borrow_mut().by_index(*index)?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn leads_out(&self, _: &str, _: &str) -> bool {
        false
    }
}
