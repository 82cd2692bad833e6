use std::fs;

use ros_e2e::{Finished, command};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::check;

/// Count is 2 on line 9, so one host is an error and three are a warning.
const STACK: &str = r##"ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  Size: {Type: Number, Default: 1}
Resources:
  Handle: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties:
      Count: 2
      Handle: !Ref Handle
      Timeout: 1800
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties:
      MaxAmount: !Ref Size
      InstanceType: ecs.g7.large
      UserData: !Sub "#!/bin/sh\n${Handle.CurlCli}"
"##;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn the_exit_code_follows_the_gravest_finding() {
    let folder = folder(&[("stack.yml", STACK), ("values.yml", "Size: 2")]);
    let run = |flags: &[&str]| check(folder.path(), &[&["stack.yml"], flags].concat());
    assert!(run(&[]).exits(1).stdout.contains("waits 1,800 s, then the stack rolls back"));
    run(&["--allow", "count-too-high"]).exits(0);
    run(&["--parameters", "values.yml", "--deny-warnings"]).exits(0);
    assert!(run(&["-p", "Size=3"]).exits(0).stdout.starts_with("warning[count-too-low]"));
    run(&["-p", "Size=3", "--deny-warnings"]).exits(1);
    run(&["-p", "Szie=3"]).exits(2).says("no template has a parameter Szie");
    assert!(run(&["-p", "Size=many"]).exits(2).stdout.contains("stack.yml:3:3"));
    run(&["--allow", "count-too-hihg"]).exits(2).says("count-too-high");
    run(&["missing.yml"]).exits(2).says("cannot read missing.yml: No such file");
}

#[test]
fn notes_are_counted_unless_asked_for() {
    let folder = folder(&[("stack.yml", STACK)]);
    let quiet = check(folder.path(), &[".", "-p", "Size=2"]).exits(0);
    assert_eq!(quiet.says("2 notes (1 always-success, 1 fixed-count").stdout, "");
    let asked = check(folder.path(), &[".", "-p", "Size=2", "--notes"]).exits(0);
    assert!(asked.stdout.contains("note[fixed-count]"));
}

#[test]
fn metadata_silences_a_rule_for_its_own_resource_only() {
    let allow = "    Metadata: {ros-mock: {allow: [count-too-high]}}\n";
    let on = |resource: &str| STACK.replace(resource, &format!("{resource}{allow}"));
    let folder = folder(&[("ready.yml", &on("  Ready:\n")), ("web.yml", &on("  Web:\n"))]);
    check(folder.path(), &["ready.yml"]).exits(0);
    check(folder.path(), &["web.yml"]).exits(1);
}

#[test]
fn only_templates_are_checked_and_a_broken_one_hides_no_other() {
    let folder = folder(&[
        ("a/broken.yaml", "ROSTemplateFormatVersion: '2015-09-01'\nResources:\n\t- x: [\n"),
        ("b/STACK.YML", STACK),
        (
            "b/terraform.yml",
            "ROSTemplateFormatVersion: '2015-09-01'\nTransform: Aliyun::Serverless-2018-04-03",
        ),
        ("chart.yaml", "{{ not yaml\n# see ROSTemplateFormatVersion\n"),
        (".git/stack.yml", STACK),
    ]);
    let all = check(folder.path(), &[".", "--format", "json"])
        .exits(2)
        .says("2 templates checked")
        .json();
    let errors = all.as_array().unwrap().iter().filter(|finding| finding["Severity"] == "error");
    let errors: Value = errors.map(|finding| json!([finding["File"], finding["Rule"]])).collect();
    assert_eq!(
        errors,
        json!([["a/broken.yaml", "invalid-template"], ["b/STACK.YML", "count-too-high"]])
    );
}

#[test]
fn with_no_template_to_check_there_is_no_verdict() {
    let transformed =
        "ROSTemplateFormatVersion: '2015-09-01'\nTransform: Aliyun::Serverless-2018-04-03";
    let folder =
        folder(&[("docs/chart.yaml", "a: 1"), ("tf.yml", transformed), ("stack.yml", STACK)]);
    let run = |arguments: &[&str]| check(folder.path(), arguments);
    run(&["docs/chart.yaml", "tf.yml"]).exits(3).says("skipped docs/chart.yaml");
    assert_eq!(run(&["docs", "--format", "json"]).exits(3).json(), json!([]));
    run(&["docs/chart.yaml", "--allow-none"]).exits(0);
    run(&["docs/chart.yaml", "stack.yml", "-p", "Size=2"]).exits(0);
}

