//! The imitation of cloud-init. scripts/test-vm holds the real one to the same table.

use std::fs;

use serde_json::json;

use crate::support::{Template, assert_holds, notifying};

#[test]
fn each_form_runs_what_cloud_init_runs_at_two_boots() {
    let folder = ros_e2e::root().join("tests/fixtures/user-data");
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    assert_eq!(table.lines().count() + 1, fs::read_dir(&folder).unwrap().count());
    for (name, expected) in table.lines().map(|line| line.split_once('\t').unwrap()) {
        let user_data = fs::read_to_string(folder.join(format!("{name}.user-data"))).unwrap();
        let on_the_host = json!({"InstanceIds": [{"Ref": "Box"}], "Sync": true});
        let result = Template::waiting(1, 600)
            .with("Box", "ECS::Instance", json!({"UserData": user_data}))
            .command("Reboot", "echo / >> /ran; exit 194", on_the_host.clone())
            .with("Pause", "ROS::Sleep", json!({"CreateDuration": 60}))
            .command("Read", r#"NOTIFY -d "{\"data\": \"$(xargs < /ran)\"}""#, on_the_host)
            .set("Resources.Pause.DependsOn", json!("Reboot"))
            .set("Resources.Read.DependsOn", json!("Pause"))
            .up(&[]);
        let data = &result.exits(0).json()["WaitConditions"]["Ready"]["Data"];
        assert_eq!(*data, format!(r#"{{"1": "{expected}"}}"#), "{name}");
    }
}

#[test]
fn a_form_that_we_cannot_run_gives_no_verdict() {
    for (text, what) in [
        ("#include\nhttp://a.invalid/?NOTIFY", "#include"),
        ("## template: jinja\n#!/bin/sh\necho {{ ds.rare.key }}\nNOTIFY", "Jinja"),
        ("#cloud-config\npackages: [shop]\nruncmd:\n- |\n  cd /shop && NOTIFY", "packages"),
    ] {
        let template = Template::waiting(1, 600).with(
            "Box",
            "ECS::Instance",
            json!({"UserData": notifying(text)}),
        );
        assert_holds(&template.up(&[]).exits(3).json()["NotSimulated"], what);
    }
}
