//! Templates that we did not write: Alibaba's own.

use std::path::Path;
use std::sync::Mutex;

use ros_e2e::{Finished, command, templates};
use serde_json::Value;

use crate::support::{assert_holds, text};

fn up(template: &Path, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").arg("up").arg(template).arg("--json").args(arguments))
}

#[test]
fn the_reference_example_completes_and_can_be_made_to_fail() {
    let Some(folder) = templates() else { return };
    for name in ["install-nginx.yml", "install-nginx.json"] {
        let template = folder.join("reference").join(name);
        assert_eq!(up(&template, &[]).exits(0).json()["Status"], "CREATE_COMPLETE");
        let failed = up(&template, &["--stub", "systemctl=exit 1"]).exits(1).json();
        assert_holds(&failed["StatusReason"], "WaitConditionFailure");
    }
}

#[test]
fn the_wait_condition_sample_gives_its_data() {
    let Some(folder) = templates() else { return };
    let result = up(&folder.join("official/resources/ros/wait-condition.yml"), &[]).exits(0).json();
    assert_eq!(result["Outputs"]["Data"], r#"{"1": "SUCCESS"}"#);
}

#[test]
fn a_broken_first_line_is_named() {
    let Some(folder) = templates() else { return };
    let result = up(&folder.join("official/resources/ecs/vpc-case2.yml"), &[]).exits(1).json();
    assert_holds(&result["Explanation"], "#!/bin/shcd /opt");
}

#[test]
fn nearly_every_linux_template_reaches_a_verdict_with_no_flags() {
    let Some(folder) = templates() else { return };
    let index: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("index.json")).unwrap()).unwrap();
    let linux: Vec<_> = index
        .iter()
        .filter(|entry| entry["os"] == "linux")
        .map(|entry| text(&entry["path"]))
        .collect();
    let (queue, undecided) = (Mutex::new(linux.iter()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while let Some(path) = { queue.lock().unwrap().next() } {
                    let run = up(&folder.join("official").join(path), &[]);
                    assert!(
                        matches!(run.code, Some(0..=3)) && !run.stderr.contains("panicked"),
                        "{path}: {}",
                        run.stderr
                    );
                    if run.code > Some(1) {
                        undecided.lock().unwrap().push(*path);
                    }
                }
            });
        }
    });
    let undecided = undecided.into_inner().unwrap();
    assert!(
        !linux.is_empty() && undecided.len() * 20 <= linux.len(),
        "no verdict for {undecided:#?}"
    );
}
