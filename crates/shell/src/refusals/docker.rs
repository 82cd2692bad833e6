//! `docker` and `docker compose` read their files, and may need a terminal.

use super::compose_file;
use super::host::{File, Host};
use super::options::{Arguments, is_unknown};
use super::refusal::{Fault, Refusal};
use crate::programs::Names;

const VERBS: Names = Names(
    "attach build commit compose create exec images inspect kill load login logout logs network pull \
     push rename restart rm rmi run save search start stats stop system tag update volume wait",
);
const COMPOSE_VERBS: Names =
    Names("build config create down exec logs ps pull push restart run start stop up");
/// The rarer commands of both. They are no slips, and no slip is taken to mean them.
const OTHER_VERBS: Names = Names(
    "attach builder buildx commit config context cp diff events export history images import info init kill \
     list ls manifest pause plugin port prune ps publish rm scale stack stats top trust unpause version \
     volumes wait watch",
);
/// The options of `run` and `exec` that take no value.
const SWITCHES: Names = Names(
    "--detach --init --interactive --no-healthcheck --oom-kill-disable --privileged --publish-all \
     --quiet --read-only --rm --tty",
);
const COMPOSE_VALUED: Names = Names(
    "-f -p --ansi --env-file --file --log-level --parallel --profile --progress --project-directory \
     --project-name",
);
/// Compose takes the first of these that is there.
const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];

/// The subcommand of `docker`, and what follows it. `None` if it talks to another daemon.
pub(super) fn subcommand<'a, 'b>(words: &'b [&'a str]) -> Option<(&'a str, &'b [&'a str])> {
    match words {
        ["container" | "image", verb, rest @ ..] | [verb, rest @ ..] => {
            (!verb.starts_with('-')).then_some((verb, rest))
        }
        [] => None,
    }
}

/// The arguments of `run` or `exec`.
pub(super) fn container_arguments<'a>(words: &[&'a str]) -> Arguments<'a> {
    Arguments::leading(words, |option| match option.strip_prefix("--") {
        Some(_) => !SWITCHES.has(option),
        // In `-dp 80:80` the last letter takes the next word, and in `-p80:80` it has its value.
        None => option[1..].trim_start_matches(['d', 'i', 't', 'P', 'q']).len() == 1,
    })
}

/// Whether a switch of `run` or `exec` is on, as the `d` of `-itd` is.
pub(super) fn is_on(words: &[&str], all: &Arguments, letter: char, long: &'static str) -> bool {
    let options = &words[..words.len() - all.operands.len()];
    let switches = |word: &&str| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        letters.chars().take_while(|it| "ditPq".contains(*it)).any(|it| it == letter)
    };
    options.iter().any(switches) || all.has(long)
}

pub(super) fn compose_arguments<'a>(words: &[&'a str]) -> Arguments<'a> {
    Arguments::leading(words, |option| COMPOSE_VALUED.has(option))
}

pub(super) fn judge(words: &[&str], host: &dyn Host) -> Option<Refusal> {
    let (verb, words) = subcommand(words)?;
    let missing = |path: &str| {
        let (why, help) = (format!("there is no {path}"), host.misses(path)?);
        Some(Refusal::new(
            Fault::Command,
            1,
            [&format!("open {path}: no such file or directory"), &why, &help],
        ))
    };
    let own = match verb {
        "compose" => return judge_compose(words, "", host),
        "run" | "exec" => {
            let all = container_arguments(words);
            needs_a_terminal(words, &all).or_else(|| all.values("--env-file").find_map(missing))
        }
        "load" => {
            Arguments::mixed(words, Names("-i --input")).values("-i --input").find_map(missing)
        }
        "build" => {
            let all = Arguments::mixed(words, Names("-f --file"));
            let context = words.last().filter(|it| it.starts_with(['.', '/']));
            let file = all.values("-f --file").next().map(str::to_owned);
            missing(&file.or(context.map(|it| format!("{it}/Dockerfile")))?)
        }
        _ if OTHER_VERBS.has(verb) => None,
        _ => Refusal::of_a_verb(("docker", verb), VERBS, 1),
    };
    own.or_else(|| has_no_daemon(host).filter(|_| Names("build exec load pull run").has(verb)))
}

