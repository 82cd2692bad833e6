//! How hosts are made.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ros_link::layout::download_name;
use ros_link::link::Boot;
use ros_model::HostSpec;

use crate::download::Download;
use crate::overrides::{self, Override, resource_of};
use crate::rehearsal::Rehearsal;
use crate::supplied::SuppliedFile;
use crate::vm_settings::VmSettings;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Simulated hosts")]
pub struct Settings {
    /// Run SCRIPT in place of the command NAME, everywhere or on one TARGET: a resource, a host of a
    /// group as in Web[0], or an instance id
    #[arg(long = "stub", value_name = "[TARGET:]NAME=SCRIPT")]
    pub overrides: Vec<Override>,

    /// Give scripts FILE when they fetch URL with curl or wget
    #[arg(long = "download", value_name = "URL=FILE")]
    pub downloads: Vec<Download>,

    /// Put FILE at PATH on each host, as a part of its image. With no FILE it is empty, and a PATH
    /// that ends in / is a folder
    #[arg(long = "file", value_name = "PATH=[FILE]")]
    pub files: Vec<SuppliedFile>,

    /// How much each host may write [default: 1024; with --vm, its system disk, which is
    /// never smaller than the image: 10240]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub disk: Option<u32>,

    /// How much memory each host may use [default: 2048; with --vm, 1024]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub memory: Option<u32>,

    /// Use this unpacked distribution as the hosts' root, in place of this machine's /usr
    #[arg(long, value_name = "DIR", conflicts_with = "vm")]
    pub rootfs: Option<PathBuf>,

    /// Let scripts use this machine's network: in a sandbox, its loopback too. Implies --real-time
    #[arg(long)]
    pub network: bool,

    /// The real image holds ros-notify and ros-agent, so scripts need not fetch them
    #[arg(long)]
    pub preinstalled: bool,

    /// Keep each host's files and logs in DIR, which must be new or empty
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,

    #[command(flatten)]
    pub vm: VmSettings,

    /// The files of the author's repository, for a script that builds an image from it.
    #[arg(skip)]
    pub repository: Vec<SuppliedFile>,

    /// Files that come with the template, and that no script need fetch.
    #[arg(skip)]
    pub shipped_downloads: Vec<Download>,

    #[arg(skip)]
    pub rehearsal: Option<Rehearsal>,
}

impl Settings {
    /// The commands that `--stub` names without a path.
    pub(crate) fn overridden_names(&self) -> impl Iterator<Item = &str> {
        self.overrides.iter().map(|it| it.name.as_str()).filter(|name| !name.contains('/'))
    }

    /// What every kind of host is told as it boots. `files` are those of its own kind.
    pub(crate) fn boot(&self, host: &HostSpec, mut files: Vec<(String, String)>) -> Boot {
        files.extend(overrides::files(&self.overrides, host));
        files.extend(self.rehearsal.iter().flat_map(Rehearsal::files));
        Boot {
            files,
            supplied: self.supplied_paths(),
            repository: self.repository_paths(host),
            users: host.users.clone(),
            environment: host.environment.clone(),
            user_data_job: host.user_data_job.clone(),
            lists_steps: matches!(self.rehearsal, Some(Rehearsal::ListSteps)),
            ..Boot::default()
        }
    }

    pub fn uses_vms(&self) -> bool {
        !self.vm.images.is_empty()
    }

    /// Whether hosts have this machine's loopback.
    pub fn shares_our_network(&self) -> bool {
        self.network && !self.uses_vms()
    }

    /// The user's files that hosts are given, by their names there. Of two for one URL or path, the later wins.
    pub(crate) fn given_files(&self) -> BTreeMap<String, &Path> {
        let downloads = self
            .shipped_downloads
            .iter()
            .chain(&self.downloads)
            .map(|it| (&it.url, Some(&*it.file)));
        let files =
            self.repository.iter().chain(&self.files).map(|it| (&it.path, it.file.as_deref()));
        let last = BTreeMap::from_iter(downloads.chain(files));
        last.into_iter().filter_map(|(key, file)| Some((download_name(key), file?))).collect()
    }

    pub(crate) fn supplied_paths(&self) -> Vec<String> {
        self.files.iter().map(|it| it.path.clone()).collect()
    }

    pub(crate) fn repository_paths(&self, host: &HostSpec) -> Vec<String> {
        let files = self.repository.iter().filter(|_| host.has_the_repository);
        files.map(|it| it.path.clone()).collect()
    }

    pub(crate) fn vm_memory_mib(&self) -> u32 {
        self.memory.unwrap_or(1024)
    }

    /// The resources of the top template that the flags' targets name or lie in, each with its flag.
    pub fn named_resources(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let stubs = self.overrides.iter().map(|it| ("--stub", &it.target));
        let all = stubs.chain(self.vm.shell.iter().map(|it| ("--shell", it)));
        all.filter_map(|(flag, target)| Some((flag, resource_of(target.as_deref()?)?)))
    }

    /// The commands that fail on every host, since `fails` holds for each script of `--stub` for them.
    pub fn sure_failures(&self, fails: impl Fn(&str) -> bool) -> Vec<String> {
        let always_fails = |name: &String| {
            self.overrides.iter().filter(|it| it.name == *name).all(|it| fails(&it.script))
        };
        let everywhere = self.overrides.iter().filter(|it| it.target.is_none());
        everywhere.map(|it| it.name.clone()).filter(always_fails).collect()
    }

    /// Refuses a `--rootfs` or `--keep` that will not do, before anything runs.
    pub fn check_folders(&self) -> Result<()> {
        if let Some(root) = &self.rootfs {
            let has_bash = ["bin/bash", "usr/bin/bash"].iter().any(|path| root.join(path).exists());
            ensure!(
                has_bash && root.join("usr").is_dir(),
                "--rootfs {} is not the root of a system with bash",
                root.display()
            );
        }
        if let Some(folder) = &self.keep {
            // Private, since the hosts' files hold secrets unmasked.
            let mut builder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder
                .recursive(true)
                .create(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            ensure!(
                fs::read_dir(folder)?.next().is_none(),
                "--keep {} is not empty",
                folder.display()
            );
        }
        Ok(())
    }
}
