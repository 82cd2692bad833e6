//! Reads what a guard or ros-notify has said of a script. docs/reasons.md has the forms.

use std::sync::LazyLock;

use fancy_regex::Regex;
use ros_shell::programs::Names;

/// The host, the script's name and its ending. `line 5: grep exited 1` has that form too, and is none.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let endings = "timed out|exited \\d+|sent no signal|may have lost its signal|failed with exit code \\w+\
        |was (?:killed|interrupted) by \\w+|ran, but the ready check timed out|succeeded";
    pattern(&format!(r"(?<![\w.*-])(?<!line )(?!resources\.)([\w.*-]+): ([^\s:;,]+) ({endings})\b"))
});
/// The words that mark an earlier failure, the line, the program, and what it said.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(last failure: |before it, |earlier, |and )?\bline\s+(\d+)(?: \([^)]*\))?(?::\s?|$)([^\s;:]*)(?: (exited \d+[^;]*))?",
    )
});
/// A script that has come to one of these was on its way out, after an earlier failure.
const ENDERS: Names = Names("exit return");
/// How many lines a loop of tries is taken to have.
const LOOP: usize = 6;

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Report<'a> {
    pub host: Option<&'a str>,
    /// What the guard calls the script.
    pub name: Option<&'a str>,
    pub ending: &'a str,
    /// Where it ended or stuck.
    pub step: Option<Cited<'a>>,
    /// Under dash a guard knows no line, and names only the program that was running.
    pub program: Option<&'a str>,
    /// The latest failure before that.
    pub earlier: Option<Cited<'a>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Cited<'a> {
    pub line: usize,
    /// Empty where the command has no plain one.
    pub program: &'a str,
    /// Its exit code and its error, which only ros-notify gives.
    pub said: Option<&'a str>,
}

impl<'a> Report<'a> {
    pub(crate) fn is_stuck(&self) -> bool {
        self.ending.contains("timed out")
    }

    /// The earlier failure, if the last step may only follow from it. `only_reports` says that this
    /// step signals or prints.
    pub(crate) fn failure_behind(&self, only_reports: bool) -> Option<Cited<'a>> {
        let (step, earlier) = self.step.zip(self.earlier)?;
        let distance = step.line.abs_diff(earlier.line);
        let follows = match self.is_stuck() {
            true => step.program == "sleep" && distance <= LOOP,
            // A test has no program, and passes on the failure of the command above it.
            false if step.program.is_empty() && distance <= 1 => true,
            false => step.said.is_none() && (ENDERS.has(step.program) || only_reports),
        };
        follows.then_some(earlier)
    }
}

/// ROS joins the reasons of several hosts.
pub(crate) fn reports(text: &str) -> Vec<Report<'_>> {
    let mut all = Vec::new();
    for line in text.lines() {
        let heads = Vec::from_iter(HEAD.captures_iter(line).flatten());
        let starts =
            heads.iter().skip(1).filter_map(|it| Some(it.get(0)?.start())).chain([line.len()]);
        for (head, end) in heads.iter().zip(starts) {
            let [host, name, ending] = [1, 2, 3].map(|it| head.get(it).map(|it| it.as_str()));
            let rest = &line[head.get(0).map_or(0, |it| it.end())..end];
            all.push(Report { host, name, ending: ending.unwrap_or_default(), ..steps(rest) });
        }
    }
    all
}

/// Also for a reason of which a person has copied only the end.
pub(crate) fn steps(text: &str) -> Report<'_> {
    let word = text.strip_prefix("; ").and_then(|it| it.split([' ', ';', ':']).next());
    let mut report =
        Report { program: word.filter(|it| !it.is_empty() && *it != "line"), ..Report::default() };
    for found in STEP.captures_iter(text).flatten() {
        let [lead, line, program, said] =
            [1, 2, 3, 4].map(|it| found.get(it).map(|it| it.as_str()));
        // ros-notify says "it called exit" and "an assignment".
        let program = program.filter(|it| !["it", "an", "the"].contains(it)).unwrap_or_default();
        let program =
            if program.len() > 1 { program.trim_end_matches(['.', '…', ',']) } else { program };
        let cited = line.and_then(|it| it.parse().ok()).map(|line| Cited { line, program, said });
        let slot = if lead.is_some() { &mut report.earlier } else { &mut report.step };
        *slot = slot.or(cited);
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    fn culprits(text: &str) -> Vec<String> {
        let show = |it: Report| {
            let step = it.failure_behind(false).or(it.step).unwrap();
            format!("{} {} {}", it.host.unwrap(), step.line, step.program)
        };
        reports(text).into_iter().map(show).collect()
    }

    #[test]
    fn each_host_of_a_joined_reason_has_its_step() {
        let reason = "WaitConditionFailure: resources.Ready: web-1: Web exited 1; line 9: exit; last failure: \
            line 8: grep;web-2: bash failed with exit code 7 after 2s; line 2: curl exited 7: curl: (7) no; \
            earlier, line 1: rm exited 1:curl: (7) no";
        assert_eq!(culprits(reason), ["web-1 8 grep", "web-2 2 curl"]);
    }

    #[test]
    fn a_harmless_failure_long_before_is_not_blamed() {
        assert_eq!(culprits("a: Web exited 1; line 9: yum; last failure: line 3: rm"), ["a 9 yum"]);
        assert_eq!(
            culprits("a: Web timed out; line 30: sleep; last failure: line 3: rm"),
            ["a 30 sleep"]
        );
        assert_eq!(
            culprits("a: Web timed out; line 4: sleep; last failure: line 3: curl"),
            ["a 3 curl"]
        );
    }
}
