//! `fix` on the real templates: it guards them, and a healthy run stays what it was.
//! `ROS_MUTANTS` sets how many are run for each kind of guard.

use std::fs;
use std::path::Path;

use ros_e2e::corpus::{self, Pinned};
use ros_e2e::{Finished, command};
use serde_json::{Value, json};

use crate::up;
use crate::victim::sample;

const SAMPLE: usize = 8;

fn green() -> Vec<Pinned> {
    let mut all = corpus::all();
    all.retain(|it| it.is_alibabas() && it.verdict == "0 complete");
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    all
}

fn fix(path: &Path, flags: &[&str]) -> Finished {
    Finished::run(command("ros-mock").args(["fix", "--write"]).arg(path).args(flags))
}

/// All of a run that a guard must not change.
fn essence(path: &Path) -> Value {
    let run = up(path, &["--preinstalled"]);
    let result = run.json();
    let keys = |(name, wait): (&String, &Value)| {
        let data: Value = serde_json::from_str(wait["Data"].as_str().unwrap()).unwrap_or_default();
        let mut keys = Vec::from_iter(data.as_object().into_iter().flatten().map(|it| it.0));
        keys.sort();
        json!([name, keys, wait["ErrorData"]])
    };
    let waits = Vec::from_iter(result["WaitConditions"].as_object().unwrap().iter().map(keys));
    // A command line may hold the time, a process id or a random name, and a pipeline has no order.
    let programs = |lines: &Value| {
        let lines = lines.as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let mut programs = Vec::from_iter(lines.flat_map(|it| it.split(' ').next()));
        programs.sort_unstable();
        programs.join(" ")
    };
    let script = |it: &Value| {
        format!(
            "{} {} {} {}",
            it["Resource"],
            it["ExitCode"],
            programs(&it["Stubbed"]),
            programs(&it["Failed"])
        )
    };
    let mut scripts = Vec::from_iter(result["Scripts"].as_array().unwrap().iter().map(script));
    scripts.sort();
    json!({"code": run.code, "waits": waits, "outputs": result["Outputs"], "scripts": scripts})
}

fn assert_no_harm(flags: &[&str], templates: impl Iterator<Item = Pinned>) {
    let (mut harmed, mut all) = (Vec::new(), 0);
    for pinned in templates.take(sample(SAMPLE)) {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join(pinned.path().file_name().unwrap());
        fs::write(&copy, fs::read(pinned.path()).unwrap()).unwrap();
        fix(&copy, flags);
        let (before, after) = (essence(&pinned.path()), essence(&copy));
        harmed.extend((before != after).then(|| format!("{}\n  {before}\n  {after}", pinned.name)));
        all += 1;
    }
    println!("{} of {all} are harmed", harmed.len());
    assert!(all > 0 && harmed.is_empty(), "{}", harmed.join("\n"));
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn the_shell_guard_changes_no_healthy_run() {
    assert_no_harm(&[], green().into_iter());
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn nor_does_ros_notify() {
    assert_no_harm(&["--preinstalled"], green().into_iter().rev());
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn nearly_all_are_guarded_once_and_for_all() {
    let (folder, all) = (tempfile::tempdir().unwrap(), green());
    for (number, pinned) in all.iter().enumerate() {
        let text = fs::read(pinned.path()).unwrap();
        fs::write(folder.path().join(format!("{number}.yml")), text).unwrap();
    }
    let left = fix(folder.path(), &[]).stderr.matches("NOT guarded").count();
    assert!(left * 100 <= all.len() * 5, "{left} of {}", all.len());
    fix(folder.path(), &[]).says("nothing to change");
}
