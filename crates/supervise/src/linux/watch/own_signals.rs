//! Finds the signals that a script sends by itself, as with its own CurlCli line.
//!
//! A call of ros-notify announces its signal, and curl does not. So the script's text is searched for
//! the commands that are given the handle. Of a watched bash we know which of those ran. Where we do
//! not, each that can send a SUCCESS is taken to have done so, since a second one could complete the
//! stack too early.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use ros_signal::{Handle, curl};

use super::outline::{Kind, Outline, Site, is_assignment, read_variables};
use super::shell::{Surroundings, words_of};
use super::source::small_file;
use crate::claims::OwnSignal;
use crate::linux::script::is_shell;

/// These keep the handle, or only look at it.
const KEEPERS: &str = ": declare export local readonly true typeset unset";
/// These pass text on, which signals only if it is a script that something will run.
const WRITERS: &str = "awk base64 cat cut debug echo grep info log logger printf sed tee tr trap";
/// How many files are searched, of those that a script and they themselves start.
const MOST_FILES: usize = 20;

/// What was started, and in which surroundings.
pub(super) struct Subject {
    pub(super) code: Code,
    pub(super) around: Surroundings,
}

pub(super) enum Code {
    Shell(Vec<u8>),
    /// The words of any other command.
    Program(Vec<String>),
}

impl Code {
    pub(super) fn of_program(command: &Command) -> Self {
        Self::Program(words_of(command).iter().map(|it| it.to_string_lossy().into()).collect())
    }
}

/// What is known of one command of a script.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Unknown,
    NotRun,
    Run,
    /// It ran, and each time ended with this code, with which curl has delivered nothing.
    Lost(u8),
}

impl Subject {
    /// `fate` takes the index of a site in `outline`.
    pub(super) fn own_signals(
        &self,
        handle: &Handle,
        outline: &Outline,
        fate: impl Fn(usize) -> Fate,
    ) -> Vec<OwnSignal> {
        let given =
            self.around.0.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let holders = std::env::vars_os()
            .chain(given)
            .filter(|(_, value)| handle.is_in(&value.to_string_lossy()))
            .map(|(name, _)| (name.to_string_lossy().into_owned(), false));
        let mut search = Search {
            handle,
            around: &self.around,
            holders: holders.collect(),
            files: HashSet::new(),
        };
        match &self.code {
            Code::Shell(code) => search.in_script(code, outline, &fate),
            Code::Program(words) => {
                let is_given =
                    !is_ours(&words.join(" ")) && words.iter().any(|it| handle.is_in(it));
                let signals = is_given || words.iter().take(2).any(|file| search.in_file(file));
                Vec::from_iter(signals.then(|| OwnSignal::Sent("the command".into())))
            }
        }
    }
}

struct Search<'a> {
    handle: &'a Handle,
    around: &'a Surroundings,
    /// The variables that hold the handle, and for each whether a FAILURE goes with it.
    holders: HashMap<String, bool>,
    files: HashSet<String>,
}

