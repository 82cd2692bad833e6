//! The folders and files of a fresh server.
//!
//! They are written from inside the sandbox, so that no link left by a script can lead a write out.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};
use ros_shell::images::Image;

use super::link::Boot;
use crate::layout::{DOWNLOADS, IMAGE, download_name};
use crate::stubs::machine::Machine;

const FOLDERS: &str = "boot home media mnt opt root/.ssh run/lock srv tmp \
    etc/apt/sources.list.d etc/cron.d etc/default etc/ld.so.conf.d etc/logrotate.d etc/modprobe.d \
    etc/modules-load.d etc/pam.d etc/pki/rpm-gpg etc/profile.d etc/rc.d/init.d etc/security/limits.d \
    etc/skel etc/sudoers.d etc/sysconfig/network-scripts etc/sysctl.d etc/systemd/system \
    etc/yum.repos.d usr/local/bin usr/local/etc usr/local/include usr/local/lib usr/local/sbin \
    usr/local/share usr/local/src var/cache var/lib var/log var/spool/cron var/tmp \
    var/lib/cloud/scripts/per-boot";

/// Files that scripts commonly edit, and so expect to find.
const EMPTY_FILES: &str = "etc/apt/sources.list etc/bashrc etc/chrony.conf etc/crontab etc/default/grub \
    etc/environment etc/login.defs etc/ntp.conf etc/pam.d/login etc/pam.d/sshd etc/rc.d/init.d/functions \
    etc/resolv.conf etc/rsyslog.conf etc/security/limits.conf etc/sysconfig/network \
    etc/sysconfig/network-scripts/ifcfg-eth0 etc/sysctl.conf etc/yum.conf etc/yum.repos.d/CentOS-Base.repo \
    root/.bash_profile root/.bashrc root/.ssh/authorized_keys var/log/messages \
    sys/kernel/mm/transparent_hugepage/defrag sys/kernel/mm/transparent_hugepage/enabled";

/// And those whose text matters too.
const FILES: [(&str, &str); 11] = [
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:Nobody:/:/sbin/nologin\n",
    ),
    ("etc/group", "root:x:0:\nnobody:x:65534:\n"),
    ("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
    (
        "etc/profile",
        "for part in /etc/profile.d/*.sh; do if [ -r \"$part\" ]; then . \"$part\"; fi; done\n",
    ),
    ("etc/fstab", "/dev/vda1 / ext4 defaults 1 1\n"),
    ("etc/ld.so.conf", "include ld.so.conf.d/*.conf\n"),
    ("etc/rc.d/rc.local", "#!/bin/bash\n"),
    ("etc/selinux/config", "SELINUX=disabled\n"),
    ("etc/ssh/ssh_config", "Host *\n#   StrictHostKeyChecking ask\n"),
    ("etc/ssh/sshd_config", "PermitRootLogin yes\nPasswordAuthentication yes\n"),
    ("etc/sudoers", "root ALL=(ALL) ALL\n"),
];

const LINKS: [(&str, &str); 9] = [
    ("etc/alternatives", "/.ros-mock/etc/alternatives"),
    ("etc/init.d", "rc.d/init.d"),
    ("etc/ld.so.cache", "/.ros-mock/etc/ld.so.cache"),
    ("etc/mtab", "/proc/self/mounts"),
    ("etc/rc.local", "rc.d/rc.local"),
    ("etc/ssl/certs/ca-certificates.crt", "/.ros-mock/etc/ca-certificates.crt"),
    ("etc/pki/tls/certs/ca-bundle.crt", "/.ros-mock/etc/ca-certificates.crt"),
    ("var/lock", "../run/lock"),
    ("var/run", "../run"),
];

pub(super) fn prepare(boot: &Boot) -> Result<()> {
    if !boot.first_files.is_empty() {
        let id = boot.files.iter().find(|(path, _)| path == IMAGE);
        stock(id.and_then(|(_, id)| Image::named(id)));
        for user in &boot.users {
            add_user(user).with_context(|| format!("cannot add the user {user}"))?;
        }
        write_files(boot)?;
        return supply(boot);
    }
    // A unit that was enabled starts now.
    Machine::load().take_in(&["reboot"]);
    write_files(boot)
}

