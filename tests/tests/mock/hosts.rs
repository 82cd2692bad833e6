//! The resources that make hosts and run scripts on them.

use std::io::Write;
use std::process::{Command, Stdio};

use ros_e2e::{Finished, command};
use serde_json::json;

use crate::support::{Template, assert_holds, first_output, notifying};

#[test]
fn commands_on_one_host_share_its_disk_and_a_sync_one_can_fail_the_stack() {
    let template = Template::waiting(1, 600)
        .command("First", "echo kept > /opt/note; NOTIFY", json!({"Sync": true}))
        .command(
            "Second",
            "pwd; cat /opt/note; exit 4",
            json!({"Sync": "true", "WorkingDir": "/opt"}),
        )
        .set("Resources.Second.DependsOn", json!("First"));
    let result = template.up(&[]).exits(1).json();
    assert_holds(&result["StatusReason"], "resources.Second: on i-old, the command exited 4");
    assert_eq!(
        (&result["Scripts"][1]["Output"], &result["Scripts"][1]["ExitCode"]),
        (&json!("/opt\nkept\n"), &json!(4))
    );
}

#[test]
fn without_sync_a_failure_is_ignored_and_reading_the_results_waits() {
    let output = json!({"Fn::Base64Decode": {"Fn::Jq": ["First", ".[0].Output", {"Fn::GetAtt": ["Run", "InvokeResults"]}]}});
    let template = Template::waiting(1, 600)
        .command("Run", "NOTIFY; sleep 50; echo late; exit 1", json!({}))
        .set("Outputs.Said.Value", output);
    assert_eq!(template.up(&[]).exits(0).json()["Outputs"]["Said"], "late\n");
}

#[test]
fn an_invocation_runs_its_command_with_parameters() {
    let content =
        json!({"Fn::Base64Encode": notifying("echo {{ Word }} {{ACS::InstanceId}}; NOTIFY")});
    let template = Template::waiting(1, 600)
        .with("Script", "ECS::Command", json!({"Type": "RunShellScript", "EnableParameter": true, "CommandContent": content}))
        .with("Run", "ECS::Invocation", json!({"CommandId": {"Ref": "Script"}, "InstanceIds": ["i-old"], "Parameters": {"word": "hello"}}));
    assert_eq!(template.output(&[]), "hello i-old\n");
}

#[test]
fn a_stack_past_the_limit_on_hosts_has_no_verdict() {
    let idle = |template: Template, name, amount| {
        template.with(name, "ECS::InstanceGroup", json!({"MaxAmount": amount}))
    };
    idle(Template::running("NOTIFY"), "Idle", 999).up(&[]).exits(0);
    let result = idle(Template::running("NOTIFY"), "Idle", 1000).up(&[]).exits(3).json();
    assert_holds(&result["NotSimulated"], "at most 1000 hosts");
}

#[test]
fn a_command_needs_its_user_to_exist() {
    let run = |instances, options| {
        let extra = json!({"Username": "ecs-user", "InstanceIds": instances, "Sync": true});
        Template::waiting(1, 600)
            .with("Box", "ECS::Instance", json!({"ImageOptions": options}))
            .command("Run", "[ $PWD = /home/ecs-user ] && NOTIFY", extra)
            .up(&[])
    };
    run(json!(["i-old"]), json!({})).exits(0);
    run(json!([{"Ref": "Box"}]), json!({"LoginAsNonRoot": true})).exits(0);
    run(json!([{"Ref": "Box"}]), json!({})).exits(1).says("AccountNotExists");
}

#[test]
fn a_scaling_group_launches_its_size() {
    let group = json!({"Ref": "Group"});
    let template = Template::waiting(3, 600)
        .with("Group", "ESS::ScalingGroup", json!({"MinSize": 2, "MaxSize": 5}))
        .with("Grow", "ESS::ScalingRule", json!({"ScalingGroupId": group, "AdjustmentType": "QuantityChangeInCapacity", "AdjustmentValue": 1}))
        .with("Setup", "ESS::ScalingConfiguration", json!({"ScalingGroupId": group, "UserData": notifying("#!/bin/sh\nNOTIFY")}))
        .with("Enable", "ESS::ScalingGroupEnable", json!({
            "ScalingGroupId": group, "ScalingConfigurationId": {"Ref": "Setup"}, "ScalingRuleAris": [{"Fn::GetAtt": ["Grow", "ScalingRuleAri"]}],
        }));
    let result = template.up(&[]).exits(0).json();
    assert_eq!(
        (result["Scripts"].as_array().unwrap().len(), &result["Scripts"][0]["Resource"]),
        (3, &json!("Setup"))
    );
}

#[test]
fn a_reboot_keeps_the_disk_runs_rc_local_and_does_not_resume_user_data() {
    let script = r#"echo before | tee /opt/note
cat >> /etc/rc.local <<'END'
cat /opt/note; NOTIFY
END
chmod +x /etc/rc.d/rc.local; reboot; echo after"#;
    let result = Template::running(script).up(&[]).exits(0).says("rebooted").json();
    assert_eq!(
        (&result["Scripts"][0]["Output"], &result["Scripts"][0]["ExitCode"]),
        (&json!("before\n"), &json!(null))
    );
    assert_eq!(result["Scripts"][1]["Output"], "before\n");
}

