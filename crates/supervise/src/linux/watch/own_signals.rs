//! Finds the signals that a script sends by itself, as with its own CurlCli line.
//!
//! ros-notify announces its signal, and so does our stand-in for curl. Other clients do not. So the
//! script's text is searched for the commands that are given the handle. Of a watched bash we know
//! which of those ran. Where we do not, each that can send a SUCCESS is taken to have done so, since
//! a second one could complete the stack too early.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use ros_shell::assigned_name;
use ros_shell::programs::{CLIENTS, Names, SHELLS, SOURCERS, is_an_interpreter};
use ros_signal::{Handle, curl};

use super::files::{Files, NamedFile};
use super::holders::Holders;
use super::outline::{Kind, Outline, Site};
use super::shell::{Surroundings, words_of};
use super::tracker::{Fate, Tracker};
use crate::claims::OwnSignal;
use crate::linux::curl_stand_in;

/// These keep the handle, or only look at it.
const KEEPERS: Names = Names(": declare export local mapfile read readonly true typeset unset");
/// These pass text on, which signals only if it is a script that something will run.
const WRITERS: Names = Names(
    "awk base64 cat cut debug echo envsubst grep head info jq log logger md5sum printf sed \
     sha256sum tail tee tr trap yq",
);
/// Code in another language signals only if it has one of these words.
const WORDS_OF_CLIENTS: [&str; 10] =
    ["curl", "wget", "urlopen", "request", "Request", "httplib", "http.", "HTTP", "LWP", "fetch("];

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
    pub(super) fn text(&self) -> String {
        match self {
            Self::Shell(code) => String::from_utf8_lossy(code).into(),
            Self::Program(words) => words.join(" "),
        }
    }

    pub(super) fn of_program(command: &Command) -> Self {
        Self::Program(words_of(command).iter().map(|it| it.to_string_lossy().into()).collect())
    }
}

impl Subject {
    pub(super) fn named_files(&self, tracker: &Tracker) -> Vec<NamedFile> {
        Files::new(&self.around, &tracker.recent_output.shell).named_in(&self.code.text())
    }

    /// `named` are its [`named_files`](Self::named_files).
    pub(super) fn own_signals(
        &self,
        handle: &Handle,
        tracker: &Tracker,
        named: &[NamedFile],
    ) -> Vec<OwnSignal> {
        let mut search = Search {
            holders: Holders::new(handle, &self.around.0, named),
            files: Files::new(&self.around, &tracker.recent_output.shell),
            statuses: HashSet::new(),
            was_watched_to_the_end: !tracker.recent_output.is_blind,
        };
        match &self.code {
            Code::Shell(code) => search.in_watched_script(code, tracker),
            Code::Program(words) => {
                let is_given =
                    !is_ours(&words.join(" ")) && words.iter().any(|it| handle.is_in(it));
                let is_a_script = |word: &&String| !word.starts_with('-');
                let mut scripts = words.iter().filter(is_a_script).take(4);
                let signals = is_given || scripts.any(|file| search.in_file(file));
                Vec::from_iter(signals.then(|| OwnSignal::Sent("the command".into())))
            }
        }
    }
}

struct Search<'a> {
    holders: Holders<'a>,
    files: Files,
    /// Which of SUCCESS and FAILURE the scripts spell out, anywhere.
    statuses: HashSet<&'static str>,
    was_watched_to_the_end: bool,
}

enum Sends {
    Nothing,
    Failure,
    /// One that may be a SUCCESS.
    Signal,
}

