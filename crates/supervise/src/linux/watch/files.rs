//! Finds the files that a script starts or sources, after it has ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ros_signal::curl;

use super::outline::Site;
use super::shell::Surroundings;
use super::source::small_file;

const MOST_FILES: usize = 20;
const MOST_FOLDERS: usize = 50;

pub(super) struct Files {
    /// Where a relative path may lie, the likeliest first.
    folders: Vec<PathBuf>,
    read: HashSet<PathBuf>,
}

impl Files {
    /// `script` is the shell's `$0`.
    pub(super) fn new(around: &Surroundings, script: &str) -> Self {
        let beside = Path::new(script).parent().map(|folder| around.path(folder));
        Self { folders: [around.path(".")].into_iter().chain(beside).collect(), read: [].into() }
    }

    /// Notes the folder of a `cd`, and any that a variable is set to.
    pub(super) fn note_folders(&mut self, site: &Site, text: &str) {
        let is_a_move = matches!(site.program.as_str(), "cd" | "pushd");
        for word in curl::split(text).unwrap_or_default().iter().skip(is_a_move.into()) {
            let value = word.split_once('=').map(|(_, value)| value);
            let folder = if is_a_move { Some(word.as_str()) } else { value };
            if let Some(folder) = folder.filter(|it| is_a_move || it.starts_with('/')) {
                self.add_folder(self.folders[0].join(folder));
            }
        }
    }

    fn add_folder(&mut self, folder: PathBuf) {
        if self.folders.len() < MOST_FOLDERS && !self.folders.contains(&folder) && folder.is_dir() {
            self.folders.push(folder);
        }
    }

    /// The text of the file that the script calls `word`, unless that has been read before.
    pub(super) fn read(&mut self, word: &str) -> Option<Vec<u8>> {
        // In `$DIR/lib/a.sh`, only what follows the computed part is known.
        let path = match word.rfind(['$', '`', ')']) {
            Some(at) => word[at..].split_once('/')?.1,
            None => word,
        };
        let mut files = self.folders.iter().map(|folder| folder.join(path));
        let file = files.find(|it| it.is_file())?.canonicalize().ok()?;
        if self.read.len() == MOST_FILES || !self.read.insert(file.clone()) {
            return None;
        }
        self.add_folder(file.parent()?.into());
        small_file(&file)
    }
}