impl Search<'_> {
    fn in_script(
        &mut self,
        code: &[u8],
        outline: &Outline,
        fate: &dyn Fn(usize) -> Fate,
    ) -> Vec<OwnSignal> {
        let text = |span| String::from_utf8_lossy(&code[span]);
        // First, since a function may use a variable that is set further down.
        for site in &outline.sites {
            self.note_holders(site, &text(site.span.clone()));
        }
        let mut signals = Vec::new();
        for (at, site) in
            outline.sites.iter().enumerate().filter(|&(at, _)| fate(at) != Fate::NotRun)
        {
            let is_piped_to_a_shell = site.is_element
                && outline
                    .sites
                    .get(at + 1)
                    .is_some_and(|it| it.is_element && is_shell(it.program.as_ref()));
            let input = outline.input_of(site).map(text).unwrap_or_default();
            let command = format!("line {}: {}", site.line, site.program);
            match (
                self.sends(site, &text(site.span.clone()), &input, is_piped_to_a_shell),
                fate(at),
            ) {
                (Sends::Nothing, _) | (Sends::Failure, Fate::Unknown) => {}
                (_, Fate::Lost(code)) => signals.push(OwnSignal::Lost(format!(
                    "its own signal was not delivered: {command} exited {code}"
                ))),
                _ => signals.push(OwnSignal::Sent(command)),
            }
        }
        signals
    }

    fn note_holders(&mut self, site: &Site, text: &str) {
        // What a command makes of the handle, such as its answer, is no longer the handle.
        if text.contains("$(") || text.contains('`') || !self.is_mentioned(text) {
            return;
        }
        let is_array = site.kind == Kind::Assignment && text.contains("=(");
        for word in curl::split(text).unwrap_or_default() {
            if let Some((name, value)) = word.split_once('=')
                && is_assignment(word.as_bytes())
                && (is_array || self.is_mentioned(value))
            {
                self.holders.insert(name.into(), self.is_only_a_failure(text));
            }
        }
    }

    fn sends(&mut self, site: &Site, text: &str, input: &str, is_piped_to_a_shell: bool) -> Sends {
        let is_one_of = |all: &str| all.split(' ').any(|name| name == site.program);
        if matches!(site.kind, Kind::Assignment | Kind::Test | Kind::Head) || is_one_of(KEEPERS) {
            return Sends::Nothing;
        }
        let mut words = curl::split(text).unwrap_or_else(|_| vec![text.into()]);
        words.retain(|word| !is_assignment(word.as_bytes()));
        if is_one_of(WRITERS) && !is_piped_to_a_shell {
            let is_kept = site.program == "trap"
                || text.contains('>')
                || site.is_element
                || !input.is_empty();
            let is_a_call = |line: &str| {
                let has_a_body =
                    site.program == "trap" || line.contains(" -d") || line.contains(" --data");
                (has_a_body || input.starts_with("#!")) && self.is_a_success(line)
            };
            let written = format!("{}\n{input}", words.join(" ")).replace("\\\n", " ");
            return if is_kept && written.lines().any(is_a_call) {
                Sends::Signal
            } else {
                Sends::Nothing
            };
        }
        if is_shell(site.program.as_ref()) && self.in_unseen_script(input.as_bytes()) {
            return Sends::Signal;
        }
        let call = words.join(" ");
        if self.is_mentioned(&call) && (site.program == "curl" || !is_ours(&call)) {
            return if self.is_only_a_failure(&call) { Sends::Failure } else { Sends::Signal };
        }
        let reads_a_script = is_one_of(". source") || is_shell(site.program.as_ref());
        let is_started = |word: &&String| {
            reads_a_script
                || word.contains('/')
                    && Path::new(word).file_name() == Some(OsStr::new(&site.program))
        };
        let starts_a_sender = words.iter().filter(is_started).any(|file| self.in_file(file));
        if starts_a_sender { Sends::Signal } else { Sends::Nothing }
    }

    /// Whether the script at `path` can send a SUCCESS.
    fn in_file(&mut self, path: &str) -> bool {
        let is_new = self.files.len() < MOST_FILES && !self.files.contains(path);
        let Some(code) = is_new.then(|| small_file(&self.around.path(path))).flatten() else {
            return false;
        };
        self.files.insert(path.into());
        let text = String::from_utf8_lossy(&code);
        match crate::Script::mend(&code).is_for_a_shell() && !path.ends_with(".py") {
            true => self.in_unseen_script(&code),
            false => text.lines().any(|line| self.handle.is_in(line) && self.is_a_success(line)),
        }
    }

    fn in_unseen_script(&mut self, code: &[u8]) -> bool {
        self.is_mentioned(&String::from_utf8_lossy(code))
            && !self.in_script(code, &Outline::of(code), &|_| Fate::Unknown).is_empty()
    }

    fn is_mentioned(&self, text: &str) -> bool {
        self.handle.is_in(text) || self.holders_in(text).next().is_some()
    }

    fn holders_in(&self, text: &str) -> impl Iterator<Item = bool> {
        read_variables(text.as_bytes()).filter_map(|name| self.holders.get(name).copied())
    }

    fn is_a_success(&self, line: &str) -> bool {
        self.is_mentioned(line) && !is_ours(line) && !self.is_only_a_failure(line)
    }

    fn is_only_a_failure(&self, text: &str) -> bool {
        let upper = text.to_ascii_uppercase();
        !upper.contains("SUCCESS")
            && (upper.contains("FAILURE") || self.holders_in(text).any(|it| it))
    }
}

enum Sends {
    Nothing,
    Failure,
    /// One that may be a SUCCESS.
    Signal,
}

fn is_ours(command: &str) -> bool {
    command.contains("ros-notify") || command.contains("ros-agent")
}
