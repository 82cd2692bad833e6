//! Templates that we did not write, and what corpus.tsv pins of each.
//!
//! `ROS_TEMPLATES` is a checkout of aliyun/ros-templates, or a folder that has each set of
//! corpus.tsv as a subfolder, and their labels as index.json.

use std::path::PathBuf;

/// The sets that come from aliyun/ros-templates.
const ALIBABAS: [&str; 3] = ["official", "commands", "terraform"];

/// One line of corpus.tsv.
#[derive(Debug, Clone, PartialEq)]
pub struct Pinned {
    /// Its set, and its path there.
    pub name: String,
    /// The exit code of `up`, and the kind of its reason.
    pub verdict: String,
    /// Each finding of `check`, as `line:severity:rule`.
    pub findings: String,
}

impl Pinned {
    pub fn is_alibabas(&self) -> bool {
        ALIBABAS.iter().any(|set| self.name.starts_with(set))
    }

    pub fn path(&self) -> PathBuf {
        path(&self.name)
    }
}

pub fn folder() -> PathBuf {
    std::env::var_os("ROS_TEMPLATES").expect("ROS_TEMPLATES is set").into()
}

/// Where the template `SET/PATH` lies.
pub fn path(name: &str) -> PathBuf {
    let (set, inside) = name.split_once('/').expect("the name starts with a set");
    folder().join(if folder().join(set).is_dir() { name } else { inside })
}

pub fn all() -> Vec<Pinned> {
    let text = std::fs::read_to_string(crate::root().join("tests/corpus.tsv")).expect("it exists");
    let read = |line: &str| {
        let mut fields = line.split('\t').map(str::to_owned);
        let mut next = || fields.next().unwrap_or_default();
        Pinned { name: next(), verdict: next(), findings: next() }
    };
    text.lines().map(read).collect()
}

/// Alibaba's templates that have wait conditions.
pub fn official() -> impl Iterator<Item = Pinned> {
    all().into_iter().filter(|pinned| pinned.name.starts_with("official/"))
}
