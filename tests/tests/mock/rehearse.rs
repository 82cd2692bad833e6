//! `rehearse`.

use ros_e2e::Finished;
use serde_json::{Value, json};

use crate::support::{Template, text};

fn rehearse(template: &Template, arguments: &[&str]) -> Finished {
    Finished::run(template.mock("rehearse").arg("--json").args(arguments))
}

/// Each as `program fault result`.
fn rows(run: &Finished) -> Vec<String> {
    let row = |it: &Value| {
        let program = text(&it["Command"]).split(' ').next().unwrap();
        format!("{program} {} {}", text(&it["Fault"]), text(&it["Result"]))
    };
    run.json().as_array().unwrap().iter().map(row).collect()
}

const SCRIPT: &str = r#"yum install -y nginx
mkdir /opt/a || NOTIFY -d '{"status": "FAILURE", "reason": "oh"}'
if /bin/ls /opt/a; then NOTIFY; fi"#;

#[test]
fn each_result_is_told_apart_before_and_after_fix() {
    let template = Template::running(SCRIPT);
    assert_eq!(
        rows(&rehearse(&template, &[]).exits(1)),
        [
            "yum fail unnoticed",
            "yum hang silent",
            "mkdir fail unnamed",
            "mkdir hang silent",
            "/bin/ls fail silent",
            "/bin/ls hang silent"
        ]
    );
    let template =
        Template::running("yum install -y nginx\nif /bin/ls; then NOTIFY; fi").fixed(&[]);
    let fixed = rows(&rehearse(&template, &[]).exits(0));
    assert_eq!(
        fixed,
        ["yum fail unnoticed", "yum hang named", "/bin/ls fail named", "/bin/ls hang named"]
    );
    rehearse(&template, &["--strict"]).exits(1);
    rehearse(&template.fixed(&["--strict"]), &["--strict", "--jobs", "1"]).exits(0);
}

#[test]
fn only_the_chosen_call_of_a_program_goes_wrong() {
    let template =
        Template::waiting(2, 600).group(2, "ls /\nls /etc || exit\nf() { sudo ls; }\nf; f\nNOTIFY");
    let mut failures = rows(&rehearse(&template, &[]));
    failures.retain(|it| it.contains(" fail "));
    assert_eq!(failures, ["ls fail unnoticed", "ls fail silent", "sudo fail unnoticed"]);
}

#[test]
fn steps_have_their_lines_in_the_template_and_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let (file, page) = (folder.path().join("web.yml"), folder.path().join("web.html"));
    let template = "ROSTemplateFormatVersion: '2015-09-01'
Parameters: {Key: {Type: String, NoEcho: true, Default: hunter2222}}
Resources:
  H: {Type: ALIYUN::ROS::WaitConditionHandle}
  W: {Type: ALIYUN::ROS::WaitCondition, Properties: {Handle: !Ref H, Timeout: 600}}
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      UserData: !Sub |
        #!/bin/bash
        yum install -y '<b>' \\
          ${Key}
        export ROS_HANDLE=\"${H.CurlCli}\"
        ros-notify run --strict --timeout 5m -- bash <<'END'
        uname -r
        END
";
    std::fs::write(&file, template).unwrap();
    let mut mock = ros_e2e::command("ros-mock");
    let run = Finished::run(
        mock.args(["rehearse", "--json", "--preinstalled", "--report"]).args([&page, &file]),
    );
    let brief = |it: &Value| json!([it["Resource"], it["Line"], it["Result"]]);
    assert_eq!(
        Value::from_iter(run.json().as_array().unwrap().iter().map(brief)),
        json!([
            ["Web", 11, "unnoticed"],
            ["Web", 11, "silent"],
            ["Web", 15, "named"],
            ["Web", 15, "named"]
        ])
    );
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;b&gt;") && !(page + &run.stdout).contains("hunter"));
}

#[test]
fn a_sync_command_is_silent_until_it_is_guarded() {
    let sync = json!({"Sync": true, "CommandContent": "set -e\nyum install -y a"});
    let template = Template::waiting(1, 1).set("Resources", json!({})).command("Run", "", sync);
    assert_eq!(rows(&rehearse(&template, &[]).exits(1)), ["yum fail unnamed", "yum hang silent"]);
    assert_eq!(
        rows(&rehearse(&template.fixed(&[]), &[]).exits(0)),
        ["yum fail output-only", "yum hang output-only"]
    );
}

#[test]
fn a_command_that_only_its_guard_stops_in_a_second_run_is_reported() {
    let strict = |text: &str| {
        let sync = json!({"Sync": true, "CommandContent": format!("#!/bin/bash\n{text}\nyum a")});
        let template = Template::waiting(1, 1).set("Resources", json!({}));
        rehearse(&template.command("Run", "", sync).fixed(&["--strict"]), &[])
    };
    strict("mkdir /opt/a").exits(1).says("Run fails when an update runs it again").says("mkdir");
    strict("mkdir -p /opt/a").exits(0);
    // This one failed before it had a guard.
    strict("mkdir /opt/a || exit").exits(0);
}

#[test]
fn it_needs_a_stack_that_completes_and_has_a_step() {
    rehearse(&Template::running("exit 1; NOTIFY"), &[]).exits(1).says("this one does not");
    rehearse(&Template::running("nginx -t && NOTIFY"), &[]).exits(3).says("--rootfs");
    rehearse(&Template::running("NOTIFY"), &[]).exits(3).says("no shell script");
}
