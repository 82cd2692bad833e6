//! Stack updates, rehearsed with `up --update`.

use serde_json::{Value, json};

use crate::support::{Template, assert_holds, text};

/// A group of `Size` hosts, each of which sends its name, and a condition that waits for `Count`.
fn cluster(handle: Value, body: &str) -> Template {
    let number = json!({"Type": "Number", "Default": 2});
    Template::waiting(json!({"Ref": "Count"}), 3600)
        .group(
            json!({"Ref": "Size"}),
            &format!(r#"n=$(hostname | tr -dc 0-9); sleep $((n * 100)); NOTIFY -d "{body}""#),
        )
        .set("Parameters", json!({"Size": number, "Count": number}))
        .set("Resources.Handle.Properties", handle)
        .set("Outputs.Last.Value", json!({"Fn::GetAtt": ["Ready", "LastData"]}))
        .set("Outputs.Hosts.Value", json!({"Fn::Length": {"Fn::GetAtt": ["Web", "InstanceIds"]}}))
}

const NAME: &str = r#"{\"data\": $n}"#;

fn data(result: &Value) -> &str {
    text(&result["WaitConditions"]["Ready"]["Data"])
}

#[test]
fn in_full_mode_old_signals_count() {
    let result = cluster(json!({}), NAME).up(&["--update", "Size=5 Count=5"]).exits(0).json();
    assert_eq!(result["Status"], "UPDATE_COMPLETE");
    assert_eq!(data(&result), r#"{"1": 0, "2": 1, "3": 2, "4": 3, "5": 4}"#);
    assert_eq!(result["Outputs"], json!({"Last": r#"{"1": 0, "2": 1}"#, "Hosts": 5}));
}

#[test]
fn in_increment_mode_only_new_ones_do() {
    let template = cluster(json!({"Mode": "Increment"}), NAME);
    assert_eq!(
        data(&template.up(&["--update", "Size=5 Count=3"]).exits(0).json()),
        r#"{"1": 2, "2": 3, "3": 4}"#
    );
    // Count is as it was, yet the condition waits again.
    assert_eq!(data(&template.up(&["--update", "Size=4"]).exits(0).json()), r#"{"1": 2, "2": 3}"#);
    let result = template.up(&["--update", "Size=5 Count=5"]).exits(1).json();
    assert_eq!(
        result["StatusReason"],
        "Resource UPDATE failed: WaitConditionTimeout: resources.Ready: 3 of 5 received"
    );
}

#[test]
fn the_handles_count_lets_a_group_shrink_and_grow_again() {
    let template = cluster(json!({"Count": {"Ref": "Size"}}), NAME);
    let steps =
        ["--update", "Size=5 Count=5", "--update", "Size=2 Count=2", "--update", "Size=3 Count=3"];
    let shrunk = template.up(&steps[..4]).exits(0).says("deleted 3 signals").json();
    assert_eq!((data(&shrunk), &shrunk["Outputs"]["Hosts"]), (r#"{"1": 0, "2": 1}"#, &json!(2)));
    assert_eq!(data(&template.up(&steps).exits(0).json()), r#"{"1": 0, "2": 1, "3": 2}"#);
}

#[test]
fn a_non_integer_id_fails_the_update_of_a_handle_with_a_count() {
    let result = cluster(json!({"Count": 9}), r#"{\"id\": \"web$n\"}"#)
        .up(&["--update", "Size=3 Count=3"])
        .exits(1)
        .json();
    assert_eq!(result["Status"], "UPDATE_FAILED");
    assert_holds(&result["StatusReason"], r#""web0" is not an integer"#);
}

#[test]
fn progress_can_be_for_the_create_alone() {
    let template = cluster(json!({}), NAME)
        .set("Resources.Ready.Properties.ShowProgressEvent", json!("EnabledIfCreateStack"));
    let run = template.up(&["--update", "Size=4 Count=4"]).exits(0).says("1 of 2 received");
    assert!(!run.stderr.contains("3 of 4 received"));
}

#[test]
fn a_command_runs_on_added_hosts_only_and_a_new_template_can_drop_it() {
    let plain = cluster(json!({}), NAME);
    let template = cluster(json!({}), NAME).command(
        "Run",
        "true",
        json!({"InstanceIds": {"Fn::GetAtt": ["Web", "InstanceIds"]}, "Sync": true}),
    );
    std::fs::write(template.folder.path().join("plain.json"), plain.body.to_string()).unwrap();
    let result = template
        .up(&["--update", "Size=3 Count=3", "--update", "plain.json"])
        .exits(0)
        .says("DELETE_COMPLETE")
        .json();
    assert_eq!(
        result["Scripts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|script| script["Resource"] == "Run")
            .count(),
        3
    );
}
