//! The latest output, and the error lines among it.

use ros_signal::{Mask, text};

/// How many bytes of output are kept, at least.
const KEPT: usize = 4096;
const LONGEST_LINE: usize = 300;
const ERROR_WORDS: [&str; 17] = [
    "error",
    "fail",
    "fatal",
    "emerg",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable",
    "denied",
    "not found",
    "no such",
    "refused",
    "invalid",
    "timed out",
    "错误",
    "失败",
];

/// The end of what a script has written to stderr.
pub(super) struct Said {
    tail: Vec<u8>,
    /// How many bytes came before `tail`.
    dropped: u64,
    mask: Mask,
    /// The shell's `$0`, which starts its own messages.
    pub(super) shell: String,
    /// The script may have changed the `+` by which the lines of `set -x` are known.
    pub(super) has_own_trace_prefix: bool,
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
}

impl ErrorLines {
    pub(super) fn of(line: &str) -> Self {
        Self { last: text::one_line(line, LONGEST_LINE), is_error: true, ..Self::default() }
    }
}

impl Said {
    pub(super) fn new(mask: Mask) -> Self {
        Self {
            tail: vec![],
            dropped: 0,
            mask,
            shell: String::new(),
            has_own_trace_prefix: false,
            is_quotable: true,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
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

    /// The lines since `position` that best explain why `program` failed. None repeats a command,
    /// as `set -x` and some of bash's messages do.
    pub(super) fn error_lines(
        &self,
        position: u64,
        program: &str,
        traces: bool,
    ) -> Option<ErrorLines> {
        let all = self.mask.apply_to_log(&text::clean(self.since(position)));
        let is_signed = |line: &str| is_signed_by(program, line);
        let mut within_a_trace = false;
        let mut lines = Vec::new();
        for line in all.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if within_a_trace
                || line.starts_with('+') && line.trim_start_matches('+').starts_with(' ')
            {
                within_a_trace ^= line.replace(r"\'", "").matches('\'').count() % 2 == 1;
                continue;
            }
            let (script_line, line) =
                self.shell_message(line).map_or((None, line), |(n, it)| (Some(n), it));
            let is_doubtful =
                traces && self.has_own_trace_prefix && script_line.is_none() && !is_signed(line);
            if !is_doubtful && !repeats_a_command(line) {
                lines.push((script_line, line));
            }
        }
        let is_error = |&(script_line, line): &(Option<u32>, &str)| {
            script_line.is_some() || is_signed(line) || looks_like_an_error(line)
        };
        let at = lines.iter().rposition(is_error).or(lines.len().checked_sub(1))?;
        let (script_line, last) = lines[at];
        let earlier =
            lines[..at].iter().rev().take(3).find(|it| it.1 != last && looks_like_an_error(it.1));
        let short = |line| {
            if self.is_quotable { text::one_line(line, LONGEST_LINE) } else { String::new() }
        };
        Some(ErrorLines {
            last: short(last),
            earlier: earlier.map(|it| short(it.1)),
            script_line,
            is_error: is_error(&lines[at]),
        })
    }

    /// The error since `position`, if it bears the name of `program`.
    pub(super) fn signed_line(&self, position: u64, program: &str) -> Option<ErrorLines> {
        let lines =
            (position >= self.dropped).then(|| self.error_lines(position, program, true))?;
        lines.filter(|lines| is_signed_by(program, &lines.last))
    }

    /// The line number and the rest of `install.sh: line 3: x: command not found`.
    fn shell_message<'a>(&self, line: &'a str) -> Option<(u32, &'a str)> {
        let rest = line.strip_prefix(&self.shell)?.strip_prefix(": ")?;
        let (number, message) =
            rest.trim_start_matches("-c: ").strip_prefix("line ")?.split_once(": ")?;
        Some((number.parse().ok()?, message.trim_start()))
    }
}

/// Whether `line` starts as `cat: ` or `/bin/cat: ` does.
pub(super) fn is_signed_by(program: &str, line: &str) -> bool {
    line.split_once(": ").is_some_and(|(name, _)| name.rsplit('/').next() == Some(program))
}

fn looks_like_an_error(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    line.starts_with("E: ") || ERROR_WORDS.iter().any(|word| lower.contains(word))
}

/// Bash quotes the line that has a syntax error, and lists a killed command after its process id.
fn repeats_a_command(line: &str) -> bool {
    let after_place = line.split_once(": line ").and_then(|(_, rest)| rest.split_once(": "));
    let message = after_place.map_or(line, |(_, message)| message.trim_start());
    let is_job = message.split_once(' ').is_some_and(|(pid, rest)| {
        pid.parse::<u32>().is_ok() && rest.starts_with(char::is_uppercase) && rest.contains("  ")
    });
    is_job || message.starts_with('`') && message.ends_with('\'')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(output: &str) -> Option<String> {
        let mut said = Said::new(Mask::default());
        said.shell = "./s".into();
        said.push(output.as_bytes());
        said.error_lines(0, "db", true).map(|lines| lines.last)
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

    #[test]
    fn no_line_that_repeats_a_command_is_chosen() {
        for output in [
            "+ db -psecret\n",
            "++ db 'error\nsecret' it\\'s\n",
            "./s: line 3:  1234 Killed                  db -psecret\n",
            "child.sh: line 3: 1234 Done     a\n     1235 Segmentation fault      | db -psecret\n",
            "./s: line 3: `db -psecret ('\n",
        ] {
            assert_eq!(chosen(output), None, "{output}");
        }
    }
}
