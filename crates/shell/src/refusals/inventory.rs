//! What a host's scripts have installed and started so far.

use std::collections::BTreeSet;

use super::{installs, packages};
use crate::programs::Names;

/// They fetch or run something that may install anything.
const INSTALLERS: Names = Names(
    "aliyun alternatives aria2c at crontab expect gem helm mount mvn npm ossutil ossutil64 pip pip2 pip3 \
     rsync scp sftp snap ssh sshpass systemd-run update-alternatives yarn",
);
/// How the URL of a repository's settings or key ends.
const SETTINGS: Names = Names(".asc .gpg .key .list .repo /gpg");

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inventory {
    /// As they were asked for.
    pub packages: BTreeSet<String>,
    /// A script asks for a package, whether or not that has worked.
    pub means_to_install: bool,
    /// Something has run of which we do not know what it installs.
    pub is_open: bool,
    /// A service or a container has been started.
    pub has_started_something: bool,
    /// One of those is more than Docker's daemon, and may have written any file.
    pub may_have_written: bool,
}

impl Inventory {
    /// Takes in a command that has succeeded.
    pub fn note(&mut self, words: &[&str]) {
        let Some((path, arguments)) = words.split_first() else { return };
        let name = crate::base_name(path);
        let says = |verbs| arguments.iter().any(|it| Names(verbs).has(it));
        for package in installs::installed_by(name, arguments) {
            self.is_open |= packages::named(package).is_none();
            self.packages.insert(package.to_owned());
        }
        let starts = match name {
            "systemctl" | "service" => says("start restart reload-or-restart --now reboot"),
            "docker" | "docker-compose" | "podman" => says("run up start exec"),
            _ => Names("dockerd reboot shutdown").has(name),
        };
        let is_the_daemon = |it: &&str| {
            Names("--now containerd docker docker.service enable restart start").has(it)
        };
        self.has_started_something |= starts;
        self.may_have_written |=
            starts && !(name == "systemctl" && arguments.iter().all(is_the_daemon));
        self.is_open |= match name {
            "curl" | "wget" => fetches_a_program(arguments),
            "git" => says("clone pull"),
            "docker" | "podman" => says("cp"),
            _ => INSTALLERS.has(name),
        };
    }

    /// Those that its packages surely bring.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let own = self.packages.iter().filter(|it| packages::is_a_tool(it));
        let brought = self.known().flat_map(|it| it.programs.iter());
        own.filter_map(|it| packages::without_a_version(it)).chain(brought)
    }

    pub fn known(&self) -> impl Iterator<Item = &packages::Package> {
        self.packages.iter().filter_map(|it| packages::named(it))
    }

    /// Whether the scripts' own files are all that has been added to the image.
    pub(super) fn accounts_for_files(&self) -> bool {
        let has_only_tools = self.packages.iter().all(|it| {
            packages::is_a_tool(it) || it.starts_with("docker") || it.starts_with("containerd")
        });
        !self.is_open && !self.may_have_written && has_only_tools
    }
}

/// Whether curl or wget may fetch more than a repository's settings, the host's metadata or its own pages.
fn fetches_a_program(arguments: &[&str]) -> bool {
    let is_harmless = |url: &&str| {
        let address = url.split("://").nth(1).unwrap_or_default();
        ["100.100.100.200", "127.", "localhost"].iter().any(|it| address.starts_with(it))
            || SETTINGS.iter().any(|it| url.ends_with(it))
    };
    let mut urls = arguments.iter().copied().filter(|it| it.contains("://")).peekable();
    urls.peek().is_none() || !urls.all(|it| is_harmless(&it))
}
