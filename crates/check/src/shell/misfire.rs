//! Commands that hold a handle and look like a signal, but surely send none.

use super::state::Shell;
use super::{Traced, base_name};
use crate::marks;
use crate::stand_in::CURL;

/// Programs that never run their arguments as a command.
const INERT: [&str; 22] = [
    "yum",
    "dnf",
    "apt",
    "apt-get",
    "zypper",
    "rpm",
    "dpkg",
    "pip",
    "pip3",
    "systemctl",
    "cd",
    "mkdir",
    "touch",
    "chmod",
    "chown",
    "cp",
    "mv",
    "rm",
    "ln",
    "tar",
    "unzip",
    "sed",
];

#[derive(Debug)]
pub(crate) struct Misfire {
    pub at: usize,
    pub handle: usize,
    pub slip: Slip,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Slip {
    /// `"CURLCLI"`.
    OneWord,
    /// `c='CURLCLI'`, where the assignment ends inside the first header.
    SingleQuoted,
    /// `c="CURLCLI"; $c`, where the quotes and the URL's backslashes reach curl as they are.
    Unevaluated,
    /// The line before has run on into it.
    ArgumentOf(&'static str),
    PowerShell,
}

impl Shell {
    /// Notes the command, if it is a misfire.
    pub(super) fn misfire(&mut self, words: &[Traced], at: usize) -> bool {
        let Some(slip) = slip(words) else { return false };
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
    } else if path.starts_with("application/json -H ") {
        Some(Slip::SingleQuoted)
    } else if name == "curl"
        && words.contains(&"'Content-Type:")
        && words.iter().any(|word| word.contains(r"\&signature="))
    {
        Some(Slip::Unevaluated)
    } else if name == "curl" && words.contains(&"-Uri") && words.contains(&"-Method") {
        Some(Slip::PowerShell)
    } else {
        // A path may name a script of the user's own.
        let program = INERT.into_iter().find(|program| *program == path)?;
        let is_unquoted = words.windows(3).any(|three| three == ["-i", "-X", "POST"]);
        is_unquoted.then_some(Slip::ArgumentOf(program))
    }
}
