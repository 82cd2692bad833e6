use serde_json::Value;

use crate::{check, index};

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
fn every_labelled_defect_is_found_and_no_other_error() {
    let Some(templates) = ros_e2e::templates() else { return };
    let findings = check(&templates.join("official"), &[".", "--format", "json"]).exits(1).json();
    let mut errors: Vec<&Value> =
        findings.as_array().unwrap().iter().filter(|f| f["Severity"] == "error").collect();
    for entry in index(&templates) {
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
    assert!(errors.is_empty(), "{errors:#?}");
}
