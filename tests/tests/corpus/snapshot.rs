//! Holds each template to its line of corpus.tsv. `ROS_BLESS=1` rewrites the lines that differ.

use std::sync::Mutex;

use ros_e2e::corpus::{self, Pinned};
use ros_e2e::root;
use serde_json::Value;

use crate::{check, up};

fn verdict(pinned: &Pinned) -> String {
    let run = up(&pinned.path(), &[]);
    assert!(!run.stderr.contains("panicked"), "{}: {}", pinned.name, run.stderr);
    let result: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let reason = result["StatusReason"].as_str().unwrap_or_default();
    let code = reason.strip_prefix("Resource CREATE failed: ").and_then(|it| it.split(':').next());
    let kind = match run.code {
        Some(0) => "complete",
        Some(1) => code.unwrap_or(reason),
        Some(3) if result["Scripts"] == serde_json::json!([]) => "no verdict, and no script",
        Some(3) => "no verdict",
        _ => "refused",
    };
    format!("{} {kind}", run.code.unwrap())
}

fn findings(pinned: &Pinned) -> String {
    let path = pinned.path();
    let run = check(root(), &[path.to_str().unwrap(), "--notes", "--format", "json"]);
    let findings: Vec<Value> = serde_json::from_str(&run.stdout).unwrap_or_default();
    let show =
        |it: &Value| format!("{}:{}:{}", it["Line"], it["Severity"], it["Rule"]).replace('"', "");
    findings.iter().map(show).collect::<Vec<_>>().join(" ")
}

fn compare(is_wanted: fn(&Pinned) -> bool) {
    static FILE: Mutex<()> = Mutex::new(());
    let wanted = Vec::from_iter(corpus::all().into_iter().filter(is_wanted));
    let (queue, changed) = (Mutex::new(wanted.iter()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while let Some(was) = { queue.lock().unwrap().next() } {
                    assert!(was.path().exists(), "{} is missing", was.name);
                    let is =
                        Pinned { verdict: verdict(was), findings: findings(was), ..was.clone() };
                    changed.lock().unwrap().extend((is != *was).then(|| (was.clone(), is)));
                }
            });
        }
    });
    let changed = changed.into_inner().unwrap();
    if std::env::var_os("ROS_BLESS").is_none() {
        return assert!(!wanted.is_empty() && changed.is_empty(), "was, and is: {changed:#?}");
    }
    let _only_writer = FILE.lock().unwrap();
    let line = |old: &Pinned| {
        let new = changed.iter().find(|(was, _)| was == old).map_or(old, |(_, is)| is);
        format!("{}\t{}\t{}", new.name, new.verdict, new.findings).trim_end().to_owned() + "\n"
    };
    let text: String = corpus::all().iter().map(line).collect();
    std::fs::write(root().join("tests/corpus.tsv"), text).unwrap();
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn alibabas_templates_keep_their_verdicts_and_findings() {
    compare(Pinned::is_alibabas);
}

#[test]
#[cfg_attr(not(has_labels), ignore = "ROS_TEMPLATES has only Alibaba's repository, or is not set")]
fn the_other_templates_keep_theirs() {
    compare(|pinned| !pinned.is_alibabas());
}
