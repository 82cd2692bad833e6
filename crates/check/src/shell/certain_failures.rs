//! Commands that fail on any server. Only their failing arm is followed.

use std::path::Path;

use ros_model::spelling::is_slip;

use super::behaviour::CertainFailure;
use super::walk::Shell;
use super::{Traced, line_before};
use crate::marks;

/// Where a folder is the script's own. Elsewhere a package may have made it, and then the slip
/// would be in the `mkdir`.
const OWN_FOLDERS: [&str; 7] = ["/data", "/home", "/mnt", "/opt", "/root", "/srv", "/tmp"];

impl Shell {
    /// Whether the command is sure to fail.
    pub(super) fn surely_fails(&mut self, words: &[Traced]) -> bool {
        let name = words[0].text.as_str();
        let is_path = |word: &&Traced| word.text.starts_with('/') && marks::is_known(&word.text);
        let mut paths = words[1..].iter().filter(is_path);
        let failure = match name {
            _ if self.known.failing.iter().any(|it| it == name) => {
                Some(CertainFailure::Injected(name.into()))
            }
            "mkdir" => {
                let folders = paths.flat_map(|path| Path::new(&path.text).ancestors());
                self.known.folders.extend(folders.map(Path::to_owned));
                None
            }
            "cd" | "pushd" => paths.next().and_then(|path| self.slip_in(path)),
            _ => None,
        };
        let surely_fails = failure.is_some();
        self.behaviour.certain_failures.extend(failure);
        surely_fails
    }

    fn slip_in(&mut self, path: &Traced) -> Option<CertainFailure> {
        let made = &self.known.folders;
        self.budget.work += made.len();
        let missing = Path::new(&path.text).ancestors().take_while(|it| !made.contains(*it));
        let typed = missing.last()?;
        let (parent, name) = (typed.parent()?, typed.file_name()?.to_str()?);
        let is_meant = |other: &Path| {
            let its = other.file_name().and_then(|it| it.to_str());
            other.parent() == Some(parent) && its.is_some_and(|it| is_slip(name, it))
        };
        let made = made.iter().find(|it| is_meant(it))?.display().to_string();
        let is_own = OWN_FOLDERS.iter().any(|it| parent.starts_with(it));
        (is_own && self.is_only_entered(name)).then(|| CertainFailure::Misspelt {
            at: path.origin(0),
            typed: typed.display().to_string(),
            made,
        })
    }

    /// Any other command that holds the name, as that of an archive perhaps, may make the folder.
    fn is_only_entered(&mut self, name: &str) -> bool {
        self.behaviour.code.iter().all(|Traced { text, .. }| {
            self.budget.work += text.len();
            text.match_indices(name).all(|(at, _)| {
                let mut before = line_before(text, at).split_whitespace().rev();
                before.nth(1).is_some_and(|word| word.ends_with("cd") || word == "pushd")
            })
        })
    }
}
