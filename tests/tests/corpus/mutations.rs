//! Breaks official templates in the way that each error rule is about. `ROS_MUTANTS` sets how many
//! are drawn for each rule.

use std::fs;
use std::path::{Path, PathBuf};

use ros_e2e::{Finished, command};
use serde_json::{Value, json};

use crate::check;
use crate::victim::{Victim, rewrite, sample, victims};

const SAMPLE: usize = 10;

/// Asserts that `rule` catches at least `percent` of the mutants, and gives those with their files.
fn caught(
    rule: &str,
    percent: usize,
    folder: &Path,
    mutate: fn(&mut Victim),
) -> Vec<(Victim, PathBuf)> {
    let sample = sample(SAMPLE);
    let mutants = victims().into_iter().filter_map(|original| {
        let mut mutant = original.clone();
        mutate(&mut mutant);
        (mutant.template != original.template).then_some(mutant)
    });
    let written = mutants.take(sample).enumerate().map(|(number, mutant)| {
        let file = folder.join(format!("{number}.json"));
        fs::write(&file, format!("{:#}", mutant.template)).unwrap();
        (mutant, file)
    });
    let all: Vec<_> = written.collect();
    let findings = check(folder, &[folder.to_str().unwrap(), "--format", "json"]).exits(1).json();
    let (caught, missed): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, file)| {
        let is_it =
            |f: &Value| f["File"] == json!(file) && f["Rule"] == rule && f["Severity"] == "error";
        findings.as_array().unwrap().iter().any(is_it)
    });
    let missed: Vec<_> = missed.iter().map(|(victim, _)| (&victim.path, &victim.wait)).collect();
    let total = caught.len() + missed.len();
    println!("{rule}: caught {} of {total}; missed {missed:?}", caught.len());
    assert!(total >= SAMPLE.min(sample) && caught.len() * 100 >= total * percent);
    caught
}

fn is_caught(rule: &str, percent: usize, mutate: fn(&mut Victim)) {
    caught(rule, percent, tempfile::tempdir().unwrap().path(), mutate);
}

