//! Which commands are stubs, and of what sort.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Logged, and succeeds.
    Quiet,
    /// The same, but real where the host has a real root and the real network.
    Packages,
    /// The same, but real on the real network.
    Remote,
    /// Acts its part in pretend.bash.
    Pretend,
    /// Has a module of its own here.
    Native,
}

const CATALOG: [(Kind, &str); 5] = [
    (
        Kind::Quiet,
        "alternatives update-alternatives chkconfig update-rc.d systemd-run journalctl docker dockerd \
         docker-compose podman crontab firewall-cmd iptables iptables-save ufw setenforce setsebool \
         sysctl modprobe timedatectl localectl ntpdate chronyc hwclock ldconfig route rmmod depmod dracut \
         update-initramfs update-grub grubby grub2-mkconfig restorecon chcon semanage setfacl \
         update-ca-trust update-ca-certificates tuned-adm nmcli netplan exportfs dmidecode at chage \
         fdisk sfdisk gdisk parted partprobe growpart mkfs mkfs.ext3 mkfs.ext4 mkfs.xfs mke2fs \
         e2fsck e2label tune2fs resize2fs xfs_growfs mount umount mkswap swapon swapoff pvcreate \
         vgcreate vgextend lvcreate lvextend chattr chown chgrp usermod userdel groupdel \
         gpasswd passwd chpasswd ssh scp sftp rsync sshpass ssh-copy-id ssh-keyscan expect",
    ),
    (
        Kind::Packages,
        "yum dnf yum-config-manager rpm apt apt-cache apt-get apt-mark aptitude apt-key add-apt-repository dpkg \
         dpkg-query dpkg-reconfigure debconf-set-selections zypper apk snap",
    ),
    (
        Kind::Remote,
        "pip pip2 pip3 npm yarn gem ping ossutil ossutil64 aliyun aria2c mvn kubectl helm",
    ),
    (
        Kind::Pretend,
        "systemctl service reboot poweroff halt shutdown init sudo su runuser useradd adduser groupadd \
         hostname hostnamectl ifconfig ip getenforce blkid lsblk dd fallocate ssh-keygen git find \
         uuidgen lsb_release",
    ),
    (Kind::Native, "sh sleep date timeout tail curl wget cloud-init ros-notify ros-agent"),
];

/// The commands whose real programs their stubs fall back on, and those that only an install may bring.
pub const WRAPPED: [&str; 13] = [
    "bash", "dash", "jq", "unzip", "env", "date", "timeout", "tail", "curl", "wget", "dd", "git",
    "find",
];

/// Quiet stubs whose real programs read their input, so that a writer must not get SIGPIPE.
pub(super) const READERS: [&str; 12] = [
    "apt-key",
    "at",
    "chpasswd",
    "crontab",
    "debconf-set-selections",
    "expect",
    "fdisk",
    "gdisk",
    "parted",
    "passwd",
    "sfdisk",
    "ssh",
];

/// Stubs whose real programs would run what they are given.
pub(super) const RUNNERS: [&str; 10] = [
    "at",
    "ssh",
    "sshpass",
    "expect",
    "crontab",
    "systemctl",
    "service",
    "systemd-run",
    "docker",
    "kubectl",
];

/// Stubs whose real programs could leave a file for another host.
pub(super) const SENDERS: [&str; 6] = ["ssh", "scp", "sftp", "sshpass", "expect", "mount"];

pub fn all() -> impl Iterator<Item = (&'static str, Kind)> {
    CATALOG
        .into_iter()
        .flat_map(|(kind, names)| names.split_whitespace().map(move |name| (name, kind)))
}

pub(crate) fn kind(command: &str) -> Option<Kind> {
    all().find(|(name, _)| *name == command).map(|(_, kind)| kind)
}
