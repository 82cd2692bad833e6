//! One command of a script.

use std::ops::{Range, RangeInclusive};

use ros_shell::programs::program_among;
use ros_signal::text;

/// How many bytes of a command's words tell it from its neighbours.
const KEY: usize = 60;
const LONGEST_NAME: usize = 40;
const ARITHMETIC: &str = "((...))";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Program,
    /// What a script runs to tell of a failure, or between its tries.
    Aside,
    /// `[` and its relatives, whose status is an answer.
    Test,
    /// Only assignments, so its status is that of its last `$(...)`.
    Assignment,
    Eval,
    /// `exit` and `return`.
    Leave,
    /// The first line of `for` or `case`, which has no status.
    Head,
}

/// Which statuses of a pipeline the next command looks at.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Read {
    #[default]
    None,
    /// `$?`
    Last,
    /// `PIPESTATUS`
    All,
}

/// Where the shell forks: an element of a pipeline, or a subshell, which is a pipeline of one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Stage {
    pub(crate) pipeline: usize,
    pub(crate) index: usize,
    pub(crate) of: usize,
    /// The command whose `$(...)` it is.
    pub(crate) host: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Site {
    /// The start of its words, as far as bash prints them as they were written.
    pub(super) key: Vec<u8>,
    /// Never an argument.
    pub(crate) program: String,
    pub(crate) kind: Kind,
    /// Where its text is in the script.
    pub(crate) span: Range<usize>,
    /// Its number among the script's here-documents, if it reads one.
    pub(super) here_document: Option<usize>,
    pub(crate) line: u32,
    pub(crate) last_line: u32,
    /// The last line that bash may give for it. Within `$(...)` it counts on from the closing line.
    pub(super) reach: u32,
    /// How many lines bash may have lost count of by here. Since 5.1 it skips some within `$(...)`.
    pub(super) slack: u32,
    /// `set -e` would let it fail: it is a condition, or the shell throws its status away.
    pub(crate) is_tested: bool,
    /// It is in a pipeline before `&&` or `||`, but not at its end, so the test may not see it fail.
    pub(crate) is_behind_a_test: bool,
    /// It stands after `!`.
    pub(crate) is_negated: bool,
    /// It is the condition of `while`, whose failure is only the end of the loop.
    pub(crate) ends_a_loop: bool,
    /// It is in a branch that ends with `exit`, where a script shows its logs or cleans up.
    pub(crate) is_on_the_way_out: bool,
    pub(crate) in_background: bool,
    /// It goes to the background by itself, so the shell that starts it tells of it.
    pub(crate) is_launched: bool,
    pub(crate) read: Read,
    /// The forks around it, from the inside out.
    pub(crate) stages: Vec<Stage>,
    /// It is the whole of its element in the first of `stages`, and not inside braces or a loop.
    pub(crate) is_element: bool,
    /// The command whose `$(...)` it stands in.
    pub(crate) host: Option<usize>,
}

impl Site {
    /// The forks that lead to the shell which tells of it, from the inside out.
    pub(crate) fn forks(&self) -> &[Stage] {
        &self.stages[self.is_element.into()..]
    }

    pub(crate) fn is_in_a_pipeline(&self) -> bool {
        self.is_element && !self.in_background
    }

    /// Whether a status other than 0 is no failure, though `set -e` would end the script for it.
    pub(crate) fn may_fail(&self) -> bool {
        self.read != Read::None || self.program == ARITHMETIC
    }

    /// The lines that bash may give for it.
    pub(super) fn bash_lines(&self) -> RangeInclusive<u32> {
        self.line.saturating_sub(self.slack)..=self.reach
    }

    /// Sets all that follows from the command's words.
    pub(super) fn name(&mut self, words: &[&[u8]]) {
        self.key = key(words);
        self.program = program_among(words).map(|at| base_name(words[at])).unwrap_or_default();
        self.kind = match self.program.as_str() {
            "" => Kind::Assignment,
            "[" | "[[" | "((" | "test" | "let" => Kind::Test,
            "eval" => Kind::Eval,
            "exit" | "return" => Kind::Leave,
            "for" | "select" | "case" => Kind::Head,
            "cat" | "date" | "declare" | "echo" | "export" | "journalctl" | "local" | "logger"
            | "printf" | "ros-notify" | "set" | "shift" | "sleep" | "tail" | "tee" => Kind::Aside,
            _ => Kind::Program,
        };
        if self.kind == Kind::Test {
            let counts = matches!(self.program.as_str(), "((" | "let");
            self.program = if counts { ARITHMETIC } else { "test" }.into();
        }
    }
}

/// Bash rewrites what is in brackets and in `$'...'`, and a record may cut escaped bytes short.
fn key(words: &[&[u8]]) -> Vec<u8> {
    let bytes = words.iter().flat_map(|word| word.iter().chain(b" ")).copied().take(KEY);
    let mut key: Vec<u8> =
        bytes.take_while(|it| matches!(it, b' '..=b'~') && !b"(`\\".contains(it)).collect();
    key.retain(|byte| !b"$'\"".contains(byte));
    key
}

/// The file's name without quotes. A name that a command computes is not spelt out, since that
/// command has arguments.
fn base_name(word: &[u8]) -> String {
    let is_computed = |part: &[u8]| part != b"((" && part.iter().any(|byte| b"()`".contains(byte));
    let last = word.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    if is_computed(last) {
        return "$(...)".into();
    }
    let plain: Vec<u8> = last.iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
    let name = text::one_line(&String::from_utf8_lossy(&plain), LONGEST_NAME);
    if name.is_empty() { "the command".into() } else { name }
}