/// Also runs some of the mutants: each must time out where its original completes.
fn is_caught_and_hangs(rule: &str, percent: usize, mutate: fn(&mut Victim)) {
    let folder = tempfile::tempdir().unwrap();
    let caught = caught(rule, percent, folder.path(), mutate);
    let up = |path: &Path| Finished::run(command("ros-mock").args(["up", "--json"]).arg(path));
    let wanted = (caught.len() / 10).max(usize::from(!caught.is_empty()));
    let mut agreed = 0;
    for (victim, file) in
        caught.iter().filter(|(victim, _)| up(&victim.path).code == Some(0)).take(wanted)
    {
        let result = up(file);
        let outcome = if result.code == Some(2) {
            result.stderr
        } else {
            result.exits(1).json()["StatusReason"].to_string()
        };
        // A wait that already follows its signaller becomes a cycle, which is refused outright.
        let is_cycle = rule == "deadlock" && outcome.contains("depend on each other");
        // A synchronous command fails as soon as its script does.
        let is_failed_command = ["placeholder", "not-a-script", "syntax-error"].contains(&rule)
            && victim
                .signallers
                .iter()
                .any(|name| victim.template["Resources"][name]["Properties"]["Sync"] == true);
        let hangs = outcome.contains("WaitConditionTimeout");
        assert!(hangs || is_cycle || is_failed_command, "{}: {outcome}", victim.path.display());
        agreed += 1;
    }
    println!("{rule}: up agreed on {agreed}");
    assert_eq!(agreed, wanted, "too few of the originals complete");
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn undefined_name() {
    is_caught("undefined-name", 100, |victim| {
        let variable = format!("${{{}.CurlCli}}", victim.handle);
        victim.edit_text(|text| text.replace(&variable, &format!("cd ${{HOME}}; {variable}")));
        let handle = json!([victim.handle, "CurlCli"]);
        victim.edit_signallers(|value| {
            if *value == handle {
                value[0] = json!("Misspelt");
            }
        });
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn invalid_property() {
    is_caught("invalid-property", 100, |victim| *victim.wait_property("Timeout") = json!(43_201));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn never_signalled() {
    is_caught_and_hangs("never-signalled", 90, |victim| victim.prefix_signal("echo "));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn placeholder() {
    is_caught_and_hangs("placeholder", 100, |victim| {
        victim.edit_signallers(|value| {
            if let Some(map) = value.as_object_mut()
                && let Some(replacement) = map.remove("ros-notify")
            {
                map.insert("ros_notify".into(), replacement);
            }
        });
    });
}

/// Where the hosts are a parameter's list, or a handle is written to a file, there is no proof.
#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn count_too_high() {
    is_caught_and_hangs("count-too-high", 80, |victim| *victim.wait_property("Count") = json!(50));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn deadlock() {
    is_caught_and_hangs("deadlock", 100, |victim| {
        for name in &victim.signallers {
            let depends_on = &mut victim.template["Resources"][name]["DependsOn"];
            let mut names =
                depends_on.as_array().cloned().unwrap_or_else(|| vec![depends_on.clone()]);
            names.retain(Value::is_string);
            names.push(json!(victim.wait));
            *depends_on = names.into();
        }
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn invalid_body() {
    is_caught_and_hangs("invalid-body", 100, |victim| {
        victim.edit_text(|text| {
            let signals =
                |line: &str| ["ros-notify", "CurlCli}"].iter().any(|mark| line.contains(mark));
            let spoil = |line: &str| line.replace(" '{", " '{,").replace(" \"{", " \"{,");
            text.split_inclusive('\n')
                .map(|line| if signals(line) { spoil(line) } else { line.into() })
                .collect()
        });
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn missing_data_key() {
    is_caught("missing-data-key", 90, |victim| {
        let value = json!({"Fn::GetJsonValue": ["unsent", {"Fn::GetAtt": [victim.wait, "Data"]}]});
        victim.template["Outputs"]["Mutant"] = json!({"Value": value});
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn id_conflict() {
    is_caught("id-conflict", 90, |victim| {
        *victim.property(&victim.handle.clone(), "Count") = json!(1);
        *victim.property(&victim.handle.clone(), "Mode") = json!("Full");
        victim.prefix_signal("/opt/ros-notify --id web ");
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn not_a_script() {
    is_caught_and_hangs("not-a-script", 100, |victim| {
        victim.edit_text(|text| match text.strip_prefix("#!/bin/") {
            Some(rest) => format!("#!/bin/{}", rest.replacen("sh", "shcd /opt", 1)),
            None => text.into(),
        });
    });
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn syntax_error() {
    is_caught_and_hangs("syntax-error", 100, |victim| victim.start_with("if true; then"));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn exit_before_the_signal() {
    is_caught("never-signalled", 90, |victim| victim.start_with("exit 1"));
    is_caught("never-signalled", 80, |victim| victim.prefix_signal("exit 1; "));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn always_fails() {
    is_caught("always-fails", 80, Victim::fail_first);
}

/// Swaps the second and the third letter from the end.
fn slip(name: &str) -> String {
    let mut letters = Vec::from_iter(name.chars());
    letters.swap(name.len() - 2, name.len() - 3);
    String::from_iter(letters)
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn misspelt_names() {
    fn first(victim: &mut Victim) -> &mut Value {
        victim.template["Resources"].as_object_mut().unwrap().values_mut().next().unwrap()
    }
    is_caught("unknown-type", 90, |victim| {
        let kind = &mut first(victim)["Type"];
        *kind = slip(kind.as_str().unwrap()).into();
    });
    is_caught("unknown-key", 90, |victim| {
        if let Some(properties) = first(victim).get_mut("Properties").and_then(Value::as_object_mut)
            && let Some(key) = properties.keys().next().cloned()
        {
            let value = properties.remove(&key).unwrap();
            properties.insert(slip(&key), value);
        }
    });
    is_caught("unknown-attribute", 90, |victim| {
        rewrite(&mut victim.template, &mut |value| {
            if let Some(Value::String(name)) = value.pointer_mut("/Fn::GetAtt/1")
                && !name.contains("Cli")
                && name != "Data"
            {
                *name = slip(name);
            }
        });
    });
}
