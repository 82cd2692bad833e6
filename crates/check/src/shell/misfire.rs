//! Commands that hold a handle and look like a signal, but surely send none.

use super::state::Shell;
use super::{Traced, base_name};
use crate::marks::CURL;
use crate::marks::{self, Mark};

/// Programs that never run their arguments as a command.
const INERT: &str = "apt apt-get cd chmod chown cp dnf dpkg ln mkdir mv pip pip3 rm rpm sed \
                     systemctl tar touch unzip yum zypper";

/// How the next word starts, where a CurlCli's own quotes have ended those around it.
const SECOND_HEADER: &str = "application/json -H ";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Misfire {
    pub at: usize,
    pub handle: usize,
    pub slip: Slip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Slip {
    /// `"CURLCLI"`.
    OneWord,
    /// `c='CURLCLI'`, where the assignment ends inside the first header.
    SingleQuoted,
    /// `trap 'CURLCLI' ERR`, likewise.
    SingleQuotedCode,
    /// `c="CURLCLI"; $c`, where the quotes and the URL's backslashes reach curl as they are.
    Unevaluated,
    /// The line before has run on into it.
    ArgumentOf(&'static str),
    /// PowerShellCurlCli, in a shell script.
    PowerShell,
    /// CurlCli, in PowerShell or a batch file.
    Windows,
    /// `CURLCLI-d`, where the next word has become a part of the signature.
    NoBlank,
    /// `curl URL`, where each `&` ends a command.
    UnquotedUrl,
}

impl Slip {
    /// Why nothing is sent, and how to mend it.
    pub(crate) fn explain(self) -> (String, &'static str) {
        match self {
        Self::OneWord => (
            "in quotes, the whole CurlCli is taken as the name of a program".into(),
            "remove the quotes, or run it with `eval`",
        ),
        Self::SingleQuoted => (
            "the CurlCli has single quotes of its own, which end those around it".into(),
            "keep it in double quotes, and run it with `eval`",
        ),
        Self::SingleQuotedCode => (
            "the CurlCli has single quotes of its own, which end those around this code".into(),
            "put the CurlCli in a function or a here-document",
        ),
        Self::Windows => (
            "this is CurlCli, whose quotes and `\\&` only a Unix shell understands".into(),
            "use PowerShellCurlCli in PowerShell, and WindowsCurlCli in a batch file",
        ),
        Self::NoBlank => (
            "what follows the CurlCli runs into its URL, and spoils the signature".into(),
            "put a blank or a line break after it",
        ),
        Self::UnquotedUrl => (
            "the shell cuts the handle's URL at each `&`".into(),
            "put the URL in double quotes",
        ),
        Self::Unevaluated => (
            "run from a variable, the CurlCli keeps its quotes and backslashes, which spoil the URL".into(),
            "run it with `eval`, or put it in a function",
        ),
        Self::ArgumentOf(program) => (
            format!("the CurlCli is not run, but is passed to {program} as arguments"),
            "end the command before it: remove the backslash, or add the line break",
        ),
        Self::PowerShell => (
            "this is PowerShellCurlCli, whose flags mean something else to curl".into(),
            "use CurlCli in a shell script",
        ),
    }
    }
}

impl Shell {
    /// Notes the command, if it is a misfire.
    pub(super) fn misfire(&mut self, words: &[Traced], at: usize) -> bool {
        slip(words).is_some_and(|slip| self.note_misfire(words, at, slip))
    }

    /// Notes a CurlCli that ends the single quotes around the code for `trap` or `bash -c`.
    pub(super) fn note_cut_quotes(&mut self, words: &[Traced]) {
        if let [code, rest, ..] = words
            && code.text.ends_with("-H Content-Type:")
            && rest.text.starts_with(SECOND_HEADER)
        {
            self.note_misfire(words, rest.origin(0), Slip::SingleQuotedCode);
        }
    }

    /// Notes an assignment that is really the end of a URL.
    pub(super) fn note_cut_url(&mut self, name: &str, value: &Traced) {
        if name == "signature" && Mark::Handle.find(&value.text).any(|(at, _)| at == 0) {
            self.note_misfire(std::slice::from_ref(value), value.origin(0), Slip::UnquotedUrl);
        }
    }

    /// Gives whether the words hold any handle.
    fn note_misfire(&mut self, words: &[Traced], at: usize, slip: Slip) -> bool {
        let before = self.behaviour.misfires.len();
        let handles = words.iter().flat_map(|word| marks::handles(&word.text));
        self.behaviour.misfires.extend(handles.map(|handle| Misfire { at, handle, slip }));
        self.behaviour.misfires.len() > before
    }
}

fn slip(words: &[Traced]) -> Option<Slip> {
    let words: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let (path, name) = (words[0], base_name(words[0]));
    if path.starts_with(CURL) {
        Some(Slip::OneWord)
    } else if path.starts_with(SECOND_HEADER) {
        Some(Slip::SingleQuoted)
    } else if name == "curl"
        && words.contains(&"'Content-Type:")
        && words.iter().any(|word| word.contains(r"\&signature="))
    {
        Some(Slip::Unevaluated)
    } else if name == "curl" && words.contains(&"-Uri") && words.contains(&"-Method") {
        Some(Slip::PowerShell)
    } else if name == "curl" && words.iter().any(|word| has_text_after_signature(word)) {
        Some(Slip::NoBlank)
    } else {
        // A path may name a script of the user's own.
        let program = INERT.split(' ').find(|program| *program == path)?;
        let is_unquoted = words.windows(3).any(|three| three == ["-i", "-X", "POST"]);
        is_unquoted.then_some(Slip::ArgumentOf(program))
    }
}

fn has_text_after_signature(word: &str) -> bool {
    let Some((at, handle)) = Mark::Handle.find(word).next() else { return false };
    let after = &word[at + Mark::Handle.of(handle).len()..];
    word.starts_with("http") && after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-')
}