fn needs_a_terminal(words: &[&str], all: &Arguments) -> Option<Refusal> {
    let is_on = |letter, long| is_on(words, all, letter, long);
    let may_hold_options = is_unknown(all.verb()) && all.operands.len() > 1;
    let needs_one = is_on('t', "--tty") && is_on('i', "--interactive") && !is_on('d', "--detach");
    let texts = [
        "the input device is not a TTY",
        "docker needs a terminal for -it, and a script has none",
        "leave out -t",
    ];
    (needs_one && !may_hold_options).then(|| Refusal::new(Fault::NeedsInput, 1, texts))
}

/// An RPM package does not start its service, as a Debian one does.
fn has_no_daemon(host: &dyn Host) -> Option<Refusal> {
    let inventory = host.inventory();
    let is_stopped = host.is_accounted_for()
        && host.image().is_some_and(|it| !it.is_debians())
        && inventory.packages.contains("docker-ce")
        && !inventory.has_started_something;
    let texts = [
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
        "Docker is installed, but its daemon has not been started",
        "run `systemctl enable --now docker` first",
    ];
    is_stopped.then(|| Refusal::new(Fault::Command, 1, texts))
}

/// `folder` is where it runs, if that is not the script's own.
pub(super) fn judge_compose(words: &[&str], folder: &str, host: &dyn Host) -> Option<Refusal> {
    let all = compose_arguments(words);
    if !Names("build config create pull run up").has(all.verb()) {
        return Refusal::of_a_verb(("compose", all.verb()), COMPOSE_VERBS, 1)
            .filter(|_| !OTHER_VERBS.has(all.verb()));
    }
    let at = |path: &str| match folder {
        _ if folder.is_empty() || path.starts_with('/') => path.to_owned(),
        _ => format!("{}/{path}", folder.trim_end_matches('/')),
    };
    let exists = |path: &String| matches!(host.file(path), File::Text { .. } | File::Unread);
    let refusal = |why: &str, help: &str| Refusal::new(Fault::ComposeFile, 1, [why, why, help]);
    let mut paths = Vec::from_iter(all.values("-f --file").map(at));
    if let Some((path, help)) = paths.iter().find_map(|it| Some((it, host.misses(it)?))) {
        return Some(refusal(&format!("there is no {path}"), &help));
    }
    // Either may name other files.
    if all.has("--project-directory")
        || host.text(&at(".env")).is_some_and(|it| it.contains("COMPOSE_"))
    {
        return None;
    }
    if paths.is_empty() {
        let usual = COMPOSE_FILES.map(at);
        let is_above = || {
            let folders = ["..", "../..", "../../.."];
            folders
                .iter()
                .any(|up| COMPOSE_FILES.iter().any(|it| exists(&at(&format!("{up}/{it}")))))
        };
        let Some(found) = usual.iter().find(|it| exists(it)) else {
            let help = usual.iter().find_map(|it| host.misses(it)).filter(|_| !is_above())?;
            return Some(refusal("compose finds no file of its own in this folder", &help));
        };
        let overrides = usual.iter().map(|it| it.replace(".y", ".override.y")).filter(exists);
        paths.extend([found.clone()].into_iter().chain(overrides));
    }
    let of_a_file = |path: &String| {
        let beside = |name: &str| match path.rsplit_once('/') {
            Some((folder, _)) if !name.starts_with('/') => host.misses(&format!("{folder}/{name}")),
            _ => host.misses(name),
        };
        let (why, help) = compose_file::defect(&host.text(path)?, paths.len() == 1, &beside)?;
        Some(refusal(&format!("{path}: {why}"), &help))
    };
    paths
        .iter()
        .find_map(of_a_file)
        .or_else(|| has_no_daemon(host).filter(|_| all.verb() != "config"))
}
