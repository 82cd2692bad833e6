//! The latest output, and the error lines among it.

use std::collections::HashSet;

use ros_shell::programs::SHELLS;
use ros_signal::{Mask, text};

use super::hidden_traces::{
    echoes_itself, hides_its_traces, is_installed, remove_traces, runs_unread_code, signer,
};
use super::outline::Outline;
use crate::error_output::{Lines, errors_among, looks_like_an_error};

/// How many bytes of output are kept, at least.
const KEPT: usize = 4096;
/// How many are kept from the start of the latest step that has written any.
const HEAD: usize = 2048;
const LONGEST_LINE: usize = 300;

/// The end of what a script has written to stderr.
#[derive(Default)]
pub(super) struct RecentOutput {
    tail: Vec<u8>,
    /// How many bytes came before `tail`.
    dropped: u64,
    /// The position of a step, and its first bytes.
    head: (u64, Vec<u8>),
    /// The position of the latest step.
    step: u64,
    mask: Mask,
    script: String,
    /// The shell's `$0`, which starts its own messages.
    pub(super) shell: String,
    /// The script, or one that it starts, may have changed the `+` by which the lines of `set -x`
    /// are known.
    pub(super) has_own_trace_prefix: bool,
    /// The script gives a shell code that we cannot read, as `curl ... | bash` does.
    pub(super) runs_unread_code: bool,
    /// A script that this one starts has `set -v`.
    starts_an_echo: bool,
    /// Bash is not telling us of its commands, so any line may be a trace.
    pub(super) is_blind: bool,
    /// It has the script's stdout too.
    pub(super) is_mixed: bool,
    /// The user lets output go into a signal.
    pub(super) is_quotable: bool,
}

/// What explains a failure.
#[derive(Debug, Clone, Default)]
pub(super) struct ErrorLines {
    pub(super) last: String,
    /// An error line before it, since the last is often a mere summary.
    pub(super) earlier: Option<String>,
    /// The script's line, if the shell itself wrote `last`.
    pub(super) script_line: Option<u32>,
    /// `last` reads as an error, and is not merely the last.
    pub(super) is_error: bool,
    /// All of the step's error output.
    pub(super) all: String,
}

impl ErrorLines {
    pub(super) fn of(line: &str) -> Self {
        let last = text::one_line(line, LONGEST_LINE);
        Self { last, is_error: true, all: line.into(), ..Self::default() }
    }
}

impl RecentOutput {
    pub(super) fn new(mask: Mask, script: &[u8]) -> Self {
        let script = String::from_utf8_lossy(script).into_owned();
        Self {
            mask,
            has_own_trace_prefix: hides_its_traces(&script),
            is_blind: true,
            is_quotable: true,
            script,
            ..Self::default()
        }
    }

    /// Notes that a step starts here, and gives its position.
    pub(super) fn start_a_step(&mut self) -> u64 {
        self.step = self.position();
        self.step
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.head.0 != self.step && !bytes.is_empty() {
            self.head = (self.step, Vec::new());
        }
        self.head.1.extend(&bytes[..bytes.len().min(HEAD - self.head.1.len())]);
        let (passed, kept) = bytes.split_at(bytes.len().saturating_sub(KEPT));
        if !passed.is_empty() || self.tail.len() > 2 * KEPT {
            let stale = self.tail.len() - (KEPT - kept.len()).min(self.tail.len());
            self.tail.drain(..stale);
            self.dropped += (stale + passed.len()) as u64;
        }
        self.tail.extend_from_slice(kept);
    }

    pub(super) fn position(&self) -> u64 {
        self.dropped + self.tail.len() as u64
    }

    fn since(&self, position: u64) -> &[u8] {
        match position.checked_sub(self.dropped) {
            Some(offset) => &self.tail[offset as usize..],
            // Half a line could be the end of a trace.
            None => self.tail.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default(),
        }
    }

    pub(super) fn mentions_a_closed_pipe(&self, position: u64) -> bool {
        memchr::memmem::find(self.since(position), b"Broken pipe").is_some()
    }

    /// The lines since `position` that explain why `program` failed. None repeats a command, as
    /// `set -x` and some of bash's messages do. `traces` says that the shell itself may be tracing.
    pub(super) fn error_lines(
        &self,
        position: u64,
        program: &str,
        traces: bool,
    ) -> Option<ErrorLines> {
        let readable = |bytes| self.mask.apply_to_log(&text::clean(bytes));
        let is_cut = position < self.dropped;
        let head = readable(if is_cut && self.head.0 == position { &self.head.1 } else { &[] });
        let tail = readable(self.since(position));
        let (head, tail) = (Lines::of(&head), Lines::of(&tail));
        let had_traces = head.had_traces || tail.had_traces;
        let [head, tail] = [head, tail].map(|it| self.without_doubtful(it.lines, program));
        let lines = [&head[..], &tail].concat();

        let is_error = |line: &str| self.is_signed(line, program) || looks_like_an_error(line);
        // Only bash's own traces are quoted so that their ends can be found.
        let is_free_of_traces = !had_traces || traces && !self.is_blind;
        // Where steps cannot be told apart, the last line may be any step's stdout. The script's own words may go.
        let is_the_steps = |line: &str| {
            let mut words = line.split_whitespace();
            !self.is_blind
                || !self.is_mixed
                || self.script.is_empty()
                || words.next().is_some_and(|it| self.script.contains(it))
        };
        let last_one =
            lines.len().checked_sub(1).filter(|&at| is_free_of_traces && is_the_steps(lines[at]));
        let at = lines.iter().rposition(|line| is_error(line)).or(last_one)?;
        let all = match self.is_mixed || !is_free_of_traces {
            true => errors_among(&lines, is_error, true),
            false if is_cut => [head.join("\n"), tail.join("\n")].join(text::CUT),
            false => lines.join("\n"),
        };
        let is_another_error = |line: &&&str| **line != lines[at] && looks_like_an_error(line);
        let earlier = lines[..at].iter().rev().take(3).find(is_another_error);
        Some(ErrorLines {
            last: self.for_a_reason(lines[at]),
            earlier: earlier.map(|line| self.for_a_reason(line)),
            script_line: self.shell_message(lines[at]).map(|(number, _)| number),
            is_error: is_error(lines[at]),
            all,
        })
    }

