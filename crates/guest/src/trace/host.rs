//! Looks at what a command touched, to find whether a real server would have had more.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ros_model::Lack;
use ros_shell::base_name;
use ros_shell::programs::{CLIENTS, LOOKUPS, Names, is_a_probe};
use ros_shell::refusals::{Refusal, missing_program};

use super::command::Command;
use super::handle::holds_a_handle;
use super::omissions::{Omission, Omissions, Reach};
use super::spelling;
use crate::first_boot;
use crate::link::Boot;
use crate::stubs::catalog;
use crate::stubs::machine::Machine;

/// On the host's disk, so that it outlasts a reboot.
const OMISSIONS: &str = "/var/lib/simulated-omissions";

/// Where even a stock image has much that a simulated host has not.
const SYSTEM_FOLDERS: Names = Names("bin boot etc lib lib64 run sbin usr var");
const PLAIN_DEVICES: Names =
    Names("/dev /dev/null /dev/zero /dev/stdin /dev/stdout /dev/stderr /dev/random /dev/urandom");

/// They ask what is running.
pub(super) const SERVICE_PROBES: Names =
    Names("ps pgrep pidof pkill killall netstat ss lsof fuser jps top");
const MACHINE_PROBES: Names =
    Names("uname arch nproc free df lscpu lspci lsmod mountpoint findmnt id getent getconf ldd");

/// What lies behind a command's result.
pub(super) enum Finding {
    Lack(Lack),
    /// This file is not there, for this lack.
    Missing(PathBuf, Lack),
    Refused(Refusal),
    Misspelt {
        typed: String,
        meant: String,
    },
    /// A file of the script's own making.
    NotExecutable(String),
}

pub(super) struct Host {
    has_a_stock_image: bool,
    made_up: Vec<(String, Lack)>,
    omissions: Omissions,
    /// The names of the files that its commands have named, and found.
    named: HashSet<String>,
    /// The files and folders that the user has supplied.
    supplied: Vec<PathBuf>,
    /// The folders inside the author's repository. We know all that they hold.
    repository_folders: HashSet<PathBuf>,
    /// The supplied files that have no content.
    unfilled: Vec<PathBuf>,
}