#[test]
fn files_and_folders_can_be_left_out() {
    let sound = STACK.replace("Default: 1", "Default: 2");
    let folder = folder(&[("web/stack.yml", &sound), ("web/drafts/old.yml", STACK)]);
    let run = |path, pattern| check(folder.path(), &[path, "--exclude", pattern]);
    for pattern in ["old.yml", "drafts", "./web/drafts/", "o*.yml", "web/**/old.*"] {
        run(".", pattern).exits(0).says("1 template checked");
    }
    run(".", "draft").exits(1);
    run("web/drafts/old.yml", "drafts").exits(3);
    run(".", "[").exits(2).says("--exclude");
}

#[test]
fn each_format_names_the_same_place() {
    let folder = folder(&[("my, stack.yml", STACK)]);
    let run = |format| check(folder.path(), &["my, stack.yml", "--format", format]).exits(1);

    let mut finding = run("json").json()[0].take();
    assert!(finding["Message"].take().as_str().unwrap().contains("at most 1 signal"));
    let expected = json!({
        "File": "my, stack.yml", "Line": 9, "Column": 7, "Rule": "count-too-high",
        "Severity": "error", "Resource": "Ready", "Message": null,
    });
    assert_eq!(finding, expected);

    let sarif = run("sarif").json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("count-too-high"), &json!("error")));
    let place = json!({"artifactLocation": {"uri": "my%2C%20stack.yml"}, "region": {"startLine": 9, "startColumn": 7}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);

    assert!(
        run("github")
            .stdout
            .starts_with("::error file=my%2C stack.yml,line=9,col=7,title=count-too-high::Ready")
    );
}

#[test]
fn a_template_cannot_write_to_the_terminal_or_the_workflow() {
    let folder = folder(&[
        ("escaped.yml", &format!("{STACK}\"\\e[2J\\n::error::forged\": x\n")),
        ("raw.yml", &format!("{STACK}# \u{9b}2J\n")),
    ]);
    for format in ["text", "github"] {
        let output = check(folder.path(), &[".", "--format", format]).exits(2).stdout;
        assert!(output.contains("raw.yml"), "{output}");
        assert!(output.contains("forged") && !output.contains(['\x1b', '\u{9b}']), "{output}");
        assert!(!output.lines().any(|line| line.trim_start().starts_with("::error::")), "{output}");
    }
}

#[test]
fn a_minified_template_is_shown_around_the_finding() {
    let template = json!({
        "ROSTemplateFormatVersion": "2015-09-01",
        "Description": "é".repeat(5000),
        "Outputs": {"It": {"Value": {"Ref": "Nothing"}}},
    })
    .to_string();
    let column = template[..template.find("\"Nothing").unwrap()].chars().count() + 1;
    let folder = folder(&[("stack.json", &template)]);
    let output = check(folder.path(), &["stack.json"]).exits(1).stdout;
    assert!(output.contains(&format!("stack.json:1:{column}\n")), "{output}");
    assert!(output.contains("{\"Ref\":\"Nothing\"}") && output.len() < 1000, "{output}");
}

#[test]
fn up_prints_the_errors_first() {
    let folder = folder(&[("stack.yml", STACK)]);
    let up = Finished::run(command("ros-mock").current_dir(&folder).args(["up", "stack.yml"]));
    assert!(up.stderr.starts_with("error[count-too-high]"), "{}", up.stderr);
}

#[test]
fn up_warns_of_an_attribute_that_it_will_make_up() {
    let template = "ROSTemplateFormatVersion: '2015-09-01'\nResources:\n  Net: {Type: ALIYUN::ECS::VPC}\n\
                    Outputs:\n  It: {Value: !GetAtt Net.Landlord}\n";
    let folder = folder(&[("stack.yml", template)]);
    let up = Finished::run(command("ros-mock").current_dir(&folder).args(["up", "stack.yml"]));
    assert!(
        up.exits(0).stderr.starts_with("warning[unknown-attribute]: Net has no known attribute")
    );
}

#[test]
fn up_refuses_a_key_that_is_left_out() {
    let folder = folder(&[("stack.yml", &format!("{STACK}Outputs:\n  : {{Value: 1}}\n"))]);
    let up = Finished::run(command("ros-mock").current_dir(&folder).args(["up", "stack.yml"]));
    up.exits(2).says("no key stands before this `:`");
}
