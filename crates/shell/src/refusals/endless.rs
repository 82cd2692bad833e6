//! Commands that run until they are killed.

use super::docker::{compose_arguments, container_arguments, is_on, subcommand};
use super::options::{Arguments, is_unknown};
use crate::base_name;
use crate::programs::Names;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Endless {
    /// Otherwise it ends when its container does, which may be a job.
    pub is_certain: bool,
    pub help: &'static str,
}

pub fn never_returns(words: &[&str]) -> Option<Endless> {
    let (path, words) = words.split_first()?;
    let all = Arguments::mixed(words, Names(""));
    let certain = |holds: bool, help| holds.then_some(Endless { is_certain: true, help });
    let follows = all.has_letter('f') || all.has("--follow");
    const UNFOLLOW: &str = "leave out -f";
    const DETACH: &str = "run it as a service, or put `&` after it";
    match base_name(path) {
        "tail" => certain(
            (follows || all.has_letter('F')) && !all.has("--pid") && !all.operands.is_empty(),
            UNFOLLOW,
        ),
        "journalctl" => certain(all.has("-f -af -ef -fu -xf -xef --follow"), UNFOLLOW),
        "ping" => certain(
            !all.has_letter('c') && !all.has_letter('w') && !all.operands.is_empty(),
            "add -c 3",
        ),
        "sleep" => certain(words == ["infinity"], "remove it"),
        "watch" => certain(!all.has("-g --chgexit -e --errexit"), "use a loop that ends"),
        "nginx" => certain(words.iter().any(|it| it.contains("daemon off")), DETACH),
        "dockerd" => certain(words.is_empty(), DETACH),
        "kubectl" if ["port-forward", "proxy"].contains(&all.verb()) => certain(true, DETACH),
        "kubectl" => certain(all.verb() == "get" && all.has("-w --watch"), "use `kubectl wait`"),
        name if name.starts_with("python") => {
            certain(words.starts_with(&["-m", "http.server"]), DETACH)
        }
        "docker-compose" => of_compose(words),
        "docker" => match subcommand(words)? {
            ("compose", words) => of_compose(words),
            ("run", words) => certain(is_a_service_in_the_foreground(words), "add -d"),
            ("logs", _) => follows.then_some(Endless { is_certain: false, help: UNFOLLOW }),
            ("stats", _) => certain(!all.has("--no-stream"), "add --no-stream"),
            _ => None,
        },
        _ => None,
    }
}

fn of_compose(words: &[&str]) -> Option<Endless> {
    let all = compose_arguments(words);
    let own = Arguments::mixed(all.rest(), Names(""));
    let ends =
        "--abort-on-container-exit --detach --dry-run --exit-code-from --help --no-start --wait";
    let (holds, help) = match all.verb() {
        _ if all.rest().iter().any(|it| is_unknown(it)) => return None,
        "up" => (!own.has_letter('d') && !own.has(ends), "add -d"),
        "logs" => (own.has_letter('f') || own.has("--follow"), "leave out -f"),
        _ => return None,
    };
    // One service that is named may be a job, such as a migration.
    holds.then_some(Endless { is_certain: own.operands.is_empty(), help })
}

/// Only a service publishes a port or is to be restarted. With a command of its own, it may be a job all the same.
fn is_a_service_in_the_foreground(words: &[&str]) -> bool {
    let all = container_arguments(words);
    let is_restarted = all.values("--restart").any(|it| ["always", "unless-stopped"].contains(&it));
    let is_published = all.has("-p --publish") && all.operands.len() == 1 && !all.has("--rm");
    let may_hold_options = is_unknown(all.verb()) && all.operands.len() > 1;
    (is_restarted || is_published) && !is_on(words, &all, 'd', "--detach") && !may_hold_options
}
