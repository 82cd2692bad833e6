//! A green says how much was really run.

use ros_e2e::Finished;
use serde_json::json;

use crate::support::{Template, assert_holds};

fn last_line(template: &Template) -> String {
    Finished::run(&mut template.mock("up")).exits(0).stdout.lines().last().unwrap().to_owned()
}

#[test]
fn commands_are_counted_on_all_hosts() {
    let template = Template::waiting(2, 600).group(2, "yum install -y a\nfalse\necho\nNOTIFY");
    assert_eq!(template.up(&[]).json()["Commands"], json!({"Ran": 8, "Stubbed": 2, "Failed": 2}));
    assert_eq!(last_line(&template), "Shell commands: 8 ran, 2 stubbed, 2 failed");
}

#[test]
fn a_failure_in_a_pipeline_or_under_sudo_is_listed() {
    let script = "ls /absent | tee /tmp/log
name=$(sudo rare-tool name | cut -c1)
yes | head -1; echo | grep x | wc -l
if ls /absent | cat; then :; fi
NOTIFY";
    let failed = &Template::running(script).up(&[]).exits(0).json()["Scripts"][0]["Failed"];
    assert_eq!(*failed, json!(["ls /absent", "sudo rare-tool name"]));
}

fn under_ros_notify(options: &str, script: &str) -> Template {
    let text = format!(
        "#!/bin/bash\necho '{script}' > /tmp/s\nROS_HANDLE=\"${{Handle.CurlCli}}\" ros-notify run {options} -- bash /tmp/s"
    );
    Template::waiting(1, 600).with("Web", "ECS::Instance", json!({"UserData": {"Fn::Sub": text}}))
}

#[test]
fn a_script_under_ros_notify_is_followed_too() {
    let result = under_ros_notify("", "ls /absent | cat").up(&[]).exits(0).json();
    assert_eq!(result["Scripts"][0]["Failed"], json!(["ls /absent"]));
    under_ros_notify("--strict", "yum install -y nginx; nginx -t; echo").up(&[]).exits(3);
    under_ros_notify("--strict", "yum install -y nginx; false; echo").up(&[]).exits(1);
}

#[test]
fn a_ready_check_that_polls_has_not_failed() {
    under_ros_notify("--ready 'cat /tmp/up'", "(sleep 3; touch /tmp/up) &")
        .up(&["--strict"])
        .exits(0);
}

#[test]
fn work_that_was_not_run_comes_last_and_is_no_verdict_when_strict() {
    let template =
        Template::running("NOTIFY").with("Deploy", "OOS::Execution", json!({"TemplateName": "a"}));
    assert_eq!(last_line(&template), "Not run: Deploy, which has the type ALIYUN::OOS::Execution");
    let result = template.up(&["--strict"]).exits(3).json();
    assert_holds(&result["NotRun"]["Deploy"], "OOS::Execution");
}

#[test]
fn a_strict_run_is_red_only_for_a_failure_of_the_templates_own() {
    let strict = |script: &str| Template::running(&format!("{script}\nNOTIFY")).up(&["--strict"]);
    let fetch =
        "cd /tmp; wget -q http://example.com/a.tgz; tar xzf a.tgz; cd a; ./configure | tail";
    assert_holds(&strict(fetch).exits(3).json()["StatusReason"], "--download");
    strict("yum install -y nginx; nginx -t").exits(3);
    let own = strict(&format!("{fetch}\nfalse")).exits(1).json();
    assert_holds(&own["StatusReason"], "among them `false`");
    strict("ls /absent | cat").exits(1);
}

#[test]
fn a_secret_that_leaves_its_host_is_pointed_out() {
    let sent = |data: &str| {
        let user_data = json!({"Fn::Sub": format!("#!/bin/bash\n${{Handle.CurlCli}} -d '{{\"data\": \"{data}\"}}'")});
        let template =
            Template::waiting(1, 600).with("Web", "ECS::Instance", json!({"UserData": user_data}));
        template
            .set("Parameters.Key", json!({"Type": "String", "NoEcho": true}))
            .up(&[])
            .exits(0)
            .json()["Warnings"]
            .take()
    };
    assert_holds(&sent("a ${Key}"), "a NoEcho value left the host");
    assert_eq!(sent("a"), json!([]));
}

#[test]
fn user_data_that_an_update_changes_is_not_run_again() {
    let user_data = json!({"Fn::Sub": "#!/bin/bash\necho ${Port}; ${Handle.CurlCli}"});
    let template = Template::waiting(1, 600)
        .with("Web", "ECS::InstanceGroup", json!({"MaxAmount": {"Ref": "Size"}, "UserData": user_data}))
        .set("Parameters", json!({"Port": {"Type": "Number", "Default": 80}, "Size": {"Type": "Number", "Default": 1}}));
    let warnings = |change| template.up(&["--update", change]).exits(0).json()["Warnings"].take();
    assert_holds(&warnings("Port=81"), "did not run it again");
    assert_eq!(warnings("Size=2"), json!([]));
}
