//! The flags that several subcommands share.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::plane::{Fault, Faults};
use crate::sim::Settings;

#[derive(Debug, clap::Args)]
pub(crate) struct Chance {
    /// Mistreat signals: drop, lose-reply or error with a share such as 0.3; delay or down with a duration
    #[arg(long = "fault", value_name = "KIND=VALUE")]
    faults: Vec<Fault>,

    /// The same seed gives the same faults, ids and invented values
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

impl Chance {
    pub(crate) fn faults(&self) -> Result<Faults> {
        Faults::new(self.faults.clone(), self.seed)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,

    /// Write the run's timeline as one HTML page
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub chance: Chance,
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Rehearsal {
    /// Fail a stack that completes although a command in some script failed
    #[arg(long)]
    pub strict: bool,

    /// Wait out every sleep and Timeout, where the clock would jump
    #[arg(long)]
    pub real_time: bool,

    #[command(flatten)]
    pub hosts: Settings,
}

/// Refuses a `--rootfs` or `--keep` that will not do, before anything runs.
pub(super) fn check_folders(settings: &Settings) -> Result<()> {
    if let Some(root) = &settings.rootfs {
        let has_bash = ["bin/bash", "usr/bin/bash"].iter().any(|path| root.join(path).exists());
        ensure!(
            has_bash && root.join("usr").is_dir(),
            "--rootfs {} is not the root of a system with bash",
            root.display()
        );
    }
    if let Some(folder) = &settings.keep {
        // Private, since the hosts' files hold secrets unmasked.
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
        ensure!(fs::read_dir(folder)?.next().is_none(), "--keep {} is not empty", folder.display());
    }
    Ok(())
}

/// A wait's `--timeout`, in whole seconds.
pub(super) fn timeout(text: &str) -> Result<u64, String> {
    let seconds = ros_clock::duration::parse(text)?.as_secs();
    (1..=43_200)
        .contains(&seconds)
        .then_some(seconds)
        .ok_or_else(|| "ROS takes a Timeout of 1 to 43200 s (12h)".into())
}