    fn for_a_reason(&self, line: &str) -> String {
        let message = self.shell_message(line).map_or(line, |(_, message)| message);
        if self.is_quotable { text::one_line(message, LONGEST_LINE) } else { String::new() }
    }

    /// Takes in the text of a script that this one starts, and says whether it may hide its traces.
    pub(super) fn note_started(&mut self, code: &str) -> bool {
        let hides = hides_its_traces(code);
        let runs_unread = runs_unread_code(code.as_bytes(), &Outline::of(code.as_bytes()));
        self.has_own_trace_prefix |= hides;
        self.runs_unread_code |= runs_unread;
        let echoes = echoes_itself(code);
        self.starts_an_echo |= echoes;
        if hides || echoes {
            self.script = format!("{code}\n{}", self.script);
        }
        hides || runs_unread || echoes
    }

    /// What is left of `lines`, which were chosen before we knew of such a script.
    pub(super) fn screen(&self, lines: &ErrorLines, program: &str) -> Option<ErrorLines> {
        let kept = self.without_doubtful(lines.all.lines().collect(), program);
        let last = self.for_a_reason(kept.last()?);
        Some(ErrorLines { last, is_error: true, all: kept.join("\n"), ..ErrorLines::default() })
    }

    /// The last line of all `output`, if it reads as an error. Many scripts print theirs on stdout.
    pub(super) fn error_at_the_end_of(&self, output: &str) -> String {
        let lines = self.without_doubtful(Lines::of(output).lines, "");
        let is_the_error = |line: &&str| output.ends_with(line) && looks_like_an_error(line);
        lines.last().copied().filter(is_the_error).unwrap_or_default().into()
    }

    /// Leaves out what may be a trace with a prefix of the script's own, or an echo of `set -v`.
    fn without_doubtful<'a>(&self, mut lines: Vec<&'a str>, program: &str) -> Vec<&'a str> {
        if self.has_own_trace_prefix {
            lines.retain(|line| self.is_signed(line, program) || self.is_signed(line, ""));
        }
        if self.runs_unread_code && (SHELLS.has(program) || !is_installed(program)) {
            remove_traces(&mut lines);
        }
        if (self.is_blind || self.starts_an_echo) && !lines.is_empty() {
            let code = HashSet::<_>::from_iter(self.script.lines().map(str::trim));
            // A last line with no line end is echoed with none.
            let last =
                self.script.rsplit('\n').next().filter(|it| it.contains(' ')).unwrap_or_default();
            lines.iter_mut().for_each(|line| *line = line.strip_prefix(last).unwrap_or(line));
            lines.retain(|line| !line.is_empty() && !code.contains(line.trim()));
        }
        lines
    }

    /// Whether `line` is from the shell or from `program`. With no `program`, any of the script's will do.
    fn is_signed(&self, line: &str, program: &str) -> bool {
        let is_a_command = |name: &str| {
            let mut words = self.script.split(|c: char| c.is_whitespace() || ";&|(/".contains(c));
            name.starts_with(char::is_lowercase) && words.any(|word| word == name)
        };
        self.shell_message(line).is_some()
            || signer(line)
                .is_some_and(|name| name == program || program.is_empty() && is_a_command(name))
    }

    /// The error since `position`, if it bears the name of `program`.
    pub(super) fn signed_line(&self, position: u64, program: &str) -> Option<ErrorLines> {
        let lines =
            (position >= self.dropped).then(|| self.error_lines(position, program, true))?;
        lines.filter(|lines| is_signed_by(program, &lines.last))
    }

    /// The line number and the rest of `install.sh: line 3: x: command not found`. Dash omits `line`.
    fn shell_message<'a>(&self, line: &'a str) -> Option<(u32, &'a str)> {
        let rest = line.strip_prefix(&self.shell)?.strip_prefix(": ")?;
        let (number, message) =
            rest.trim_start_matches("-c: ").trim_start_matches("line ").split_once(": ")?;
        Some((number.parse().ok()?, message.trim_start()))
    }
}

/// Whether `line` starts as `cat: ` or `/bin/cat: ` does.
pub(super) fn is_signed_by(program: &str, line: &str) -> bool {
    signer(line) == Some(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(output: &str) -> Option<String> {
        let mut recent_output = RecentOutput::new(Mask::default(), b"");
        recent_output.shell = "./s".into();
        recent_output.push(output.as_bytes());
        recent_output.error_lines(0, "db", true).map(|lines| lines.last)
    }

    #[test]
    fn the_last_error_line_wins_over_what_follows_it() {
        assert_eq!(chosen("db: no disk\nSee the manual.\n").unwrap(), "db: no disk");
        assert_eq!(chosen("one\n\x1b[31mtwo\x1b[0m\n\n").unwrap(), "two");
        assert_eq!(
            chosen("./s: line 3: db: command not found\n").unwrap(),
            "db: command not found"
        );
    }
}
