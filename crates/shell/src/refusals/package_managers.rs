//! Package managers ask before they change anything, and a script has nobody to answer.

use super::host::Host;
use super::installs::{INSTALLS, arguments};
use super::options::{Arguments, is_unknown};
use super::refusal::{Fault, Refusal};
use crate::programs::Names;

/// These ask, whenever they have work. To remove may well be no work.
const CHANGES: Names = Names(
    "dist-upgrade distro-sync downgrade full-upgrade groupinstall in install localinstall reinstall \
     update upgrade",
);
const REMOVES: Names = Names("erase purge remove");
const OTHER_VERBS: Names = Names("autoremove clean download list makecache repolist search");
/// To install these asks a question only on a day when they have an update.
const IN_EVERY_IMAGE: Names = Names("ca-certificates curl gnupg gzip openssl sudo tar wget");
/// With one of these, it does not ask.
const ANSWERS: &str = "--assume-no --assume-yes --assumeno --assumeyes --downloadonly --dry-run --help \
     --no-confirm --non-interactive --print-uris --simulate --yes";
/// Where a script may have put the answer.
const SETTINGS: [&str; 3] = ["/etc/yum.conf", "/etc/dnf/dnf.conf", "/etc/apt/apt.conf"];
const APT_SETTINGS: &str = "/etc/apt/apt.conf.d";

pub(super) fn judge(program: &str, words: &[&str], host: &dyn Host) -> Option<Refusal> {
    let (all, is_apt) = (arguments(program, words), program.starts_with("apt"));
    let (verb, names) = match &all.operands[..] {
        ["group" | "groups" | "module", verb, names @ ..] | [verb, names @ ..] => (*verb, names),
        [] => return None,
    };
    let is_installed = |name: &&str| host.inventory().packages.contains(*name);
    let asks = match verb {
        // It only fetches the lists.
        "update" if is_apt => false,
        _ if REMOVES.has(verb) => names.iter().any(is_installed),
        _ if INSTALLS.has(verb) => {
            !names.iter().all(|it| is_installed(it) || IN_EVERY_IMAGE.has(it))
        }
        _ if CHANGES.has(verb) => true,
        _ if OTHER_VERBS.has(verb) => false,
        _ => {
            let mut known = [CHANGES, REMOVES, OTHER_VERBS].into_iter();
            return known.find_map(|it| Refusal::of_a_verb((program, verb), it, 1));
        }
    };
    if !asks || words.iter().any(|it| is_unknown(it)) || is_answered(program, &all, words, host) {
        return None;
    }
    let (error, when) = match program {
        _ if is_apt => {
            ("Do you want to continue? [Y/n] Abort.", " as soon as a package needs another")
        }
        "zypper" => ("Cannot read input: bad stream or EOF.", ""),
        _ => ("Is this ok [y/N]: Operation aborted.", ""),
    };
    let why = format!("{program} asks before it goes on{when}, and nobody is there to answer");
    Some(Refusal::new(Fault::NeedsInput, 1, [error, &why, "add -y"]))
}

fn is_answered(program: &str, all: &Arguments, words: &[&str], host: &dyn Host) -> bool {
    let says_yes = |text: &str| {
        let text = text.to_lowercase().replace('-', "");
        text.contains("assumeyes") && !text.contains("assumeyes=0")
    };
    let is_set = || {
        let parts =
            host.names_in(APT_SETTINGS).into_iter().map(|it| format!("{APT_SETTINGS}/{it}"));
        let mut files = SETTINGS.map(String::from).into_iter().chain(parts);
        files.any(|path| host.text(&path).is_some_and(|it| says_yes(&it)))
    };
    let is_quiet = || words.iter().any(|it| it.starts_with("-qq") || *it == "-q=2");
    all.has_letter('y')
        || all.has(ANSWERS)
        || words.iter().any(|it| says_yes(it))
        || program == "zypper" && all.has_letter('n')
        || program.starts_with("apt") && (all.has("-s") || is_quiet())
        || is_set()
        || host.may_answer_yes()
}