#[test]
fn a_reboot_runs_cloud_inits_per_boot_scripts() {
    let script = "cd /var/lib/cloud/scripts/per-boot; cat > ready <<'END'\n#!/bin/sh\nNOTIFY\nEND\nchmod +x ready; reboot";
    Template::running(script).up(&[]).exits(0);
}

#[test]
fn a_reboot_loop_and_a_power_off_end_in_a_timeout() {
    let looping = "echo reboot >> /etc/rc.local; chmod +x /etc/rc.local; shutdown -r now";
    Template::running(looping).up(&[]).exits(1).says("was left off after 20 boots");
    let run =
        Template::running("echo going; poweroff; NOTIFY").up(&[]).exits(1).says("powered off");
    assert_eq!(first_output(&run), "going\n");
}

#[test]
fn user_data_that_cloud_init_would_skip_is_skipped() {
    for start in ["echo no shebang", "\u{feff}#!/bin/sh", " #!/bin/sh", "#!/bin/shcd /opt"] {
        let template = Template::waiting(1, 600).with(
            "Box",
            "ECS::Instance",
            json!({"UserData": notifying(&format!("{start}\nNOTIFY\n"))}),
        );
        assert_holds(&template.up(&[]).exits(1).json()["Explanation"], "user data did not run");
    }
}

#[test]
fn a_killed_agent_is_restarted_and_the_result_still_comes() {
    let script = "pkill -9 -of 'ros-agent daemon'; sleep 5; NOTIFY; exit 3";
    assert_eq!(Template::running(script).up(&[]).exits(0).json()["Scripts"][0]["ExitCode"], 3);
}

#[test]
fn boot_runs_packed_user_data_on_each_host() {
    let folder = tempfile::tempdir().unwrap();
    // With a BOM and CRLF, as Notepad saves it.
    let mut pack = Command::new("sh")
        .args(["-c", r"{ printf '\357\273\277'; gzip | base64 | sed 's/$/\r/'; } > packed"])
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    pack.stdin
        .take()
        .unwrap()
        .write_all(b"#cloud-config\nruncmd:\n  - yum install -y git && ros-notify\n")
        .unwrap();
    assert!(pack.wait().unwrap().success());
    let boot = |extra: &[&str]| {
        Finished::run(
            command("ros-mock")
                .current_dir(folder.path())
                .args(["boot", "packed", "--hosts", "3", "--json"])
                .args(extra),
        )
    };
    assert_eq!(boot(&[]).exits(0).json()["WaitConditions"]["WaitCondition"]["Received"], 3);
    assert_holds(
        &boot(&["--stub", "Hosts[1]:yum=exit 1"]).exits(1).json()["StatusReason"],
        "2 of 3 received",
    );
}

#[test]
fn a_hundred_hosts_get_through_faults_killed_agents_and_reboots() {
    let job = r#"#!/bin/bash
export ROS_HANDLE="${Handle.CurlCli}"
ros-agent submit --name setup --id "$(hostname)" --rerun-on-reboot - <<'END'
#!/bin/bash -e
n=$(hostname | tr -dc 0-9)
sleep 20
if ((n % 3 == 0)); then pkill -9 -f '^/.ros-mock/bin/ros-agent daemon'; fi
if ((n % 10 == 1 && ROS_AGENT_RUN == 1)); then exit 194; fi
if ((n % 10 == 2 && ROS_AGENT_RUN == 1)); then reboot; fi
sleep 20
yum install -y nginx
END"#;
    let template = Template::waiting(100, 7200)
        .group(100, "")
        .set("Resources.Web.Properties.UserData", json!({"Fn::Sub": job}));
    let faults = [
        "--fault",
        "drop=0.1",
        "--fault",
        "lose-reply=0.1",
        "--fault",
        "error=0.1",
        "--preinstalled",
    ];

    let run = template.up(&faults).exits(0).says("--fault dropped");
    assert_eq!(run.json()["WaitConditions"]["Ready"]["Received"], 100);
    assert_eq!(run.stderr.matches(": rebooted").count(), 20);

    let run = template
        .up(&[&faults[..], &["--stub", "Web[42]:yum=sleep 600; echo no mirror; exit 1"]].concat())
        .exits(1);
    let ready = &run.json()["WaitConditions"]["Ready"];
    assert_eq!(
        (&ready["Received"], &ready["ErrorData"]),
        (&json!(99), &json!(r#"{"web-42": "no mirror"}"#))
    );
}

#[test]
fn user_data_ends_as_under_cloud_init() {
    for (text, outcome) in [
        ("#!/bin/nope\n", "did not run (the script could not start: "),
        ("#!/bin/sh\nexit 194", "exited 194"),
        (
            "#!/bin/sh\r\ntest $PWD$HOME$0 = //var/lib/cloud/instance/scripts/part-001\r\n",
            "exited 0",
        ),
        ("#cloud-config\nruncmd: ['false', 'true']", "exited 0"),
        ("#cloud-config\nbootcmd: [exit 3]\nruncmd: [exit 4]", "exited 3"),
        ("#!/bin/sh\necho going; kill -9 $PPID", "did not finish (the script lost cloud-init"),
    ] {
        let template =
            Template::waiting(1, 600).with("Box", "ECS::Instance", json!({"UserData": text}));
        let run = template.up(&[]).exits(1);
        assert_holds(&run.json()["Scripts"][0]["Outcome"], outcome);
        assert!(!run.stderr.contains("rebooted"), "{text}");
    }
}
