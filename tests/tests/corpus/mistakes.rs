//! Plants each kind of mistake in the real templates that have such a command and that pass the gate.
//! The gate is `check` and then `test`. `ROS_MUTANTS` sets how many templates are drawn for each kind.

use std::fs;

use fancy_regex::Regex;
use ros_e2e::{Finished, command, corpus};
use serde_json::Value;

use crate::victim::{read, rewrite, sample};

const SAMPLE: usize = 2;

/// A name, what such a command looks like, its mistake, and a healthy way to write it otherwise.
const KINDS: [[&str; 4]; 11] = [
    [
        "no -y",
        r"\b(yum|dnf|apt-get|apt) (?:-y install|install -y) ",
        "$1 install ",
        "$1 install -qy ",
    ],
    [
        "the other family's manager",
        r"(?m)^(\s*(?:sudo )?)yum (-y install|install -y) ",
        "${1}apt-get $2 ",
        "${1}/usr/bin/yum $2 ",
    ],
    [
        "a misspelt subcommand",
        r"\b(yum|dnf|apt-get) (?:-y install|install -y) ",
        "$1 -y isntall ",
        "$1 -y install ",
    ],
    [
        "a misspelt unit",
        r"\bsystemctl (start|restart) (\w\w)(\w)(\w)(\w*)",
        "systemctl $1 $2$4$3$5",
        "systemctl -q $1 $2$3$4$5",
    ],
    ["a unit with no ExecStart", r"\bExecStart ?=", "Execstart=", "Nice=1\nExecStart="],
    [
        "a broken compose file",
        r"(?s)(services:\n.*?\n)( +)(image: [^\n]*\n)",
        "$1$2$3$2 restart: always\n",
        "$1$2$3${2}init: true\n",
    ],
    [
        "compose up in the foreground",
        r"(?m)^(\s*(?:sudo )?docker.compose\b.* up) -d\b",
        "$1",
        "$1 --detach",
    ],
    [
        "a container in the foreground",
        r"\bdocker run -d (?=.*(-p |--restart))",
        "docker run ",
        "docker run --detach ",
    ],
    [
        "a terminal",
        r"\bdocker (run -d|exec) ",
        "docker run -it --rm busybox true; docker $1 ",
        "docker run -i --rm busybox true; docker $1 ",
    ],
    [
        "a log that is followed",
        r"(?m)^(\s*(?:sudo )?systemctl (?:re)?start [\w.-]+) *$",
        "$1; journalctl -f",
        "$1; journalctl -n 5",
    ],
    ["a lost backslash", r" \\\n(\s+--?\w)", "\n$1", "  \\\n$1"],
];

/// `None` if it has no such command.
fn planted(template: &Value, pattern: &Regex, new: &str) -> Option<Value> {
    let mut planted = template.clone();
    let mut has_one = false;
    for resource in planted["Resources"].as_object_mut()?.values_mut() {
        for key in ["UserData", "CommandContent"] {
            let Some(script) = resource.get_mut("Properties").and_then(|it| it.get_mut(key)) else {
                continue;
            };
            rewrite(script, &mut |value| {
                if let Value::String(text) = value {
                    let is_code = |found: fancy_regex::Match| {
                        let start = found.start() + found.as_str().len()
                            - found.as_str().trim_start().len();
                        !text[..start].rsplit('\n').next().unwrap().contains('#')
                    };
                    has_one |= pattern.find_iter(text).flatten().any(is_code);
                    *text = pattern.replace_all(text, new).into();
                }
            });
        }
    }
    has_one.then_some(planted)
}

fn passes(template: &Value) -> bool {
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    fs::write(&file, format!("{template:#}")).unwrap();
    let run = |subcommand| Finished::run(command("ros-mock").arg(subcommand).arg(file.path())).code;
    run("check") == Some(0) && run("test") == Some(0)
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn the_gate_stops_nine_mistakes_in_ten_and_passes_every_healthy_twin() {
    let mut all = corpus::all();
    all.retain(|it| {
        it.is_alibabas()
            && !it.name.starts_with("terraform/")
            && it.verdict.starts_with('0')
            && !it.findings.contains(":error:")
    });
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let all = Vec::from_iter(
        all.into_iter().map(|it| (read(&it.path()), it.name, std::cell::OnceCell::new())),
    );
    let (mut stopped, mut tried) = (0, 0);
    for [kind, pattern, wrong, right] in KINDS {
        let pattern = Regex::new(pattern).unwrap();
        let mutants = all.iter().filter_map(|(template, name, is_sound)| {
            let both = (planted(template, &pattern, wrong)?, planted(template, &pattern, right)?);
            is_sound.get_or_init(|| passes(template)).then_some((name, both))
        });
        for (name, (wrong, right)) in mutants.take(sample(SAMPLE)) {
            assert!(passes(&right), "the healthy twin of {kind} in {name} is stopped");
            let is_stopped = !passes(&wrong);
            println!("{kind}\t{}\t{name}", if is_stopped { "stopped" } else { "MISSED" });
            (stopped, tried) = (stopped + usize::from(is_stopped), tried + 1);
        }
    }
    println!("{stopped} of {tried} are stopped");
    assert!(tried > KINDS.len() && stopped * 10 >= tried * 9);
}
