//! Package managers install nothing, but remember what they were asked for, since scripts ask back.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// One name or file a line. It lies on the host's disk, so it outlasts a reboot.
const INSTALLED: &str = "/var/lib/simulated-packages";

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

#[derive(Debug, PartialEq)]
enum Request<'a> {
    Install(Vec<&'a str>),
    /// Whether each of these is installed.
    Query(Vec<&'a str>),
    Architecture,
    Other,
}

pub(super) fn run(program: &str, words: &[String]) -> ExitCode {
    match parse(program, words) {
        Request::Install(names) => {
            // A script may have removed the folder; then later queries fail, and no more.
            let list = File::options().create(true).append(true).open(INSTALLED);
            let _ = list.and_then(|mut list| writeln!(list, "{}", names.join("\n")));
        }
        Request::Query(names) => {
            let installed = fs::read_to_string(INSTALLED).unwrap_or_default();
            let present = |name: &str| {
                installed.contains(name)
                    || STOCK.contains(&name)
                    || Path::new("/usr/bin").join(name).exists()
            };
            if let Some(missing) = names.into_iter().find(|name| !present(name)) {
                eprintln!("package {missing} is not installed");
                return ExitCode::FAILURE;
            }
        }
        Request::Architecture => {
            println!("{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
        }
        Request::Other => {}
    }
    ExitCode::SUCCESS
}

fn parse<'a>(program: &str, words: &'a [String]) -> Request<'a> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let operands = || words.iter().copied().filter(|word| !word.starts_with(['-', '%']));
    let after = |verb: &str| operands().skip_while(|word| !word.ends_with(verb)).skip(1).collect();
    match (program, &words[..]) {
        ("dpkg", ["--print-architecture"]) => Request::Architecture,
        ("rpm", ["-q" | "-qi" | "--query", ..])
        | ("dpkg", ["-s" | "-l" | "--status" | "--list", ..]) => {
            Request::Query(operands().collect())
        }
        ("rpm" | "dpkg", [first, ..])
            if ["-i", "-U", "--install"].iter().any(|flag| first.starts_with(flag)) =>
        {
            Request::Install(operands().collect())
        }
        _ if operands().take(2).eq(["list", "installed"]) => Request::Query(after("installed")),
        _ if operands().any(|word| word.ends_with("install")) => Request::Install(after("install")),
        _ => Request::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installs_and_queries_are_told_apart() {
        for (line, expected) in [
            ("yum -y localinstall a.rpm b", Request::Install(vec!["a.rpm", "b"])),
            ("rpm -Uvh a.rpm", Request::Install(vec!["a.rpm"])),
            ("rpm -q --qf %{VERSION} a", Request::Query(vec!["a"])),
            ("yum -q list installed a", Request::Query(vec!["a"])),
            ("dpkg -l", Request::Query(Vec::new())),
            ("rpm --import key", Request::Other),
            ("apt-get", Request::Other),
        ] {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(parse(&words[0], &words[1..]), expected, "{line}");
        }
    }
}
