//! How `up` takes a template from its text to a verdict.

use ros_e2e::{Finished, command, root};
use serde_json::json;

use crate::support::{Template, assert_holds, notifying, text};

#[test]
fn a_timeout_says_how_many_came_and_what_became_of_the_rest() {
    let script = r#"[ "$(hostname)" = web-0 ] || { echo no licence; exit 7; }; NOTIFY"#;
    let result = Template::waiting(3, 1800).group(3, script).up(&[]).exits(1).json();
    assert_eq!(
        result["StatusReason"],
        "Resource CREATE failed: WaitConditionTimeout: resources.Ready: 1 of 3 received"
    );
    assert_holds(&result["Explanation"], "and 1 more host: user data exited 7; no signal came");
    assert_holds(&result["Explanation"], "no licence");
}

#[test]
fn a_signal_before_the_clock_starts_counts_and_an_early_failure_wins() {
    let early = |script| {
        Template::waiting("1", 1)
            .command("Run", script, json!({"Sync": true}))
            .set("Resources.Ready.DependsOn", json!("Run"))
            .up(&[])
    };
    early("NOTIFY; sleep 30").exits(0);
    let result = early(r#"NOTIFY; NOTIFY -d '{"status": "FAILURE"}'"#).exits(1).json();
    assert_holds(
        &result["StatusReason"],
        "WaitConditionFailure: resources.Ready: Signal 2 received",
    );
}

#[test]
fn data_reaches_outputs_and_later_scripts() {
    let template = Template::running(r#"NOTIFY -d '{"Data": "key"}'"#)
        .command("Next", "", json!({"Sync": true, "CommandContent": {"Fn::Sub": "echo '${Ready.Data}' | cut -d'\"' -f4"}}))
        .set("Outputs.First.Value", json!({"Fn::GetJsonValue": ["1", {"Fn::GetAtt": ["Ready", "Data"]}]}))
        .set("Outputs.Last.Value", json!({"Fn::Sub": "${Ready.LastData}${Ready.LastErrorData}${Ready.JoinedLastErrorData}"}));
    let result = template.up(&[]).exits(0).json();
    assert_eq!(result["Outputs"], json!({"First": "key", "Last": "{}{}"}));
    assert_eq!(result["Scripts"][1]["Output"], "key\n");
}

#[test]
fn progress_events_come_only_when_asked_for() {
    let template = Template::waiting(2, 600).group(2, "NOTIFY");
    assert!(!template.up(&[]).exits(0).stderr.contains("1 of 2 received"));
    template
        .set("Resources.Ready.Properties.ShowProgressEvent", json!("Enabled"))
        .up(&[])
        .exits(0)
        .says("1 of 2 received");
}

#[test]
fn a_deadlock_is_named() {
    let result = Template::running("NOTIFY")
        .set("Resources.Web.DependsOn", json!("Ready"))
        .up(&[])
        .exits(1)
        .json();
    assert_holds(
        &result["Explanation"],
        "Web holds the handle but never started: it waits for Ready",
    );
}

#[test]
fn a_nested_stack_runs_and_gives_its_outputs() {
    let inner = Template::waiting(1, 600)
        .set("Parameters.Word", json!({"Type": "String"}))
        .command("Run", "", json!({"CommandContent": {"Fn::Sub": "${Handle.CurlCli} -d '{\"data\": \"${Word}\"}'"}}))
        .set("Outputs.Data.Value", json!({"Fn::GetAtt": ["Ready", "Data"]}));
    let outer = Template::running("NOTIFY")
        .with(
            "Inner",
            "ROS::Stack",
            json!({"TemplateBody": inner.body, "Parameters": {"Word": "inside"}}),
        )
        .set("Outputs.Data.Value", json!({"Fn::GetAtt": ["Inner", "Outputs.Data"]}));
    let result = outer.up(&[]).exits(0).json();
    assert_eq!(result["Outputs"]["Data"], r#"{"1": "inside"}"#);
    assert_eq!(result["WaitConditions"]["Inner/Ready"]["Status"], "CREATE_COMPLETE");
}

#[test]
fn other_resources_are_listed_as_placeholders() {
    let template = Template::running("NOTIFY")
        .with("Net", "ECS::VPC", json!({}))
        .set("Outputs.Id.Value", json!({"Fn::GetAtt": ["Net", "VpcId"]}));
    let result = template.up(&[]).exits(0).json();
    assert_eq!(
        (&result["Placeholders"], &result["NotSimulated"]),
        (&json!({"Net": "ALIYUN::ECS::VPC"}), &json!([]))
    );
    assert!(text(&result["Outputs"]["Id"]).starts_with("vpc-"));
}

#[test]
fn a_signal_from_what_is_not_simulated_gives_no_verdict() {
    let waiting = || Template::waiting(1, 600);
    let module = json!({"Type": "MODULE::Acme::Db", "Version": "default"});
    let cases = [
        (
            Template::running("NOTIFY").command(
                "Run",
                "exit 1",
                json!({"Type": "RunBatScript", "Sync": true}),
            ),
            "Windows",
        ),
        (
            waiting()
                .set("Resources.Db", module.clone())
                .command("Run", "mysql && NOTIFY", json!({}))
                .set("Resources.Run.DependsOn", json!("Db")),
            "MODULE::Acme::Db",
        ),
        (waiting().command("Run", "NOTIFY", json!({"Type": "RunPowerShellScript"})), "PowerShell"),
        (
            waiting().with(
                "Box",
                "ECS::Instance",
                json!({"UserData": notifying("[powershell]\r\nNOTIFY")}),
            ),
            "PowerShell",
        ),
        (
            waiting().with("Hook", "OOS::Template", json!({"Content": notifying("NOTIFY")})),
            "ALIYUN::OOS::Template",
        ),
        (
            waiting().set("Resources.Db", module).command(
                "Run",
                "",
                json!({"CommandContent": {"Fn::Sub": "test -d ${Db.Path} && ${Handle.CurlCli}"}}),
            ),
            "MODULE::Acme::Db",
        ),
    ];
    for (template, reason) in cases {
        assert_holds(&template.up(&[]).exits(3).json()["NotSimulated"], reason);
    }
}

#[test]
fn a_template_of_which_nothing_can_run_gives_the_same_keys() {
    let keys = |run: Finished| run.json().as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let terraform =
        Template::waiting(1, 600).set("Transform", json!("Aliyun::Serverless-2018-04-03"));
    assert_eq!(keys(terraform.up(&[]).exits(3)), keys(Template::waiting(1, 600).up(&[]).exits(1)));
}

#[test]
fn a_failure_is_a_verdict_even_if_another_signal_is_not_simulated() {
    let template = Template::waiting(2, 600).group(1, r#"NOTIFY -d '{"status": "FAILURE"}'"#).with(
        "Hook",
        "OOS::Template",
        json!({"Content": notifying("NOTIFY")}),
    );
    assert_eq!(template.up(&[]).exits(1).json()["NotSimulated"], json!([]));
}

#[test]
fn a_malformed_template_gets_file_line_and_cause() {
    let folder = tempfile::tempdir().unwrap();
    let head = "ROSTemplateFormatVersion: '2015-09-01'\nResources:\n  H:\n    Type: ALIYUN::ROS::WaitConditionHandle\n  W:\n    Type: ALIYUN::ROS::WaitCondition\n    Properties:\n";
    for (rest, place, cause) in [
        ("      Handle: !Ref H\n      Timeout: 43201\n", "bad.yml:9:", "43200"),
        ("      Handle: !Ref Missing\n      Timeout: 5\n", "bad.yml:8:", "Missing"),
        ("      Handle: a: b\n", "bad.yml:8:", "mapping"),
    ] {
        std::fs::write(folder.path().join("bad.yml"), format!("{head}{rest}")).unwrap();
        let run =
            Finished::run(command("ros-mock").current_dir(folder.path()).args(["up", "bad.yml"]));
        let run = run.exits(2).says(cause);
        assert_eq!((run.stderr.matches(place).count(), &*run.stdout), (1, ""), "{}", run.stderr);
    }
}

#[test]
fn the_example_fails_at_once_with_its_cause() {
    let example = root().join("examples/two-hosts.yml");
    let result = Finished::run(
        command("ros-mock").arg("up").arg(example).args(["--json", "--preinstalled"]),
    )
    .exits(1)
    .json();
    assert_eq!(result["WaitConditions"]["Ready"]["Received"], 1);
    assert_holds(&result["Outputs"]["Errors"], "web-2.port: No such file or directory");
}