impl Search<'_> {
    /// In the script, and in the files that bash was seen to source.
    fn in_watched_script(&mut self, code: &[u8], tracker: &Tracker) -> Vec<OwnSignal> {
        self.learn(code, &tracker.outline);
        let mut sourced = Vec::new();
        for name in tracker.sourced_files() {
            let Some(code) = self.files.read(name) else { continue };
            let outline = Outline::of(&code);
            self.learn(&code, &outline);
            sourced.push((name, code, outline));
        }
        // The script may copy a variable that one of those files sets.
        self.learn(code, &tracker.outline);

        // The stand-in has told us of each such command that ran, unless that is yet to come.
        let is_over = !tracker.outline.sites.iter().any(|it| it.in_background);
        let fate = |at: usize| {
            let text = String::from_utf8_lossy(&code[tracker.outline.sites[at].span.clone()]);
            let is_announced =
                text.contains(curl_stand_in::FLAG) && !has_its_options_in_a_file(&text);
            if is_over && is_announced { Fate::NotRun } else { tracker.fate(at) }
        };
        let mut signals = self.in_script(code, &tracker.outline, "", &fate);
        for (name, code, outline) in &sourced {
            let file = format!("{} ", name.rsplit('/').next().unwrap_or(name));
            let fate = |at: usize| tracker.fate_in(name, &outline.sites[at]);
            signals.extend(self.in_script(code, outline, &file, &fate));
        }
        signals
    }

    /// This comes before the search, since a function may use a variable that is set further down.
    fn learn(&mut self, code: &[u8], outline: &Outline) {
        let text = String::from_utf8_lossy(code);
        self.statuses.extend(["SUCCESS", "FAILURE"].into_iter().filter(|it| text.contains(it)));
        self.files.note_folders(&text);
        for (at, site) in outline.sites.iter().enumerate() {
            let text = String::from_utf8_lossy(&code[site.span.clone()]);
            // What a client makes of the handle is its answer, and no longer the handle.
            let mut inner =
                outline.sites[at + 1..].iter().take_while(|it| it.span.end <= site.span.end);
            if inner.all(|it| WRITERS.has(&it.program) || KEEPERS.has(&it.program)) {
                let input = outline.input_of(site).map(|it| String::from_utf8_lossy(&code[it]));
                self.holders.note(site, &text, &input.unwrap_or_default());
            }
        }
    }

    /// `fate` takes the index of a site in `outline`.
    fn in_script(
        &mut self,
        code: &[u8],
        outline: &Outline,
        file: &str,
        fate: &dyn Fn(usize) -> Fate,
    ) -> Vec<OwnSignal> {
        let text = |span| String::from_utf8_lossy(&code[span]);
        let mut signals = Vec::new();
        for (at, site) in
            outline.sites.iter().enumerate().filter(|&(at, _)| fate(at) != Fate::NotRun)
        {
            // Bash has told us which commands of that file ran.
            if SOURCERS.has(&site.program) && fate(at) == Fate::Run && self.was_watched_to_the_end {
                continue;
            }
            let next = outline.sites.get(at + 1);
            let is_piped_to_a_shell =
                site.is_element && next.is_some_and(|it| it.is_element && SHELLS.has(&it.program));
            let input = outline.input_of(site).map(text).unwrap_or_default();
            let command = format!("{file}line {}: {}", site.line, site.program);
            let sends = self.sends(site, &text(site.span.clone()), &input, is_piped_to_a_shell);
            match (sends, fate(at)) {
                (Sends::Nothing, _) | (Sends::Failure, Fate::Unknown) => {}
                (_, Fate::Lost(code)) => signals.push(OwnSignal::Lost(format!(
                    "its own signal was not delivered: {command} exited {code}"
                ))),
                _ if may_call_curl(site, &text(site.span.clone())) => {
                    signals.push(OwnSignal::SentByCurl(command));
                }
                _ => signals.push(OwnSignal::Sent(command)),
            }
        }
        signals
    }

    fn sends(&mut self, site: &Site, text: &str, input: &str, is_piped_to_a_shell: bool) -> Sends {
        if matches!(site.kind, Kind::Assignment | Kind::Test | Kind::Head)
            || KEEPERS.has(&site.program)
        {
            return Sends::Nothing;
        }
        let signal_if = |holds| if holds { Sends::Signal } else { Sends::Nothing };
        let mut words = curl::split(text).unwrap_or_else(|_| vec![text.into()]);
        words.retain(|word| assigned_name(word.as_bytes()).is_none());
        let call = words.join(" ");
        let call_and_input = format!("{call}\n{input}").replace("\\\n", " ");
        if WRITERS.has(&site.program) && !is_piped_to_a_shell {
            let is_kept = site.program == "trap"
                || text.contains('>')
                || site.is_element
                || !input.is_empty();
            let is_a_call = |line: &str| {
                let is_code = site.program == "trap" || input.starts_with("#!");
                (is_code || has_a_body(line)) && self.is_a_success(line)
            };
            return signal_if(is_kept && call_and_input.lines().any(is_a_call));
        }
        let is_a_shell = SHELLS.has(&site.program);
        if is_a_shell && self.in_unseen_script(input.as_bytes()) {
            return Sends::Signal;
        }
        let has_its_code_here =
            !input.is_empty() || words.iter().any(|it| it == "-c" || it == "-e");
        if has_its_code_here && is_an_interpreter(&site.program) {
            let is_given = has_a_client(&call_and_input) && self.is_a_success(&call_and_input);
            return signal_if(is_given || self.signals_by_its_environment(&call_and_input));
        }
        let has_the_handle =
            self.holders.are_in(&call) || self.holders.may_be_in(text) && posts(site, text);
        if has_the_handle && (site.program == "curl" || !is_ours(&call)) {
            return if self.is_only_a_failure(&call) { Sends::Failure } else { Sends::Signal };
        }
        let reads_a_script =
            is_a_shell || SOURCERS.has(&site.program) || is_an_interpreter(&site.program);
        let is_started = |word: &&String| {
            reads_a_script
                || word.contains('/')
                    && Path::new(word).file_name() == Some(OsStr::new(&site.program))
        };
        signal_if(words.iter().filter(is_started).any(|file| self.in_file(file)))
    }

    /// Whether the script at `path` can send a SUCCESS. One that has been searched gives nothing more.
    fn in_file(&mut self, path: &str) -> bool {
        let Some(code) = self.files.read(path) else { return false };
        if crate::Script::repair(&code).is_for_a_shell() && !path.ends_with(".py") {
            return self.in_unseen_script(&code);
        }
        let is_a_signal = |line: &str| self.holders.handle.is_in(line) && self.is_a_success(line);
        let code = String::from_utf8_lossy(&code);
        code.lines().any(is_a_signal) || self.signals_by_its_environment(&code)
    }

    fn signals_by_its_environment(&self, code: &str) -> bool {
        let can_succeed = !is_ours(code) && !self.holders.go_with_a_failure(code);
        self.holders.are_looked_up_in(code) && has_a_client(code) && can_succeed
    }

    fn in_unseen_script(&mut self, code: &[u8]) -> bool {
        let outline = Outline::of(code);
        self.learn(code, &outline);
        !self.in_script(code, &outline, "", &|_| Fate::Unknown).is_empty()
    }

    fn is_a_success(&self, line: &str) -> bool {
        self.holders.are_in(line) && !is_ours(line) && !self.is_only_a_failure(line)
    }

    fn is_only_a_failure(&self, text: &str) -> bool {
        // A status or a body that comes from a variable can only be one that the scripts spell out.
        let can_only_fail = !self.statuses.contains("SUCCESS") && self.statuses.contains("FAILURE");
        self.holders.go_with_a_failure(text) || can_only_fail && has_a_computed_status(text)
    }
}

