//! Commands that need an account or a file to be there, or an account not to be.

use super::host::{File, Host};
use super::options::Arguments;
use super::refusal::{Fault, Refusal};
use crate::programs::Names;

/// Some plain image has each, as a user or a group.
const STOCK: Names = Names(
    "adm admin backup bin centos chrony daemon dbus debian disk ecs-user ftp games lp mail nfsnobody nobody \
     nogroup operator polkitd postfix root rpc sshd staff sudo sys syslog ubuntu users wheel www-data",
);

pub(super) fn judge(program: &str, words: &[&str], host: &dyn Host) -> Option<Refusal> {
    let missing = |path: &&str| {
        let (help, error) =
            (host.misses(path)?, format!("{program}: {path}: No such file or directory"));
        Some(
            Refusal::new(Fault::Command, 1, [&error, &format!("there is no {path}"), &help])
                .perhaps_a_question(),
        )
    };
    match program {
        "chown" => {
            let all = Arguments::mixed(words, Names(""));
            let user = all.verb().split([':', '.']).next().filter(|_| !all.has("--reference"))?;
            of_a_user(user, host).or_else(|| all.rest().iter().find_map(missing))
        }
        "su" | "runuser" => {
            let all = Arguments::mixed(words, Names("-c -lc -g -s -u --command --shell"));
            let named = all.operands.iter().copied().find(|it| *it != "-");
            of_a_user(all.values("-u").next().or(named)?, host)
        }
        "sudo" => of_a_user(Arguments::leading(words, |it| it == "-u").values("-u").next()?, host),
        "usermod" => of_a_user(words.last().filter(|_| words[0].starts_with('-'))?, host),
        "mount" if words.len() > 1 => {
            words.last().filter(|it| it.starts_with('/')).and_then(missing)
        }
        "useradd" | "groupadd" if !words.iter().any(|it| ["-f", "--force"].contains(it)) => {
            let (file, name) =
                (if program == "useradd" { "/etc/passwd" } else { "/etc/group" }, words.last()?);
            let follows_an_option = words.len() > 1
                && !["-m", "-M", "-r"].contains(&words[words.len() - 2])
                && words[words.len() - 2].starts_with('-');
            let error = format!("{program}: '{name}' already exists");
            let refusal = Refusal::new(
                Fault::Command,
                9,
                [&error, &format!("{name} exists already"), "test for it first"],
            );
            (!follows_an_option && is_listed(name, file, host)?)
                .then_some(Refusal { may_be_meant: true, ..refusal })
        }
        _ => None,
    }
}

/// `None` if the file is not known.
fn is_listed(name: &str, file: &str, host: &dyn Host) -> Option<bool> {
    let File::Text { text, .. } = host.file(file) else { return None };
    text.starts_with("root:").then(|| text.lines().any(|line| line.split(':').next() == Some(name)))
}

fn of_a_user(name: &str, host: &dyn Host) -> Option<Refusal> {
    let is_known = host.is_accounted_for() && host.inventory().accounts_for_files();
    if !is_known || may_be_stock(name) || is_listed(name, "/etc/passwd", host)? {
        return None;
    }
    let texts = [
        &format!("invalid user: '{name}'"),
        &format!("there is no user {name}"),
        "add the user first",
    ];
    let refusal = Refusal::new(Fault::Command, 1, texts).perhaps_a_question();
    Some(Refusal { may_be_in_the_image: host.has_nothing_set_up(), ..refusal })
}

fn may_be_stock(name: &str) -> bool {
    STOCK.has(name) || !name.starts_with(|it: char| it.is_ascii_alphabetic()) || !name.is_ascii()
}

/// For the `owner` of a file that cloud-init writes before it adds users and installs packages.
pub fn of_an_owner(owner: &str, image: Option<crate::images::Image>) -> Option<Refusal> {
    let user = owner.split(':').next().filter(|it| !may_be_stock(it))?;
    let why = format!("there is no user {user} yet, and cloud-init writes no file after this one");
    let texts = [&why, &why, "add `defer: true`, or change the owner in runcmd"];
    image.filter(|it| it.is_plain).map(|_| Refusal::new(Fault::Command, 1, texts))
}
