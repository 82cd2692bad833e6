//! Reads the command line of a package manager.

use super::options::Arguments;
use crate::programs::Names;

const APT_VALUED: Names = Names("-a -c -o -t --option --target-release");
const YUM_VALUED: Names = Names(
    "-R -c -d -e -x --add-repo --destdir --disableexcludes --disablerepo --downloaddir --enablerepo \
     --exclude --installroot --releasever --repo --setopt",
);
pub(super) const INSTALLS: Names = Names("add in install groupinstall localinstall reinstall");

pub(super) fn arguments<'a>(program: &str, words: &[&'a str]) -> Arguments<'a> {
    Arguments::mixed(words, if program.starts_with("apt") { APT_VALUED } else { YUM_VALUED })
}

/// The packages, groups and files that a command installs.
pub(super) fn installed_by<'a>(program: &str, words: &[&'a str]) -> Vec<&'a str> {
    let all = arguments(program, words);
    let is_an_install =
        |flag: &&str| ["-i", "-U", "--install"].iter().any(|it| flag.starts_with(it));
    match program {
        "rpm" | "dpkg" if words.iter().any(is_an_install) => all.operands,
        "apk" | "apt" | "apt-get" | "aptitude" | "dnf" | "yum" | "zypper" => {
            let mut operands = all.operands.into_iter();
            operands.find(|it| INSTALLS.has(it));
            operands.collect()
        }
        _ => Vec::new(),
    }
}