fn has_a_client(code: &str) -> bool {
    WORDS_OF_CLIENTS.iter().any(|it| code.contains(it))
}

fn has_a_body(call: &str) -> bool {
    [" -d", " --data", " --json", " --post-"].iter().any(|it| call.contains(it))
}

/// Whether the command `site`, written as `text`, posts to an address that it does not spell out.
/// A file may hold other values beside the handle, so no other use of it counts.
fn posts(site: &Site, text: &str) -> bool {
    let is_a_client = CLIENTS.has(&site.program);
    let runs_text = site.kind == Kind::Eval
        || site.program.starts_with('$')
        || site.program == "xargs"
        || SHELLS.has(&site.program) && text.contains(" -c ");
    !text.contains("://")
        && (is_a_client && has_its_options_in_a_file(text)
            || (is_a_client || runs_text) && has_a_body(text))
}

fn has_its_options_in_a_file(call: &str) -> bool {
    call.contains("K ") || call.contains(" --config ")
}

/// Whether the shell itself may start curl for the command `site`, which is written as `text`.
fn may_call_curl(site: &Site, text: &str) -> bool {
    let runs_text = site.kind == Kind::Eval || site.program.starts_with('$');
    let is_behind_a_wrapper = site.program == "curl"
        && !["curl ", "command ", "exec "].iter().any(|it| text.starts_with(it));
    let is_by_name = text.contains("curl ") && !text.contains("/curl ") && !is_behind_a_wrapper;
    (is_by_name || runs_text || site.program == "trap") && !text.contains("wget")
}

fn has_a_computed_status(call: &str) -> bool {
    let is_a_variable_after = |mark: &str| {
        let mut rests = call.split(mark).skip(1);
        rests.any(|it| it.trim_start_matches([' ', ':', '"', '\'', '\\']).starts_with('$'))
    };
    ["status", " -d", " --data", " --data-binary"].into_iter().any(is_a_variable_after)
}

fn is_ours(command: &str) -> bool {
    command.contains("ros-notify") || command.contains("ros-agent")
}
