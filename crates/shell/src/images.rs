//! What a public image holds, as far as its id says.
//!
//! These tables are assumptions, since no vendor's image could be looked into. So a program counts as
//! missing only where we know of no image of that system which has it.

use crate::programs::Names;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum System {
    Alibaba,
    Alma,
    Anolis,
    CentOs,
    Debian,
    Fedora,
    Rocky,
    Suse,
    Ubuntu,
}

/// How an image's id starts.
const SYSTEMS: [(&str, System); 11] = [
    ("aliyun", System::Alibaba),
    ("alinux", System::Alibaba),
    ("almalinux", System::Alma),
    ("anolis", System::Anolis),
    ("centos", System::CentOs),
    ("debian", System::Debian),
    ("fedora", System::Fedora),
    ("rocky", System::Rocky),
    ("opensuse", System::Suse),
    ("sles", System::Suse),
    ("ubuntu", System::Ubuntu),
];

/// The words in the id of an image that holds a system and no more.
const PLAIN_WORDS: Names =
    Names("alibase arm bit g linux lts os qboot rhck anck server sp stream uefi vhd x");

/// The real programs that every host gets from this machine.
pub const STOCK_PROGRAMS: Names = Names(
    "[ arch awk base32 base64 basename bash bunzip2 bzcat bzip2 cat chmod chroot chrt cksum clear cmp \
     column comm cp csplit cut df diff dir dirname dmesg du echo egrep env expand expr factor false \
     fgrep file findmnt flock fmt fold free gawk getconf getent getopt gpg grep groups gunzip gzip head \
     hexdump hostid iconv id install ionice join kill last ldd less link ln locale logger logname ls \
     lscpu md5sum mkdir mkfifo mknod mktemp more mountpoint mv nice nl nohup nproc nsenter numfmt od \
     openssl paste pathchk perl pgrep pidof pkill pr printenv printf prlimit ps pwd pwdx python python3 \
     readlink realpath rename renice rev rm rmdir script sed seq setsid sha1sum sha224sum sha256sum \
     sha384sum sha512sum shred shuf sort split ss stat stdbuf stty sum sync tac tar taskset tee test top \
     touch tput tr true truncate tsort tty uname unexpand uniq unlink unshare unxz uptime users vmstat w \
     watch wc whereis which who whoami xargs xz xzcat yes zcat zgrep \
     bc dash dos2unix envsubst fuser jq killall lsof make nc netstat patch socat tree unzip xxd zip",
);
/// Those of them that scripts also call by a path in `sbin`.
pub const ADMINISTRATORS_PROGRAMS: Names = Names("chroot fuser lsof pidof ss");

const OF_DEBIAN: Names = Names(
    "add-apt-repository apt apt-cache apt-get apt-key apt-mark aptitude dash debconf-set-selections \
     dpkg dpkg-query dpkg-reconfigure netplan snap ufw update-grub update-initramfs update-rc.d",
);
const OF_RPM: Names = Names(
    "chkconfig dnf firewall-cmd getenforce grubby rpm setenforce setsebool update-ca-trust yum \
     yum-config-manager",
);
/// No plain image has these.
pub const TO_BE_INSTALLED: Names = Names(
    "aria2c docker docker-compose dockerd expect go helm httpd java javac kubectl mvn mysql mysqladmin \
     nginx node npm php psql redis-cli redis-server sshpass yarn",
);

/// Where only a script puts files, on a plain image.
pub(crate) const OWN_FOLDERS: Names =
    Names("/app/ /data/ /home/ /mnt/ /opt/ /root/ /srv/ /tmp/ /usr/local/");

/// Whether `script` may ask a package manager for something.
pub fn may_install_a_package(script: &str) -> bool {
    let names_a_manager =
        |line: &str| ["apt", "dnf", "yum", "zypper"].iter().any(|it| line.contains(it));
    script.lines().any(|line| line.contains("install") && names_a_manager(line))
}

