//! What the packages that scripts most often install bring with them. Any other may bring anything.

use crate::programs::Names;

pub struct Package {
    names: Names,
    pub programs: Names,
    pub units: Names,
    /// Those that scripts write in.
    pub folders: Names,
}

const fn package([names, programs, units, folders]: [&'static str; 4]) -> Package {
    Package {
        names: Names(names),
        programs: Names(programs),
        units: Names(units),
        folders: Names(folders),
    }
}

/// They bring no service, and no program that a plain image lacks but one of their own name.
const TOOLS: Package = package([
    "apt-transport-https autoconf automake bash-completion bc bind-utils build-essential bzip2 \
     ca-certificates cmake curl device-mapper-persistent-data dnf dnf-plugins-core dos2unix epel-release \
     expect gcc gcc-c++ gettext gettext-base git gnupg gnupg2 gzip htop iproute jq lsb-release lsof lvm2 \
     make nano nc net-tools openssl openssl-devel pcre-devel perl psmisc python3 rsync socat \
     software-properties-common sshpass sudo tar telnet tmux tree unzip vim wget xz yum-utils zip \
     zlib-devel",
    "",
    "",
    "",
]);

const OTHERS: [Package; 13] = [
    package([
        "docker docker-ce docker.io docker-engine moby-engine",
        "docker dockerd git",
        "docker containerd podman",
        "/etc/docker",
    ]),
    package(["docker-ce-cli docker-buildx-plugin docker-compose-plugin", "docker", "", ""]),
    package(["containerd containerd.io", "", "containerd", "/etc/containerd"]),
    package(["docker-compose", "docker-compose docker dockerd git", "docker containerd", ""]),
    package([
        "nginx nginx-full nginx-light",
        "nginx",
        "nginx",
        "/etc/nginx/conf.d /usr/share/nginx/html /var/log/nginx",
    ]),
    package(["httpd", "httpd", "httpd", "/etc/httpd/conf.d /var/www/html"]),
    package(["apache2", "", "apache2", "/etc/apache2/sites-available /var/www/html"]),
    package([
        "redis redis-server",
        "redis-cli redis-server",
        "redis redis-server redis-sentinel",
        "",
    ]),
    package(["mariadb mariadb-client mysql mysql-client", "mysql mysqladmin", "", ""]),
    package([
        "mariadb-server mysql-community-server mysql-server",
        "mysql mysqladmin",
        "mariadb mysql mysqld",
        "",
    ]),
    package(["java default-jdk default-jre openjdk", "java javac", "", ""]),
    package(["maven", "mvn java javac", "", ""]),
    package(["nodejs npm", "node npm", "", ""]),
];

/// `None` for a package that we do not know, a file or a group.
pub fn named(name: &str) -> Option<&'static Package> {
    let name = without_a_version(name)?;
    [&TOOLS].into_iter().chain(&OTHERS).find(|it| it.names.has(name))
}

/// `nginx` for `nginx=1.2`, `nginx-1.2` or `nginx.x86_64`. `None` for a file.
pub(super) fn without_a_version(name: &str) -> Option<&str> {
    let versions = name.match_indices('-').map(|(at, _)| at);
    let mut versions =
        versions.filter(|at| name[at + 1..].starts_with(|it: char| it.is_ascii_digit()));
    let plain = name[..versions.next().unwrap_or(name.len())].split('=').next()?;
    let is_a_file = name.contains('/') || name.ends_with(".rpm") || name.ends_with(".deb");
    (!is_a_file).then(|| plain.trim_end_matches(".x86_64"))
}

/// Whether it brings no files that a script would read or run, apart from its program.
pub(super) fn is_a_tool(name: &str) -> bool {
    without_a_version(name).is_some_and(|it| TOOLS.names.has(it))
}

pub(super) fn all_units() -> impl Iterator<Item = &'static str> {
    OTHERS.iter().flat_map(|it| it.units.iter())
}
