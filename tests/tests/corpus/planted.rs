//! Plants faults in real templates, as late as can be, so that all their stubs come first. `up` must
//! be red. `ROS_MUTANTS` sets how many templates are drawn for each kind.

use std::fs;
use std::path::PathBuf;

use ros_e2e::corpus;
use serde_json::{Value, json};

use crate::up;
use crate::victim::{Victim, read, sample, victims};

const SAMPLE: usize = 5;

/// Commands that go wrong on any server.
const FAULTS: [(&str, &str); 4] = [
    ("a syntax error", "if then fi"),
    ("exit 1", "exit 1"),
    ("a misspelt path", "mkdir -p /opt/shop; cd /opt/shpo || exit 1"),
    ("an injected failure", "deploy-shop || exit 1"),
];

struct Mutant {
    kind: &'static str,
    original: PathBuf,
    template: Value,
}

fn assert_red(mutants: impl Iterator<Item = Mutant>) {
    let file =
        tempfile::NamedTempFile::with_suffix_in(".json", env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (mut red, mut all) = (0, 0);
    for Mutant { kind, original, template } in mutants {
        fs::write(&file, format!("{template:#}")).unwrap();
        let run = up(file.path(), &["--stub", "deploy-shop=exit 1"]);
        println!("{kind}\t{:?}\t{}", run.code, original.display());
        if run.code == Some(1) {
            red += 1;
        } else {
            let kept = file.path().with_extension(format!("{all}.json"));
            fs::copy(&file, &kept).unwrap();
            println!("kept as {}", kept.display());
        }
        all += 1;
    }
    println!("{red} of {all} are red");
    assert!(all > 0 && red * 100 >= all * 95);
}

fn of_waits(kind: &'static str, plant: impl Fn(&mut Victim)) -> Vec<Mutant> {
    let mutants = victims().into_iter().filter_map(|mut victim| {
        let before = victim.template.clone();
        plant(&mut victim);
        let Victim { path: original, template, .. } = victim;
        (template != before).then_some(Mutant { kind, original, template })
    });
    mutants.take(sample(SAMPLE)).collect()
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn a_fault_before_a_signal_is_red() {
    let own = [
        of_waits("no signal", |victim| victim.prefix_signal("echo ")),
        of_waits("a Count too high", |victim| *victim.wait_property("Count") = json!(50)),
        of_waits("a FAILURE", Victim::fail_first),
    ];
    let shared = FAULTS
        .map(|(kind, line)| of_waits(kind, |victim| victim.prefix_signal(&format!("{line}; "))));
    assert_red(own.into_iter().chain(shared).flatten());
}

/// The text of a script that is written in one piece.
fn script(content: &mut Value) -> Option<&mut String> {
    match content {
        Value::String(text) => Some(text),
        Value::Object(call) => {
            let (name, inner) = call.iter_mut().next()?;
            if name != "Fn::Sub" && !name.starts_with("Fn::Base64") {
                return None;
            }
            match inner {
                Value::Array(arguments) => script(arguments.first_mut()?),
                text => script(text),
            }
        }
        _ => None,
    }
}

/// Adds `line` to each Sync command of the template, before its `exit 0` if it ends with one.
fn end_commands_with(template: &mut Value, line: &str) {
    for resource in template["Resources"].as_object_mut().unwrap().values_mut() {
        let properties = &mut resource["Properties"];
        if properties["Sync"] == true
            && properties["Type"] == "RunShellScript"
            && let Some(text) = script(&mut properties["CommandContent"])
        {
            let body = text.trim_end();
            *text = format!("{}\n{line}\n", body.strip_suffix("\nexit 0").unwrap_or(body));
        }
    }
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn a_fault_at_the_end_of_a_sync_command_is_red() {
    let mut all = corpus::all();
    all.retain(|it| it.name.starts_with("commands/"));
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let mutants = FAULTS.into_iter().flat_map(|(kind, line)| {
        let planted = all.iter().filter_map(move |pinned| {
            let mut template = read(&pinned.path());
            end_commands_with(&mut template, line);
            let is_planted = template.to_string().contains(&format!("\\n{line}\\n\""));
            is_planted.then(|| Mutant { kind, original: pinned.path(), template })
        });
        planted.take(sample(SAMPLE))
    });
    assert_red(mutants);
}
