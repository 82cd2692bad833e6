//! What `fix` is asked to do.

use std::collections::BTreeMap;

/// A script that has a guard keeps each option of that guard which is not given here.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub strict: bool,
    pub means: Means,
    pub deadline: DeadlineChoice,
    /// Give each Sync command that has no handle a wait.
    pub adds_waits: bool,
    /// Take the guards out, and add none.
    pub removes: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub enum DeadlineChoice {
    #[default]
    Kept,
    /// A little before the Timeouts.
    Auto,
    Seconds(u32),
}

#[derive(Debug, Clone, Default)]
pub enum Means {
    #[default]
    Shell,
    Preinstalled,
    Fetch(Fetch),
}

#[derive(Debug, Clone)]
pub struct Fetch {
    /// It may hold `{region}` and `{arch}`, and nothing that is special between double quotes.
    pub url: String,
    /// The SHA-256 of ros-notify, by what `uname -m` prints.
    pub checksums: BTreeMap<String, String>,
}
