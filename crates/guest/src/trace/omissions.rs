//! What the stubs of one host did not deliver, and so which missing things they may account for.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use ros_model::Lack;
use ros_shell::base_name;
use ros_shell::programs::Names;
use serde::{Deserialize, Serialize};

/// More would only name the same gaps again.
const MOST: usize = 500;

/// Where packages and services put their files.
const PACKAGE_FOLDERS: Names = Names("bin boot etc home lib lib64 opt run sbin srv usr var");

/// Words that say nothing of what a command supplies.
const COMMON: Names = Names(
    "install update upgrade start restart enable reload run root home usr etc var opt bin lib \
    local tmp conf config http https com www tar tgz zip service",
);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Reach {
    /// What has one of its words in its name.
    Named,
    /// That, and any file where packages put theirs.
    System,
    /// An archive or an installer can make any file.
    Anywhere,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Omission {
    pub lack: Lack,
    pub reach: Reach,
    pub words: Vec<String>,
    /// The empty file that a download left.
    pub file: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Omissions(Vec<Omission>);

impl Omission {
    pub(super) fn new<'a>(
        lack: Lack,
        reach: Reach,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let words = texts.into_iter().flat_map(|text| words(base_name(text))).collect();
        Self { lack: lack.unguessed().clone(), reach, words, file: None }
    }

    /// Whether it brings files, which makes it a likelier cause than what only starts or configures them.
    fn installs(&self) -> bool {
        !matches!(&self.lack, Lack::Stub(line) if self.reach == Reach::System && !line.contains("install") && !line.starts_with("rpm"))
    }

    /// `None` for a stub after which nothing is missing, such as `chown` or `docker stop`.
    pub(super) fn of_stub(line: &str) -> Option<Self> {
        let mut words = line.split(' ').filter(|word| !word.starts_with('-'));
        let program = words.next()?;
        let says =
            |verbs: &str| words.clone().any(|word| verbs.split(' ').any(|it| word.ends_with(it)));
        let reach = match program {
            "rpm" | "dpkg" if [" -i", " -U", " --install"].iter().any(|it| line.contains(it)) => {
                Reach::System
            }
            "systemctl" | "service" if says("start enable reload") => Reach::System,
            "docker" | "docker-compose" | "podman" if says("run up cp exec start build") => {
                Reach::Anywhere
            }
            "git" | "npm" | "yarn" | "mvn" | "mount" | "scp" | "sftp" | "ssh" | "sshpass"
            | "expect" | "rsync" => Reach::Anywhere,
            "ossutil" | "ossutil64" | "aliyun" | "aria2c" | "systemd-run" | "crontab" | "at" => {
                Reach::Anywhere
            }
            "alternatives"
            | "update-alternatives"
            | "add-apt-repository"
            | "yum-config-manager" => Reach::System,
            _ if says("install upgrade") || program == "apk" => Reach::System,
            _ => return None,
        };
        Some(Self::new(Lack::Stub(line.to_owned()), reach, words))
    }
}

impl Omissions {
    pub(super) fn add(&mut self, omission: Omission) {
        let is_new = self.0.len() < MOST && !self.0.contains(&omission);
        if is_new {
            self.0.push(omission);
        }
    }

    /// The download that left `path` empty. Whatever uses it may have been meant to make anything.
    pub(super) fn use_download(&mut self, path: &Path) -> Option<Lack> {
        let is_empty = || path.metadata().is_ok_and(|it| it.len() == 0);
        let omission = self
            .0
            .iter_mut()
            .rfind(|it| it.file.as_deref() == Some(path))
            .filter(|_| is_empty())?;
        omission.reach = Reach::Anywhere;
        Some(omission.lack.clone())
    }

    /// The one that shares most words with `name`. A stub or a download is a likelier cause than a
    /// branch that was not taken. Next counts the earliest word of `name`, since what makes a folder
    /// also fills it. Of several alike it is the first.
    pub(super) fn named(&self, name: &str) -> Option<Lack> {
        let wanted: IndexSet<_> = words(name).collect();
        let is_alike =
            |a: &String, b: &String| a.starts_with(b.as_str()) || b.starts_with(a.as_str());
        let has = |it: &Omission, word: &String| it.words.iter().any(|own| is_alike(word, own));
        let shared = |it: &Omission| wanted.iter().filter(|word| has(it, word)).count();
        let best = self
            .0
            .iter()
            .rev()
            .max_by_key(|it| {
                let has_run = it.reach != Reach::Named || it.file.is_some();
                let earliest = wanted.iter().position(|word| has(it, word));
                (shared(it), it.installs(), has_run, Reverse(earliest))
            })
            .filter(|it| shared(it) > 0);
        best.map(|it| it.lack.clone())
    }

    /// The branch that was not taken, and that names a file like one in `name`.
    pub(super) fn skipped(&self, name: &str) -> Option<Lack> {
        let branches = self.0.iter().filter(|it| it.reach == Reach::Named && it.file.is_none());
        Self(branches.cloned().collect()).named(name)
    }

    /// The latest that could have made `path`, though nothing in its name says so.
    pub(super) fn reaching(&self, path: &Path) -> Option<Lack> {
        let top = path.iter().nth(1).and_then(|it| it.to_str()).unwrap_or_default();
        let reaches = |it: &&Omission| match it.reach {
            // A server may give a download another name than its URL's.
            Reach::Named => it.file.as_ref().is_some_and(|file| file.parent() == path.parent()),
            Reach::System => {
                PACKAGE_FOLDERS.has(top) || path.to_string_lossy().starts_with("/root/.")
            }
            Reach::Anywhere => true,
        };
        self.0.iter().filter(reaches).max_by_key(|it| it.installs()).map(|it| it.lack.clone())
    }

    pub(super) fn latest_download(&self) -> Option<Lack> {
        self.0.iter().rfind(|it| it.file.is_some()).map(|it| it.lack.clone())
    }

    /// The latest that would have installed or started something.
    pub(super) fn latest(&self) -> Option<Lack> {
        self.0.iter().rfind(|it| it.reach != Reach::Named).map(|it| it.lack.clone())
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphabetic()).map(str::to_ascii_lowercase);
    words.filter(|word| word.len() >= 3 && !COMMON.has(word))
}