impl Host {
    pub(super) fn new(boot: &Boot) -> Self {
        let stored = fs::read(OMISSIONS).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let supplied = Vec::from_iter(boot.supplied.iter().map(PathBuf::from));
        let is_empty =
            |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0);
        let mut host = Self {
            supplied: supplied.clone(),
            repository_folders: (boot.repository.iter().filter_map(|it| Path::new(it).parent()))
                .filter(|it| *it != Path::new(ros_model::REPOSITORY_FOLDER))
                .map(Path::to_owned)
                .collect(),
            unfilled: supplied.iter().filter(is_empty).cloned().collect(),
            has_a_stock_image: boot.has_a_stock_image,
            made_up: boot.made_up.clone(),
            omissions: stored.unwrap_or_default(),
            named: HashSet::new(),
        };
        host.note_made(&supplied);
        host.note_made(&Vec::from_iter(boot.repository.iter().map(PathBuf::from)));
        host
    }

    pub(super) fn add(&mut self, omission: Omission) {
        self.omissions.add(omission);
    }

    pub(super) fn save(&self) {
        // A script may have removed the folder, and the next boot then knows less.
        let _ = serde_json::to_vec(&self.omissions).map(|json| fs::write(OMISSIONS, json));
    }

    pub(super) fn note_made(&mut self, paths: &[PathBuf]) {
        let names = paths.iter().flat_map(|path| path.iter()).filter_map(|name| name.to_str());
        self.named
            .extend(names.take(100_000_usize.saturating_sub(self.named.len())).map(str::to_owned));
    }

    /// The empty download that a command uses.
    pub(super) fn download_in(&mut self, command: &Command) -> Option<Lack> {
        let is_a_use = !Names("chmod chown rm ls").has(command.program());
        command
            .needed()
            .iter()
            .filter(|_| is_a_use)
            .find_map(|path| self.omissions.use_download(path))
    }

    /// What a program that we cannot see into may have gone without.
    pub(super) fn anything(&self, name: &str) -> Option<Lack> {
        let image =
            || (!self.has_a_stock_image).then(|| Lack::Image(format!("the result of {name}")));
        self.omissions.latest().or_else(image)
    }

    /// What a file whose name we do not have may lack.
    pub(super) fn any_input(&self) -> Option<Lack> {
        self.omissions.latest_download().or_else(|| self.anything("read"))
    }

    /// Why a command that a stub refuses might work on a server: it holds a made-up value, or names
    /// something that a branch which was not taken would have made.
    pub(super) fn excuse_for(&self, command: &Command) -> Option<Lack> {
        let line = command.words.join(" ");
        self.made_up_in(&line).or_else(|| self.omissions.skipped(&line))
    }

    /// Why the answer of a command that asks about the host is not a server's.
    pub(super) fn probed_by(&self, command: &Command, is_captured: bool) -> Option<Lack> {
        let program = command.program();
        let named = || self.omissions.named(&command.operands().collect::<Vec<_>>().join(" "));
        let follows_a_log = program == "tail"
            && is_captured
            && command.words.iter().any(|it| it.starts_with('-') && it.contains(['f', 'F']))
            && !command.words.iter().any(|it| it.starts_with("--pid"));
        match program {
            _ if SERVICE_PROBES.has(program) => {
                named().or(self.omissions.latest()).or(Some(Lack::Machine(program.into())))
            }
            _ if LOOKUPS.has(program)
                && command.operands().all(|it| Machine::load().is_sure_of(it)) =>
            {
                None
            }
            _ if LOOKUPS.has(program) => named().or(command
                .operands()
                .next()
                .map(|it| Lack::Image(format!("whether there is a {it}")))),
            _ if MACHINE_PROBES.has(program) => Some(Lack::Machine(program.into())),
            _ if follows_a_log => self.anything(program),
            _ => None,
        }
    }

    /// Call it for a command that failed with `status`, or whose answer the script uses.
    pub(super) fn inspect(
        &mut self,
        command: &Command,
        status: u8,
        is_stubbed: bool,
    ) -> Option<Finding> {
        let program = command.program();
        let (needed, written) = (command.needed(), command.written());
        let mut missing = needed.iter().filter_map(|path| Some((path, first_missing(path)?)));
        if let Some((path, part)) = missing.find(|(path, _)| !is_the_kernels(path)) {
            return Some(self.explain_missing(path, &part));
        }
        let may_be_missing =
            || !command.is_plain() || missing_program(program, &Machine::load()).is_some();
        if status == 127 && may_be_missing() && !command.words[0].contains('/') {
            return Some(self.explain_not_found(program, is_a_probe(&command.words[1..])));
        }
        // A file that was supplied for a download has brought its folders with it.
        let is_brought = |folder: &&str| self.supplied.iter().any(|it| it.starts_with(folder));
        if let Some(folder) =
            command.operands().find(is_brought).filter(|_| program == "mkdir" && status != 0)
        {
            return Some(Finding::Lack(Lack::Image(folder.into())));
        }
        let own = needed.first().filter(|it| it.ends_with(program) && self.named.contains(program));
        let lacks_x = |it: &&PathBuf| it.metadata().is_ok_and(|it| it.mode() & 0o111 == 0);
        if let Some(path) = own.filter(lacks_x).filter(|_| status == 126) {
            return Some(Finding::NotExecutable(path.display().to_string()));
        }
        // A copy that no stub hides, such as the pip of a virtual environment.
        let installs = |word: &String| {
            let kind = catalog::kind(base_name(word));
            matches!(kind, Some(catalog::Kind::Remote | catalog::Kind::Packages))
        };
        let is_a_module = command.words.get(1).is_some_and(|it| it == "-m");
        let installer = command.words.get(if is_a_module { 2 } else { 0 });
        if status != 0 && !is_stubbed && installer.is_some_and(installs) {
            return Some(Finding::Lack(Lack::Network));
        }
        let touched = || needed.iter().chain(&written);
        let shown = |path: &PathBuf| path.display().to_string();
        let line = command.words.join(" ");
        let is_a_client = CLIENTS.has(program) || line.contains("/dev/tcp/");
        let is_a_signal = holds_a_handle(&line);
        let lack = match touched().find(|path| is_the_kernels(path)) {
            _ if is_a_signal => None,
            _ if is_a_client && status != 0 => self.anything(program),
            Some(path) if !path.starts_with("/dev/tcp") => Some(Lack::Kernel(shown(
                written.iter().find(|it| is_the_kernels(it)).unwrap_or(path),
            ))),
            _ => {
                let is_read = |path: &&PathBuf| !written.iter().any(|it| it.parent() == Some(path));
                let read = needed
                    .iter()
                    .filter(is_read)
                    .skip(usize::from(command.words.first().is_some_and(|it| it.contains('/'))));
                let stock = read
                    .chain(written.iter().filter(|_| status != 0))
                    .find(|path| self.is_the_images(path));
                // We have the name of a stock image's system right, though not its version.
                let asks_only_the_name = self.has_a_stock_image
                    && status != 0
                    && program == "grep"
                    && !line.contains(|it: char| it.is_ascii_digit());
                let stock =
                    stock.filter(|path| !(asks_only_the_name && path.ends_with("os-release")));
                stock.map(|path| Lack::Image(shown(path)))
            }
        };
        lack.or_else(|| self.made_up_in(&line).filter(|_| !is_a_signal)).map(Finding::Lack)
    }

    /// What the `code` of a failed interpreter names, and the host went without: a program or a
    /// package of a stub's, or a file of the system's.
    pub(super) fn missed_by_code(&self, code: &str) -> Option<Lack> {
        let mut paths = code.split(|it: char| !it.is_alphanumeric() && !"/._-".contains(it));
        let is_missing = |it: &&str| {
            it.starts_with('/') && is_in(Path::new(it), SYSTEM_FOLDERS) && !Path::new(it).exists()
        };
        self.omissions
            .named(code)
            .or_else(|| paths.find(is_missing).map(|it| Lack::Image(it.into())))
    }

    /// The real value that `text` lacks, if it holds a made-up one.
    pub(super) fn made_up_in(&self, text: &str) -> Option<Lack> {
        self.made_up.iter().find(|(value, _)| text.contains(value)).map(|(_, it)| it.clone())
    }

    /// Whether what lies at `path` is this machine's or made up, where a server has its own.
    fn is_the_images(&self, path: &Path) -> bool {
        let is_ours =
            path.file_name().and_then(|it| it.to_str()).is_some_and(|it| self.named.contains(it));
        let is_in_usr = path.starts_with("/usr") && !path.starts_with("/usr/local");
        path == Path::new("/")
            || first_boot::is_stock(path)
            || self.unfilled.iter().any(|it| it == path)
            || is_in_usr && !is_ours
            || path.is_dir() && is_in(path, SYSTEM_FOLDERS) && !is_ours
    }

    /// `part` is the first folder or file of `path` that does not exist.
    fn explain_missing(&self, path: &Path, part: &Path) -> Finding {
        let shown = path.display().to_string();
        let (named, guess) = (self.omissions.named(&shown), self.omissions.reaching(path));
        // A service may well make `logs` beside the script's `log`, but never `lgo`.
        let may_be_left_out = named.is_some() || guess.is_some();
        let is_own = |name: &str| self.named.contains(name) && !may_be_left_out;
        if let Some(meant) = spelling::meant_path(part, is_own) {
            return Finding::Misspelt {
                typed: part.display().to_string(),
                meant: meant.display().to_string(),
            };
        }
        let is_known = part.parent().is_some_and(|it| self.repository_folders.contains(it));
        let custom = || (!self.has_a_stock_image && !is_known).then(|| Lack::Image(shown.clone()));
        let stock = || is_in(path, SYSTEM_FOLDERS).then(|| Lack::Image(shown.clone()));
        let guess = guess.map(|lack| Lack::Guess { path: shown.clone(), lack: lack.into() });
        Finding::Missing(
            path.to_owned(),
            named.or_else(custom).or(guess).or_else(stock).unwrap_or(Lack::Absent(shown.clone())),
        )
    }

    fn explain_not_found(&mut self, program: &str, is_a_probe: bool) -> Finding {
        if let Some(meant) = spelling::meant_program(program) {
            return Finding::Misspelt { typed: program.into(), meant: meant.into() };
        }
        if let Some(mut refusal) = missing_program(program, &Machine::load()) {
            refusal.may_be_meant |= is_a_probe;
            if refusal.may_be_in_the_image {
                self.add(Omission::new(
                    Lack::Uninstalled(refusal.with_help()),
                    Reach::Anywhere,
                    [program],
                ));
            }
            return Finding::Refused(refusal);
        }
        let lack = self.omissions.named(program).unwrap_or_else(|| Lack::Program(program.into()));
        self.add(Omission::new(lack.clone(), Reach::Anywhere, [program]));
        Finding::Lack(lack)
    }
}

fn is_in(path: &Path, folders: Names) -> bool {
    path.iter().nth(1).and_then(|top| top.to_str()).is_some_and(|top| folders.has(top))
}

fn is_the_kernels(path: &Path) -> bool {
    is_in(path, Names("dev proc sys"))
        && !PLAIN_DEVICES.has(&path.to_string_lossy())
        && !["/dev/fd", "/dev/shm"].iter().any(|folder| path.starts_with(folder))
}

/// The start of `path` up to the first part that does not exist. A `*` must match something.
fn first_missing(path: &Path) -> Option<PathBuf> {
    let mut start = PathBuf::new();
    for part in path {
        if let Some((prefix, suffix)) = part.to_string_lossy().split_once('*') {
            let suffix = suffix.rsplit('*').next().unwrap_or_default();
            let mut names =
                fs::read_dir(&start).into_iter().flatten().flatten().map(|it| it.file_name());
            let matches = names.any(|it| {
                it.to_str().is_some_and(|it| it.starts_with(prefix) && it.ends_with(suffix))
            });
            return (!matches).then(|| start.join(part));
        }
        start.push(part);
        if !start.exists() {
            return Some(start);
        }
    }
    None
}
