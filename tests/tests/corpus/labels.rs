//! The defects that index.json lists, which are model-labelled.

use serde_json::Value;

use crate::check;

/// The rule that finds each kind of defect in the index.
fn rule_for(code: &str) -> &'static str {
    match code {
        "userdata-not-a-script" | "broken-shebang" => "not-a-script",
        "count-below-signallers" => "count-too-low",
        "url-leaked-by-xtrace" => "handle-leak",
        "success-only-branch" | "exit-without-signal" => "silent-path",
        "depends-on-handle" => "depends-on-handle",
        other => panic!("no rule is known for {other}"),
    }
}

#[test]
#[cfg_attr(not(has_labels), ignore = "ROS_TEMPLATES has only Alibaba's repository, or is not set")]
fn every_labelled_defect_is_found_and_no_other_error() {
    let templates = ros_e2e::corpus::folder();
    let index: Vec<Value> =
        serde_json::from_slice(&std::fs::read(templates.join("index.json")).unwrap()).unwrap();
    let findings = check(&templates.join("official"), &[".", "--format", "json"]).exits(1).json();
    let mut errors: Vec<&Value> =
        findings.as_array().unwrap().iter().filter(|f| f["Severity"] == "error").collect();
    for entry in index {
        for defect in entry["defects"].as_array().unwrap() {
            let rule = rule_for(defect["code"].as_str().unwrap());
            let is_it = |finding: &Value| {
                finding["File"] == entry["path"]
                    && finding["Rule"] == rule
                    && finding["Resource"] == defect["resource"]
            };
            assert!(findings.as_array().unwrap().iter().any(is_it), "{}: {defect}", entry["path"]);
            errors.retain(|finding| !is_it(finding));
        }
    }
    // The labels are of waits and signals only. These call apt-get on their default image, CentOS 7.
    errors
        .retain(|it| !it["Message"].as_str().unwrap().starts_with("CentOS Linux 7 has no apt-get"));
    assert!(errors.is_empty(), "{errors:#?}");
}
