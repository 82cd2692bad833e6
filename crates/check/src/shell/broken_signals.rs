//! Finds the commands that hold a handle and look like a signal, but surely send none.

use super::mistake::{BrokenSignal, Mistake};
use super::walk::Shell;
use super::{Traced, base_name};
use crate::marks::{self, CURL, Mark};

/// Programs that never run their arguments as a command.
const INERT: &str = "apt apt-get cd chmod chown cp dnf dpkg ln mkdir mv pip pip3 rm rpm sed \
                     systemctl tar touch unzip yum zypper";

/// How the next word starts, where a CurlCli's own quotes have ended those around it.
const SECOND_HEADER: &str = "application/json -H ";

impl Shell {
    /// Notes the command, if it is a signal that is broken.
    pub(super) fn broken_signal(&mut self, words: &[Traced], at: usize) -> bool {
        mistake(words).is_some_and(|mistake| self.note_misfire(words, at, mistake))
    }

    /// Notes a CurlCli that ends the single quotes around the code for `trap` or `bash -c`.
    pub(super) fn note_cut_quotes(&mut self, words: &[Traced]) {
        if let [code, rest, ..] = words
            && code.text.ends_with("-H Content-Type:")
            && rest.text.starts_with(SECOND_HEADER)
        {
            self.note_misfire(words, rest.origin(0), Mistake::SingleQuotedCode);
        }
    }

    /// Notes an assignment that is really the end of a URL.
    pub(super) fn note_cut_url(&mut self, name: &str, value: &Traced) {
        if name == "signature" && Mark::Handle.find(&value.text).any(|(at, _)| at == 0) {
            self.note_misfire(std::slice::from_ref(value), value.origin(0), Mistake::UnquotedUrl);
        }
    }

    /// Gives whether the words hold any handle.
    fn note_misfire(&mut self, words: &[Traced], at: usize, mistake: Mistake) -> bool {
        let before = self.behaviour.broken_signals.len();
        let handles = words.iter().flat_map(|word| marks::handles(&word.text));
        self.behaviour.broken_signals.extend(handles.map(|handle| BrokenSignal {
            at,
            handle,
            mistake,
        }));
        self.behaviour.broken_signals.len() > before
    }
}

fn mistake(words: &[Traced]) -> Option<Mistake> {
    let words: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let (path, name) = (words[0], base_name(words[0]));
    if path.starts_with(CURL) {
        Some(Mistake::OneWord)
    } else if path.starts_with(SECOND_HEADER) {
        Some(Mistake::SingleQuoted)
    } else if name == "curl"
        && words.contains(&"'Content-Type:")
        && words.iter().any(|word| word.contains(r"\&signature="))
    {
        Some(Mistake::Unevaluated)
    } else if name == "curl" && words.contains(&"-Uri") && words.contains(&"-Method") {
        Some(Mistake::PowerShell)
    } else if name == "curl" && words.iter().any(|word| has_text_after_signature(word)) {
        Some(Mistake::NoBlank)
    } else {
        // A path may name a script of the user's own.
        let program = INERT.split(' ').find(|program| *program == path)?;
        let is_unquoted = words.windows(3).any(|three| three == ["-i", "-X", "POST"]);
        is_unquoted.then_some(Mistake::ArgumentOf(program))
    }
}

fn has_text_after_signature(word: &str) -> bool {
    let Some((at, handle)) = Mark::Handle.find(word).next() else { return false };
    let after = &word[at + Mark::Handle.of(handle).len()..];
    word.starts_with("http") && after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-')
}