/// Whether `script` enters or edits a folder that it has not named before, and that no plain image
/// has. Its author then counts on an image with more in it, whatever the id says.
pub fn expects_more_than_a_system(script: &str) -> bool {
    let mut start = 0;
    script.split_inclusive('\n').any(|line| {
        let before = &script[..start];
        start += line.len();
        let mut words = line.split_whitespace().map(|it| it.trim_matches(['"', '\'', ';']));
        let path = match words.next() {
            Some("cd") => words.next(),
            Some("sed") => words.next_back(),
            _ => None,
        };
        let own = path.and_then(|path| {
            OWN_FOLDERS.iter().find_map(|it| Some((it, path.strip_prefix(it)?.split('/').next()?)))
        });
        own.is_some_and(|(folder, name)| {
            let mut earlier = before
                .split(folder)
                .skip(1)
                .filter_map(|it| it.split(['/', ' ', '\n', '"', '\'']).next());
            let is_named = earlier.any(|it| it == name || crate::spelling::is_slip(name, it));
            !is_named
                && name.starts_with(char::is_alphanumeric)
                && !Names("bin etc lib share src").has(name)
        })
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Image {
    pub system: System,
    /// The major one.
    pub version: Option<u8>,
    /// It holds a system and no more, unlike one "with_gpu_driver".
    pub is_plain: bool,
}

impl Image {
    /// `None` for a custom image.
    pub fn named(id: &str) -> Option<Self> {
        let id = id.to_ascii_lowercase();
        let (rest, system) =
            SYSTEMS.into_iter().find_map(|(start, it)| Some((id.strip_prefix(start)?, it)))?;
        let mut words = rest.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty());
        let before_the_size = rest.split("x64").next().unwrap_or_default();
        let number =
            before_the_size.split(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty());
        Some(Self {
            system,
            version: number.and_then(|it| it.parse().ok()),
            is_plain: words.all(|word| PLAIN_WORDS.has(word)),
        })
    }

    /// The same after something that we cannot see, such as OOS, may have installed more on it.
    pub fn prepared_if(self, is_prepared: bool) -> Self {
        Self { is_plain: self.is_plain && !is_prepared, ..self }
    }

    pub fn is_debians(self) -> bool {
        matches!(self.system, System::Debian | System::Ubuntu)
    }

    pub fn package_manager(self) -> &'static str {
        match self.system {
            System::Debian | System::Ubuntu => "apt-get",
            System::Suse => "zypper",
            _ => "yum",
        }
    }

    /// As in 402 for 4.2.
    pub fn bash(self) -> Option<u16> {
        use System::*;
        Some(match (self.system, self.version?) {
            (CentOs | Anolis, ..=7) | (Alibaba, ..=2) => 402,
            (Ubuntu, ..=16) | (Debian, ..=8) => 403,
            (CentOs | Anolis | Alma | Rocky, 8) | (Alibaba, 3) | (Ubuntu, 18) | (Debian, 9) => 404,
            (Ubuntu, 20) | (Debian, 10) => 500,
            (CentOs | Alma | Rocky, 9) | (Ubuntu, 22) | (Debian, 11) => 501,
            _ => return None,
        })
    }

    /// Whether it is of the age of CentOS 7, with yum and systemd 219.
    pub fn is_el7(self) -> bool {
        self.bash() == Some(402)
    }

    /// Whether `program` belongs to another family of systems, so that no installer would bring it.
    pub fn is_foreign(self, program: &str) -> bool {
        match program {
            "apk" => true,
            "zypper" => self.system != System::Suse,
            "yum" | "dnf" if self.system == System::Suse => true,
            _ => (if self.is_debians() { OF_RPM } else { OF_DEBIAN }).has(program),
        }
    }

    /// Whether a server that has just booted surely has no `program`.
    pub fn lacks(self, program: &str) -> bool {
        let is_old_or_alibabas = self.is_el7() || self.system == System::Alibaba;
        let is_to_be_installed = match program {
            "dnf" | "unzip" => self.is_el7() && self.system == System::CentOs,
            "git" => is_old_or_alibabas,
            "jq" => is_old_or_alibabas || self.bash().is_some() && self.is_debians(),
            _ => TO_BE_INSTALLED.has(program),
        };
        self.is_foreign(program) || self.is_plain && is_to_be_installed
    }

    /// The `ID`, the `NAME` and the `ID_LIKE` of /etc/os-release.
    pub fn names(self) -> [&'static str; 3] {
        match self.system {
            System::Alibaba => ["alinux", "Alibaba Cloud Linux", "rhel fedora centos anolis"],
            System::Alma => ["almalinux", "AlmaLinux", "rhel centos fedora"],
            System::Anolis => ["anolis", "Anolis OS", "rhel fedora centos"],
            System::CentOs => ["centos", "CentOS Linux", "rhel fedora"],
            System::Debian => ["debian", "Debian GNU/Linux", "debian"],
            System::Fedora => ["fedora", "Fedora Linux", "fedora"],
            System::Rocky => ["rocky", "Rocky Linux", "rhel centos fedora"],
            System::Suse => ["sles", "SUSE Linux", "suse"],
            System::Ubuntu => ["ubuntu", "Ubuntu", "debian"],
        }
    }
}

impl std::fmt::Display for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.names()[1])?;
        self.version.map_or(Ok(()), |version| write!(formatter, " {version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_the_system_its_version_and_whether_more_is_installed() {
        for (id, shown, is_plain) in [
            ("centos_7_9_x64_20G_alibase_20230208.vhd", "CentOS Linux 7", true),
            ("CentOS7_9", "CentOS Linux 7", true),
            ("centos_stream_9_uefi_x64", "CentOS Linux 9", true),
            ("aliyun_3_x64_20G_container_optimized_alibase", "Alibaba Cloud Linux 3", false),
            ("ubuntu_22_04_x64_100G_with_gpu_driver", "Ubuntu 22", false),
            ("debian", "Debian GNU/Linux", true),
        ] {
            let image = Image::named(id).unwrap();
            assert_eq!((image.to_string().as_str(), image.is_plain), (shown, is_plain), "{id}");
        }
        assert_eq!(Image::named("m-bp1gfrkhnal54vvy4aau"), None);
    }
}
