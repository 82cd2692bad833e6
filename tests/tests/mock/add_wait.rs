//! `fix --add-wait`.

use ros_e2e::Finished;
use serde_json::json;

use crate::fix::File;
use crate::support::{Template, assert_holds};

fn with_content(content: &str) -> File {
    File::with(&format!(
        "ROSTemplateFormatVersion: '2015-09-01'
Resources:
  Hosts: {{Type: ALIYUN::ECS::InstanceGroup, Properties: {{MaxAmount: 2}}}}
  Pause: {{Type: ALIYUN::ROS::Sleep, Properties: {{CreateDuration: 1000}}}}
  # It installs.
  Run:
    Type: ALIYUN::ECS::RunCommand
    DependsOn: Pause
    Properties:
      InstanceIds: !GetAtt Hosts.InstanceIds
      Type: RunShellScript
      Sync: true
      CommandContent: {}
      Timeout: 600
",
        content.replace("\n ", "\n       ")
    ))
}

#[test]
fn the_stacks_reason_names_the_step() {
    for content in [
        "!Sub |\n  #!/bin/bash -x\n  yum a",
        "|\n  #!/bin/bash\n  yum ${HOME}",
        "\n  Fn::Sub:\n  - |-\n    #!/bin/bash\n    yum ${A}\n  - A: a",
        "yum a",
        "!Sub \"#!/bin/bash\\nyum a\"",
    ] {
        println!("{content}");
        let file = with_content(content);
        file.mock("fix", &[]).exits(0).says("--add-wait");
        file.mock("fix", &["--write", "--add-wait"]).exits(0).says("the wait RunWait is added");
        file.mock("fix", &["--check", "--add-wait"]).exits(0);
        assert!(file.text().contains("  # It installs.\n  Run:"));
        let result = file.mock("up", &["--json"]).exits(0).json();
        assert_eq!(result["WaitConditions"]["RunWait"]["Received"], 2);
        assert!(!result["Scripts"].to_string().contains("signature"));
        file.names_a_hang(&[]);
        let result = file.mock("up", &["--json", "--stub", "yum=exit 7"]).exits(1).json();
        assert_holds(&result["StatusReason"], "Run exited 7");
        assert_holds(&result["StatusReason"], " yum");
    }
}

#[test]
fn rehearse_tells_the_reason_from_the_output() {
    let sync = json!({"Sync": true, "CommandContent": "set -e\nyum install -y a"});
    for (flags, result) in [(&[][..], "output-only"), (&["--add-wait"], "named")] {
        let template = Template::waiting(1, 1).set("Resources", json!({}));
        let template = template.command("Run", "", sync.clone()).fixed(flags);
        let rows = Finished::run(template.mock("rehearse").arg("--json")).exits(0).json();
        assert_eq!([&rows[0]["Result"], &rows[1]["Result"]], [result; 2]);
    }
}

#[test]
fn a_script_that_may_not_come_to_its_last_line_gets_no_wait() {
    for line in
        ["[ -e /done ] && exit 0", "ls || exit 0", "if ls; then exit; fi", "exec ls", "reboot"]
    {
        let file = with_content(&format!("|\n  #!/bin/bash\n  {line}\n  yum a"));
        file.mock("fix", &["--write", "--add-wait"]).exits(1).says("before its last line");
        assert!(!file.text().contains("RunWait") && file.text().contains("# Guard by"));
    }
}
