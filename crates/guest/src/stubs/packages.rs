//! Package managers install nothing, but say what they were asked for, since scripts ask back.

use std::path::Path;
use std::process::ExitCode;

use ros_shell::refusals::Host;

use super::machine::Machine;

/// Some that every image has, and that have no command of their own name.
const STOCK: [&str; 8] = [
    "ca-certificates",
    "centos-release",
    "coreutils",
    "glibc",
    "kernel",
    "libc6",
    "openssh-server",
    "systemd",
];

pub(super) fn answer(program: &str, words: &[String]) -> ExitCode {
    if program == "dpkg" && words == ["--print-architecture"] {
        println!("{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
    }
    let (machine, names) = (Machine::load(), asked_about(program, words));
    let is_there = |name: &str| {
        machine.inventory().packages.iter().any(|it| it.contains(name))
            || STOCK.contains(&name)
            || Path::new("/usr/bin").join(name).exists()
    };
    let Some(missing) = names.into_iter().find(|name| !is_there(name)) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("package {missing} is not installed");
    ExitCode::FAILURE
}

/// The packages of which the command asks whether they are installed.
fn asked_about<'a>(program: &str, words: &'a [String]) -> Vec<&'a str> {
    let operands = words.iter().map(String::as_str).filter(|word| !word.starts_with(['-', '%']));
    match (program, words.first().map_or("", String::as_str)) {
        ("rpm", "-q" | "-qi" | "--query") | ("dpkg", "-s" | "-l" | "--status" | "--list") => {
            operands.collect()
        }
        _ if operands.clone().take(2).eq(["list", "installed"]) => operands.skip(2).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_query_asks_about_a_package() {
        for (line, expected) in [
            ("yum -y localinstall a.rpm b", &[][..]),
            ("rpm -q --qf %{VERSION} a", &["a"]),
            ("yum -q list installed a", &["a"]),
            ("dpkg -l", &[]),
            ("rpm --import key", &[]),
        ] {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(asked_about(&words[0], &words[1..]), expected, "{line}");
        }
    }
}
