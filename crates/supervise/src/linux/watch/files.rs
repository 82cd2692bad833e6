//! Finds the files that a script names, after it has ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::shell::Surroundings;
use super::source::small_file;

/// How many bytes one search reads before it stops.
const MOST_BYTES: usize = 4 * 1024 * 1024;
const MOST_FOLDERS: usize = 50;

pub(super) struct Files {
    /// Where a relative path may lie, the likeliest first.
    folders: Vec<PathBuf>,
    read: HashSet<PathBuf>,
    bytes_read: usize,
}

impl Files {
    /// `script` is the shell's `$0`.
    pub(super) fn new(around: &Surroundings, script: &str) -> Self {
        let beside = Path::new(script).parent().map(|folder| around.path(folder));
        let folders = [around.path(".")].into_iter().chain(beside).collect();
        Self { folders, read: HashSet::new(), bytes_read: 0 }
    }

    /// Notes the folder of each `cd` in `code`, and any that a variable is set to.
    pub(super) fn note_folders(&mut self, code: &str) {
        let mut is_a_move = false;
        for word in code.split(|it: char| it.is_whitespace() || ";&|()".contains(it)) {
            let word = word.replace(['"', '\''], "");
            match word.split_once("=/") {
                _ if is_a_move => self.add_folder(self.folders[0].join(&word)),
                Some((_, folder)) => self.add_folder(Path::new("/").join(folder)),
                None => {}
            }
            is_a_move = word == "cd" || word == "pushd";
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
        if self.bytes_read > MOST_BYTES || !self.read.insert(file.clone()) {
            return None;
        }
        self.add_folder(file.parent()?.into());
        small_file(&file).inspect(|text| self.bytes_read += text.len())
    }

    /// The text files that `code` names, and those that the scripts among them name in turn.
    pub(super) fn named_in(mut self, code: &str) -> Vec<NamedFile> {
        let (mut found, mut scripts, mut tried) = (vec![], vec![code.to_owned()], HashSet::new());
        while let Some(code) = scripts.pop() {
            self.note_folders(&code);
            for word in paths_in(&code).filter(|word| tried.insert(word.to_string())) {
                // After a quote or a bracket, the start of the path may have been computed.
                let bytes = self.read(word).or_else(|| self.read(word.strip_prefix('/')?));
                let Some(bytes) = bytes.filter(|it| !it.contains(&0)) else { continue };
                let text = String::from_utf8_lossy(&bytes).into_owned();
                if text.starts_with("#!") || word.ends_with("sh") {
                    scripts.push(text.clone());
                }
                found.push(NamedFile { name: word.into(), text });
            }
        }
        found
    }
}

pub(super) struct NamedFile {
    /// As the script writes it.
    pub(super) name: String,
    pub(super) text: String,
}

/// Each part of shell `code` that could be a file's path.
pub(super) fn paths_in(code: &str) -> impl Iterator<Item = &str> {
    let parts = code.split(|it: char| it.is_whitespace() || "\"'`()<>|&;=@".contains(it));
    parts.filter(|it| !it.is_empty() && !it.starts_with('-'))
}
