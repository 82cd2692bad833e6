//! What in a script's text a guard would clash with.

use ros_check::survey::ScriptFacts;
use ros_shell::programs::Names;

/// They read a file by its lines or bytes, which a guard would move.
const READERS: Names = Names("awk cut dd head sed tail wc");

/// Why no guard can be put in `script` without changing what it does.
pub(crate) fn of_any_guard(script: &ScriptFacts) -> Option<String> {
    let has = |line: &str, names: Names| words(line).any(|word| names.has(word));
    let reads_itself = |line: &str| names_itself(line) && has(line, READERS);
    if let Some(trap) = own_trap(script, &["DEBUG", "RETURN"]) {
        return Some(format!("it sets a {trap} trap, which would clash with the guard's"));
    }
    lines(script)
        .any(reads_itself)
        .then(|| "it reads its own text, which a guard would move".into())
}

/// The same for the shell guard whose text is `code`.
pub(crate) fn of_shell_guard(script: &ScriptFacts, code: &str) -> Option<String> {
    let ours = Vec::from_iter(words(code).filter(|word| word.starts_with("ros_")));
    let hazard = |line: &str| {
        if let Some(name) = words(line).find(|word| ours.contains(word)) {
            Some(format!("it uses the name {name}, as the guard does"))
        } else if line.contains("unset -f $") || line.contains("unset -f `") {
            Some("it removes functions that it does not name, and so the guard's too".into())
        } else if line.contains("echo $-") || line.contains("echo \"$-") {
            Some("it prints the shell's options, to which the guard adds one".into())
        } else {
            None
        }
    };
    lines(script).find_map(hazard)
}

/// The same for a guard that adds a process of the script's name. Under the ERR trap of `--strict`,
/// bash starts one for each `$(...)`. The timer of a Sync command is one where `$0` is `bash`.
pub(crate) fn of_another_process(script: &ScriptFacts) -> Option<String> {
    let counts_itself = |line: &str| {
        let looks = words(line).any(|word| Names("pgrep ps").has(word));
        line.contains("pidof -x") || looks && line.contains("$0") && !line.contains("awk")
    };
    lines(script).any(counts_itself).then(|| {
        "it looks for other copies of itself, and would take a process of the guard for one".into()
    })
}

/// Why a line that is put at the end of `script` may not be reached in a healthy run.
pub(crate) fn of_a_last_line(script: &ScriptFacts) -> Option<String> {
    let may_end_well = |command: &str| {
        let mut words = command.split_whitespace().skip_while(|it| matches!(*it, "then" | "else"));
        match (words.next(), words.next()) {
            (Some("exit"), code) => code.is_none_or(|it| !it.parse().is_ok_and(|it: u8| it > 0)),
            (Some("exec"), Some(word)) => !word.contains(['<', '>']),
            _ => false,
        }
    };
    let text = script.text.as_str();
    let own = &text[script.guard.as_ref().map_or(0, |it| it.span.end)..];
    let own = own.replace("|| exit 0", "; exit 0");
    let mut lines = own.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    match lines.find(|line| line.split([';', '&', '{', ')']).any(may_end_well)) {
        Some(line) => Some(format!("it may end well before its last line, at `{line}`")),
        None => script.reboots.then(|| "it may reboot before its last line".into()),
    }
}

/// Whether it may start a job with `&`, whose failure must not stop it.
pub(crate) fn has_a_background_job(script: &ScriptFacts) -> bool {
    lines(script)
        .any(|line| line.trim_end().trim_end_matches("&&").ends_with('&') || line.contains(" & "))
}

pub(crate) fn reads_the_failed_command(script: &ScriptFacts) -> bool {
    own_trap(script, &["ERR", "EXIT"]).is_some()
        && lines(script).any(|it| it.contains("BASH_COMMAND"))
}

pub(crate) fn starts_itself(script: &ScriptFacts) -> bool {
    lines(script).any(names_itself)
}

/// The first of `events` for which the script sets a trap.
pub(crate) fn own_trap(script: &ScriptFacts, events: &[&'static str]) -> Option<&'static str> {
    let traps = lines(script).filter(|line| line.contains("trap "));
    let mut words = traps.flat_map(|line| line.split([' ', '\t', ';']));
    words.find_map(|word| events.iter().copied().find(|event| word == *event))
}

/// Whether it sends all its later output to a file.
pub(crate) fn hides_its_output(script: &ScriptFacts) -> bool {
    let is_a_redirection = |rest: &str| rest.trim_start_matches(['1', '&', ' ']).starts_with('>');
    let mut execs = lines(script).filter_map(|line| line.trim_start().strip_prefix("exec "));
    execs.any(|rest| is_a_redirection(rest) && !rest.contains("tee"))
}

/// Whether `line` has the script's own file as a word. In awk's code, `$0` is a line of its input.
fn names_itself(line: &str) -> bool {
    let mut words = line.split([' ', '\t', ';', '<', ')', '`']).map(|word| word.trim_matches('"'));
    words.any(|word| word == "$0" || word == "${0}")
        && !line.split('\'').skip(1).step_by(2).any(|quoted| quoted.contains("$0"))
        && !["dirname", "basename", "readlink", "realpath", "echo"]
            .iter()
            .any(|it| line.contains(it))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !u8::try_from(it).is_ok_and(ros_shell::is_in_a_name))
}

fn lines(script: &ScriptFacts) -> impl Iterator<Item = &str> {
    script.text.as_str().lines().filter(|line| !line.trim().starts_with('#'))
}