/// Makes the files and folders of the repository, and of `--file`.
pub(super) fn supply(boot: &Boot) -> Result<()> {
    let make = |path: &str| {
        if path.ends_with('/') {
            return fs::create_dir_all(path);
        }
        write(Path::new(path), "")?;
        if let Ok(mut given) = fs::File::open(Path::new(DOWNLOADS).join(download_name(path))) {
            io::copy(&mut given, &mut fs::File::create(path)?)?;
        }
        // It may be a program.
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    };
    boot.repository
        .iter()
        .chain(&boot.supplied)
        .try_for_each(|it| make(it).with_context(|| format!("cannot supply {it}")))
}

pub(super) fn write_files(boot: &Boot) -> Result<()> {
    for (path, content) in boot.first_files.iter().chain(&boot.files) {
        let mode =
            fs::Permissions::from_mode(if content.starts_with("#!") { 0o755 } else { 0o644 });
        let written =
            write(Path::new(path), content).and_then(|()| fs::set_permissions(path, mode));
        written.with_context(|| format!("cannot write {path}"))?;
    }
    Ok(())
}

/// Whether we made up what lies at `path`.
pub(crate) fn is_stock(path: &Path) -> bool {
    let Some(name) = path.to_str().and_then(|it| it.strip_prefix('/')) else { return false };
    let files = FILES.into_iter().map(|(name, _)| name).chain(EMPTY_FILES.split_whitespace());
    files.chain(["etc/debian_version"]).any(|it| it == name)
        || name.starts_with("etc/") && name.ends_with("-release")
}

/// Adds what is missing. A real distribution's root has its own of most, some of them read-only.
fn stock(image: Option<Image>) {
    // Scripts tell the family of their system by these.
    let foreign = image.map(|it| if it.is_debians() { "etc/yum" } else { "etc/apt" });
    let wanted = |name: &str| {
        foreign.is_none_or(|it| !name.starts_with(it)).then(|| Path::new("/").join(name))
    };
    for folder in FOLDERS.split_whitespace().filter_map(wanted) {
        let _ = fs::create_dir_all(folder);
    }
    for folder in ["/tmp", "/var/tmp"] {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o1777));
    }
    for (name, content) in
        FILES.into_iter().chain(EMPTY_FILES.split_whitespace().map(|name| (name, "")))
    {
        let _ = wanted(name).map(|path| create(&path, content));
    }
    for (name, target) in LINKS {
        let _ = wanted(name).map(|path| with_parents(&path, || symlink(target, &path)));
    }
}

/// With root's uid, the only one that the sandbox has.
fn add_user(name: &str) -> io::Result<()> {
    let accounts = fs::read_to_string("/etc/passwd")?;
    if accounts.lines().any(|line| line.split(':').next() == Some(name)) {
        return Ok(());
    }
    for file in [".bash_profile", ".bashrc"] {
        write(&Path::new("/home").join(name).join(file), "")?;
    }
    fs::write("/etc/passwd", format!("{accounts}{name}:x:0:0::/home/{name}:/bin/bash\n"))
}

fn write(path: &Path, content: &str) -> io::Result<()> {
    // It may be a link into the read-only part of the image, as /etc/os-release often is.
    let _ = fs::remove_file(path);
    with_parents(path, || fs::write(path, content))
}

/// Leaves alone what is already there.
fn create(path: &Path, content: &str) -> io::Result<()> {
    with_parents(path, || fs::File::create_new(path)?.write_all(content.as_bytes()))
}

/// The folder is nearly always there, and a host has a hundred files to make.
fn with_parents(path: &Path, make: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match (make(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(parent).and_then(|()| make())
        }
        (made, _) => made,
    }
}
