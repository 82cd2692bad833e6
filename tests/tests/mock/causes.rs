//! `up --json` leads from a failure to its line in the user's file.

use ros_e2e::{Finished, command};
use serde_json::{Value, json};

use crate::support::{Template, first_output};

/// The script starts at line 17, and runs on web-0, web-1 and web-2.
const TEMPLATE: &str = "ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  Password: {Type: String, NoEcho: true, Default: Tulip-4711}
Resources:
  Handle: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: {Ref: Handle}, Count: 3, Timeout: 600}
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties:
      MaxAmount: 3
      HostName: web-[0,1]
      UserData:
        Fn::Sub: |
          #!/bin/bash
";

fn causes(script: &str, fix: Option<&[&str]>, code: i32) -> (Vec<Value>, String) {
    let folder = tempfile::tempdir().unwrap();
    let script = script.replace("NOTIFY", "${Handle.CurlCli} -so /dev/null");
    let script = script.replace("FAILURE", r#"-d '{"status": "FAILURE"}'"#);
    let indented = String::from_iter(script.lines().map(|line| format!("          {line}\n")));
    let file = folder.path().join("stack.yml");
    std::fs::write(&file, TEMPLATE.to_owned() + &indented).unwrap();
    let mock = |words: &[&str]| Finished::run(command("ros-mock").current_dir(&folder).args(words));
    if let Some(options) = fix {
        mock(&[&["fix", "stack.yml", "--write"], options].concat()).exits(0);
    }
    let result = mock(&["up", "stack.yml", "--json", "--preinstalled"]).exits(code).json();
    (result["Causes"].as_array().unwrap().clone(), std::fs::read_to_string(file).unwrap())
}

#[test]
fn the_host_that_failed_the_stack_comes_alone_with_its_line_and_its_error() {
    let script = "rm /tmp/old
[ $HOSTNAME = web-1 ] || echo port >/tmp/site
grep -q port /tmp/site || { NOTIFY FAILURE; exit 1; }
NOTIFY -d {}";
    let (causes, _) = causes(script, None, 1);
    let [cause] = &causes[..] else { panic!("{causes:?}") };
    let command = cause["Command"].as_str().unwrap();
    assert!(command.starts_with("grep -q port /tmp/site ||"), "{cause}");
    let keys = ["Resource", "Host", "File", "Line", "Error"].map(|key| cause[key].clone());
    let error = "grep: /tmp/site: No such file or directory";
    assert_eq!(json!(keys), json!(["Web", "web-1", "stack.yml", 19, error]));
}

#[test]
fn each_way_to_go_wrong_has_its_line_guarded_or_not() {
    for (script, culprit) in [
        ("set -e\ntrue\nls /absent\nNOTIFY -d {}", "ls /absent"),
        ("f() {\n  ls /absent\n}\nf || exit 4\nNOTIFY -d {}", "ls /absent"),
        ("set -eo pipefail\nls /absent | sort\nNOTIFY -d {}", "ls /absent | sort"),
        ("set -e\necho tools && \\\nls /absent\nNOTIFY -d {}", "ls /absent"),
        ("rm /tmp/old\nsleep 9999\nNOTIFY -d {}", "sleep 9999"),
        ("echo 'ls /absent' >/tmp/a\nbash /tmp/a || exit\nNOTIFY -d {}", "bash /tmp/a || exit"),
    ] {
        for fix in [None, Some(&[][..]), Some(&["--preinstalled"][..])] {
            let (causes, text) = causes(script, fix, 1);
            let line = text.lines().position(|line| line.trim() == culprit).unwrap() + 1;
            let found = (&causes[0]["Line"], &causes[0]["Command"]);
            assert_eq!(found, (&json!(line), &json!(culprit)), "{fix:?}: {script}");
        }
    }
}

#[test]
fn a_cause_holds_no_secret_and_a_green_run_has_none() {
    let (found, _) = causes("ls /${Password} || exit 1\nNOTIFY -d {}", None, 1);
    assert_eq!(found[0]["Error"], "ls: cannot access '/******': No such file or directory");
    assert!(!json!(found).to_string().contains("Tulip"), "{found:?}");
    assert_eq!(causes("rm /tmp/old\nNOTIFY -d {}", None, 0).0, [] as [Value; 0]);
}

#[test]
fn the_terminal_and_junit_tell_the_same_cause_and_no_harmless_failure_in_its_place() {
    let template = Template::running(
        "rm /tmp/old\ngrep -qs port /tmp/site || { NOTIFY -d '{\"status\": \"FAILURE\"}'; exit 1; }",
    );
    let line = template.up(&[]).exits(1).json()["Causes"][0]["Line"].clone();
    let shown = Finished::run(&mut template.mock("up")).stdout;
    Finished::run(template.mock("test").args(["--junit", "junit.xml"])).exits(1);
    for text in [shown, std::fs::read_to_string(template.folder.path().join("junit.xml")).unwrap()]
    {
        assert!(text.contains(&format!("at:      stack.json:{line}: grep -qs")), "{text}");
        assert!(text.contains("failed:  grep -qs") && !text.contains("failed:  rm"), "{text}");
    }
}

#[test]
fn a_password_is_masked_in_capitals_and_none_of_our_code_shows_under_bash_v() {
    let script = "#!/bin/bash -v\necho '${Password}' | tr a-z A-Z\nls /tmp/absent\nexit 1";
    let template = Template::running("")
        .set("Parameters.Password", json!({"Type": "String", "NoEcho": true}))
        .set("Resources.Web.Properties.UserData", json!({"Fn::Sub": script}));
    let output = first_output(&template.up(&["-p", "Password=Tulip&Rose9"]));
    let expected = "#!/bin/bash -v\necho '******' | tr a-z A-Z\n******\nls /tmp/absent\n\
        ls: cannot access '/tmp/absent': No such file or directory\nexit 1\n";
    assert_eq!(output, expected);
}
