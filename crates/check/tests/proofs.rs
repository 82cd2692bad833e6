//! The errors on which a verdict can rest: each must be there where the stack surely fails, and
//! nowhere else.

use ros_check::{Options, check};
use ros_template::Template;
use serde_json::{Value, json};

fn proofs(resources: Value) -> Vec<&'static str> {
    let parameters =
        json!({"Step": {"Type": "String", "Default": null}, "Code": {"Type": "Number"}});
    let template = json!({"ROSTemplateFormatVersion": "2015-09-01", "Parameters": parameters, "Resources": resources});
    let template = Template::parse(template.to_string().as_bytes()).unwrap();
    let all = check(&template, &Options::default()).unwrap().into_iter();
    all.filter(|it| it.is_proof).map(|it| it.rule).collect()
}

fn of_sync_command(script: &str) -> Vec<&'static str> {
    let properties = json!({
        "InstanceIds": ["i-1"], "Type": "RunShellScript", "Sync": true,
        "CommandContent": {"Fn::Sub": script},
    });
    proofs(json!({"Setup": {"Type": "ALIYUN::ECS::RunCommand", "Properties": properties}}))
}

/// In `script`, OK and FAIL send those signals, and WRAP starts it again under `ros-notify run`.
fn of_user_data(script: &str) -> Vec<&'static str> {
    let script = script
        .replace(
            "WRAP",
            r#"[ "$ROS_NOTIFY_PID" ] || ROS_HANDLE="OK" exec ros-notify run -- bash "$0""#,
        )
        .replace("FAIL", r#"OK -d '{"status": "FAILURE"}'"#)
        .replace("OK", "${Handle.CurlCli}");
    proofs(json!({
        "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
        "Ready": {
            "Type": "ALIYUN::ROS::WaitCondition",
            "Properties": {"Handle": {"Ref": "Handle"}, "Timeout": 600},
        },
        "Web": {
            "Type": "ALIYUN::ECS::Instance",
            "Properties": {"UserData": {"Fn::Sub": format!("#!/bin/bash\n{script}")}},
        },
    }))
}

#[test]
fn a_sync_command_that_cannot_succeed_is_proved_to_fail() {
    for (script, rule) in [
        ("a; exit 1; b", "always-fails"),
        ("set -e; a; b; exit 3", "always-fails"),
        ("die() { echo \"$1\"; exit 1; }; a || die a; die b", "always-fails"),
        ("trap 'rm -f /tmp/x' EXIT; exit 1", "always-fails"),
        ("mkdir -p /opt/shop/a; b; cd /opt/shpo/a || exit 1", "always-fails"),
        ("a\nfi\nb", "syntax-error"),
        ("a || exit 1\nb \"c", "syntax-error"),
    ] {
        assert_eq!(of_sync_command(script), [rule], "{script}");
    }
}

#[test]
fn a_sync_command_that_may_succeed_is_not() {
    for script in [
        "(exit 1); a",
        "exit 1 | cat",
        "exit 1 &",
        "exit 256",
        "mkdir /etc/ngnix; cd /etc/nginx || exit 1",
        "mkdir /opt/tomact; tar xf tomcat.tgz -C /opt; cd /opt/tomcat || exit 1",
        "mkdir /opt/app1; cd /opt/app2 || exit 1",
        "mkdir /opt/shop /opt/shpo; cd /opt/shpo || exit 1",
        "exit ${Code}",
        "code=1; while a; do b && exit $code; code=0; done; exit $code",
        "trap 'exit 0' EXIT; exit 1",
        "trap 'exit 0' ERR; a; exit 1",
        ". /opt/steps; exit 1",
        "$finish; exit 1",
        "exec app; exit 1",
        "reboot; exit 1",
        "for host in $hosts; do exit 1; done",
        "if found=$(grep error log); then exit 1; fi",
        "if echo > /dev/tcp/localhost/80; then exit 1; fi",
        "if wait $pid; then exit 1; fi",
        "bad() { for f in a b; do grep -q error $f; done; }; bad && exit 1; a",
        "[ -f /done ] && exit 0\nfi",
        "if a; then\n${Step}\nfi",
    ] {
        assert_eq!(of_sync_command(script), [""; 0], "{script}");
    }
}

#[test]
fn user_data_that_cannot_meet_its_wait_is_proved_to_fail() {
    for (script, rule) in [
        ("a; exit; OK", "never-signalled"),
        ("report() { OK; }; a; exit 1; report", "never-signalled"),
        ("FAIL; OK", "always-fails"),
        ("FAIL; until OK; do sleep 1; done", "always-fails"),
        ("if a; then FAIL; OK; fi", "always-fails"),
        ("WRAP; yum install -y a; exit 1", "always-fails"),
        ("WRAP; FAIL", "always-fails"),
        ("ROS_HANDLE=\"OK\" ros-notify run -- bash -c 'echo no; exit 1'", "always-fails"),
        ("a\nif b; then\nOK", "syntax-error"),
        ("OK; done", "syntax-error"),
        ("WRAP\nyum install -y a\n)", "syntax-error"),
    ] {
        assert_eq!(of_user_data(script), [rule], "{script}");
    }
}

#[test]
fn user_data_that_may_meet_its_wait_is_not() {
    for script in [
        "OK; FAIL",
        "OK\nfi",
        "a || FAIL; OK",
        "(sleep 500; FAIL) & a; OK",
        "for disk in $broken; do FAIL; done; OK",
        "f() { FAIL; }; trap f ERR; a; OK",
        "done_() { OK; }; trap done_ EXIT\nfi",
        "echo \"OK\" | at now; FAIL; OK",
        r#"OK -d '{"id": "a", "status": "failure"}'; OK -d '{"id": "a"}'"#,
        "WRAP; a || exit 1",
        "WRAP; yum install -y a || FAIL",
        "WRAP; OK; exit 1",
        "ROS_HANDLE=\"OK\" ros-notify run -- bash -c 'ls || exit 1'",
        "ssh master <<END\n END\nOK",
    ] {
        assert_eq!(of_user_data(script), [""; 0], "{script}");
    }
}
