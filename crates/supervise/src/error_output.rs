//! Picks from a script's output what a FAILURE may carry: its errors, and none of its commands.

const ERROR_WORDS: [&str; 20] = [
    "error",
    "fail",
    "fatal",
    "emerg",
    "exception",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable",
    "denied",
    "not found",
    "no such",
    "no package",
    "no match",
    "refused",
    "invalid",
    "timed out",
    "错误",
    "失败",
];
/// How many lines are taken from output that is not known to hold only errors.
const MOST_ERRORS: usize = 10;

/// The lines of some output, without those that repeat a command.
pub(crate) struct Lines<'a> {
    pub(crate) lines: Vec<&'a str>,
    /// Some were traces. Only bash quotes the words of one, so the rest of another's may be left.
    pub(crate) had_traces: bool,
}

impl<'a> Lines<'a> {
    pub(crate) fn of(output: &'a str) -> Self {
        let had_traces =
            output.lines().any(|it| is_a_trace(it) || trace_after_a_prefix(it).is_some());
        let (mut lines, mut is_within_a_trace) = (Vec::new(), false);
        for line in output.lines() {
            let start = match is_within_a_trace || is_a_trace(line) {
                true => Some(0),
                false => {
                    trace_after_text(line).filter(|_| had_traces).or(trace_after_a_prefix(line))
                }
            };
            let (kept, trace) = line.split_at(start.unwrap_or(line.len()));
            // Before a trace there is mostly only the prefix that a log gives to each line.
            let kept = if trace.is_empty() || looks_like_an_error(kept) { kept } else { "" };
            is_within_a_trace ^= trace.replace(r"\'", "").matches('\'').count() % 2 == 1;
            if !kept.trim().is_empty() && !repeats_a_command(kept.trim()) {
                lines.push(kept.trim_end());
            }
        }
        Self { lines, had_traces }
    }
}

/// The errors in output of which stdout is a part.
pub fn in_mixed(output: &str) -> String {
    let Lines { lines, had_traces } = Lines::of(output);
    errors_among(&lines, looks_like_an_error, !had_traces)
}

/// The last of `lines` that are errors. If there is none, the last line is taken where `or_last`.
pub(crate) fn errors_among(
    lines: &[&str],
    is_error: impl Fn(&str) -> bool,
    or_last: bool,
) -> String {
    let errors = Vec::from_iter(lines.iter().copied().filter(|line| is_error(line)));
    match lines.last() {
        Some(last) if errors.is_empty() && or_last => (*last).into(),
        _ => errors[errors.len().saturating_sub(MOST_ERRORS)..].join("\n"),
    }
}

pub(crate) fn looks_like_an_error(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    line.starts_with("E: ") || ERROR_WORDS.iter().any(|word| lower.contains(word))
}

/// Whether `line` is one of `set -x`, of PowerShell's `Set-PSDebug`, or of cmd's `echo on`.
fn is_a_trace(line: &str) -> bool {
    let line = line.trim_start();
    let is_a_prompt = line.get(1..3) == Some(":\\") && line.contains('>');
    line.starts_with('+') || line.starts_with("DEBUG: ") && line.contains(">>>>") || is_a_prompt
}

/// Where a trace starts in a line that has gone through a logger, as in `[setup] + db -p secret`.
fn trace_after_a_prefix(line: &str) -> Option<usize> {
    let starts_a_trace = |&at: &usize| {
        let rest = line[at + 1..].trim_start_matches('+');
        // A time zone, as in `+0800`, is followed by neither.
        rest.starts_with([' ', '('])
    };
    [" +", "\t+", "]+"]
        .iter()
        .filter_map(|it| line.match_indices(it).map(|(at, _)| at).find(starts_a_trace))
        .min()
}

/// Where a trace starts that follows output with no line end.
fn trace_after_text(line: &str) -> Option<usize> {
    let is_a_compiler = |at: usize| line[..at].ends_with("g+") || line[..at].ends_with("c+");
    line.match_indices("+ ").map(|(at, _)| at).find(|&at| !is_a_compiler(at))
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

    #[test]
    fn no_line_that_repeats_a_command_is_taken() {
        for output in [
            "+ db -psecret\n",
            "+(s:3): db -psecret\n",
            "++ db 'error\nsecret' it\\'s\n",
            "+ db -p a\nsecret\n",
            "[setup] + db --fail -psecret\n",
            "Jan 2 10:15:42 +0800 user-data: ++ db -psecret\n",
            "+ true\nstarting+ db --fail -psecret\n",
            "C:\\Users\\a>net user a secret\n",
            "./s: line 3:  1234 Killed                  db -psecret\n",
            "child.sh: line 3: 1234 Done     a\n     1235 Segmentation fault      | db -psecret\n",
            "./s: line 3: `db -psecret ('\n",
        ] {
            assert_eq!(in_mixed(output), "", "{output}");
        }
    }

    #[test]
    fn of_mixed_output_only_the_errors_are_taken_or_else_the_last_line() {
        assert_eq!(in_mixed("+ make\nkey 1\ng++ failed\nkey 2\nE: x\n"), "g++ failed\nE: x");
        assert_eq!(in_mixed("key 1\nthe disk is small\n"), "the disk is small");
    }
}
