//! Random scripts, each with one command that fails. The reason must name its line.
//!
//! `ROS_SEEDS=5000` tries that many.

use fastrand::Rng;
use ros_e2e::Finished;

use crate::loopback::*;

const PLANTED: &str = "/bin/false planted";

/// Commands that give no cause for a report. Some look like the planted one.
const HARMLESS: [&str; 14] = [
    "true",
    "/bin/true a",
    "",
    "# a | b",
    "x=1; y=$(echo a)",
    "/bin/false planted || true",
    "if /bin/false; then :; fi",
    "echo a | cat >/dev/null",
    "yes | head -1 >/dev/null",
    "cat >/dev/null <<END\na | b\nEND",
    ": a \\\n  b",
    ": 'a\nb'",
    "[ a = b ] && :\ntrue",
    "set -u",
];

/// Where a block can stand. `@` is the block, and `%` a number of its own.
const SETTINGS: [&str; 13] = [
    "(\n@\n) | cat",
    "{\n@\n}",
    "(\n@\n)",
    "if true; then\n@\nfi",
    "for i in 1 2; do\n@\ndone",
    "case a in\nb) ;;\na)\n@\n;;\nesac",
    "f%() {\n@\n}\nf%",
    "f%() {\n@\n}\nf% | cat",
    "{\n@\n} | cat",
    "echo a | {\n@\n}",
    "echo a | while read -r line; do\n@\ndone",
    "x%=$(\n@\n)",
    "true &&\n{\n@\n}",
];

fn block(rng: &mut Rng, depth: u32, has_the_failure: bool) -> String {
    let count = rng.usize(1..4);
    let chosen = rng.usize(..count);
    let part = |at| {
        let is_here = has_the_failure && at == chosen;
        if depth > 0 && rng.bool() {
            let setting = rng.choice(SETTINGS).unwrap().replace('%', &rng.u32(..).to_string());
            setting.replace('@', &block(rng, depth - 1, is_here))
        } else if is_here {
            format!("{PLANTED}{} #!", rng.choice(["", " | cat", " | cat | cat"]).unwrap())
        } else {
            rng.choice(HARMLESS).unwrap().to_owned()
        }
    };
    let parts: Vec<_> = (0..count).map(part).collect();
    let is_empty = parts.iter().all(|part| part.is_empty() || part.starts_with('#'));
    parts.join("\n") + if is_empty { "\n:" } else { "" }
}

/// Whether a pipeline stands before a `}`, and such a block is part of a pipeline too.
fn ends_a_block(text: &str) -> bool {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let lines = Vec::from_iter(text.lines().filter(is_code));
    let ends_in_one = lines
        .windows(2)
        .any(|two| two[0].contains("| cat") && two[1].starts_with(['}', 'f', 'd', ';']));
    ends_in_one && (text.contains("} |") || text.contains("| {"))
}

#[test]
fn the_reason_names_the_planted_line() {
    let seeds = std::env::var("ROS_SEEDS").map_or(150, |count| count.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let is_old = bash_is_before(5, 2);
    let mut wrong = Vec::new();
    for seed in 0..seeds {
        let text = block(&mut Rng::with_seed(seed), 3, true) + "\n";
        let line = 1 + text.lines().position(|line| line.ends_with("#!")).unwrap();
        script(folder.path(), "s", &text);
        // An old bash cannot parse every `case` inside `$(...)`.
        if is_old && Finished::run(shell("bash -n s").current_dir(&folder)).code != Some(0) {
            continue;
        }
        for options in ["", "--strict"] {
            let mut command = shell(&format!("ros-notify run --no-handle {options} bash s"));
            let shown = Finished::run(command.current_dir(&folder)).stdout;
            let reason = shown.lines().last().unwrap();
            let added = reason.split_once("; ").map_or("", |(_, added)| added);
            let is_named =
                added.trim_start_matches("but ") == format!("line {line}: false exited 1");
            // docs/reasons.md says why an old bash can hide a failure from a run that is not strict.
            let is_hidden = options.is_empty()
                && added.is_empty()
                && bash_is_before(4, 3)
                && ends_a_block(&text);
            if !is_named && !is_hidden || options == "--strict" && !reason.contains("failed") {
                wrong.push(format!("seed {seed} {options}, line {line}: {reason}\n{text}"));
            }
        }
    }
    wrong.sort_by_key(String::len);
    assert!(
        wrong.is_empty(),
        "{} are wrong:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(6)].join("\n")
    );
}

/// The two sides of the pipe race to tell of their first commands.
#[test]
fn a_piped_block_that_opens_a_substitution_is_followed_whichever_side_is_first() {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "s", "x=$(\n{\n/bin/false\n} | cat\n)\n");
    for _ in 0..40 {
        let mut command = shell("ros-notify run --no-handle --strict bash s");
        let shown = Finished::run(command.current_dir(&folder)).exits(1).stdout;
        assert!(shown.contains("line 3: false exited 1"), "{shown}");
    }
}
