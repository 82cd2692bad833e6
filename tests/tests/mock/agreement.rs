//! `check` and `up` read one model, so they see the same hosts and signals.

use fastrand::Rng;
use ros_e2e::Finished;
use serde_json::{Value, json};

use crate::support::{Template, assert_holds, notifying};

/// The messages of the errors that `check` finds.
fn errors(template: &Template) -> Vec<String> {
    let mut check = template.mock("check");
    let findings = Finished::run(check.args(["--preinstalled", "--format", "json"])).json();
    let errors = findings.as_array().unwrap().iter().filter(|it| it["Severity"] == "error");
    errors.map(|it| it["Message"].as_str().unwrap().split(". ").next().unwrap().into()).collect()
}

fn attribute(resource: &str, name: &str) -> Value {
    json!({"Fn::GetAtt": [resource, name]})
}

/// A scaling group that cannot grow, at a size that a rule may have set.
fn with_scaling(template: Template, rng: &mut Rng, name: &str, user_data: &Value) -> Template {
    let (size, has_a_rule) = (rng.u32(1..3), rng.bool());
    let [group, configuration, rule] = ["Group", "Launch", "Rule"].map(|it| format!("{name}{it}"));
    let id = rng.choice([json!({"Ref": group}), attribute(&group, "ScalingGroupId")]).unwrap();
    let rules = Vec::from_iter(has_a_rule.then(|| attribute(&rule, "ScalingRuleAri")));
    let enable = json!({"ScalingGroupId": id, "ScalingConfigurationId": {"Ref": configuration}, "ScalingRuleAris": rules});
    template
        .with(&group, "ESS::ScalingGroup", json!({"MinSize": if has_a_rule { 0 } else { size }, "MaxSize": size}))
        .with(&configuration, "ESS::ScalingConfiguration", json!({"ScalingGroupId": id, "UserData": user_data}))
        .with(&rule, "ESS::ScalingRule", json!({"ScalingGroupId": id, "AdjustmentType": "TotalCapacity", "AdjustmentValue": size}))
        .with(name, "ESS::ScalingGroupEnable", enable)
}

/// Servers whose user data, and commands on them, send one or two signals. It waits for too many.
fn generated(rng: &mut Rng) -> Template {
    let mut template = Template::waiting(99, 60);
    for name in ["A", "B"].into_iter().take(rng.usize(1..3)) {
        let script = |rng: &mut Rng| {
            rng.choice(["#!/bin/bash\nNOTIFY", "#!/bin/sh\nNOTIFY\nNOTIFY"]).unwrap()
        };
        let (user_data, reference) = (notifying(script(rng)), json!({"Ref": name}));
        let targets;
        (template, targets) = match rng.u8(..3) {
            0 => (
                template.with(name, "ECS::Instance", json!({"UserData": user_data})),
                vec![json!([reference]), json!([attribute(name, "InstanceId")])],
            ),
            1 => {
                let all = attribute(name, "InstanceIds");
                let properties = json!({"MaxAmount": rng.u32(1..4), "UserData": user_data});
                let (first, split) =
                    (json!([{"Fn::Select": [0, all]}]), json!({"Fn::Split": [",", reference]}));
                (
                    template.with(name, "ECS::InstanceGroup", properties),
                    vec![all, first, split, json!([reference])],
                )
            }
            _ => (with_scaling(template, rng, name, &user_data), vec![json!(["i-one", "i-two"])]),
        };
        let (command, hosts) = (format!("{name}Run"), rng.choice(targets).unwrap());
        template = match rng.u8(..3) {
            0 => template,
            1 => template.command(&command, script(rng), json!({"InstanceIds": hosts})),
            _ => {
                let text = json!({"Type": "RunShellScript", "ContentEncoding": "PlainText", "CommandContent": notifying(script(rng))});
                let run =
                    json!({"CommandId": attribute(&command, "CommandId"), "InstanceIds": hosts});
                template.with(&command, "ECS::Command", text).with(
                    &format!("{name}Invoke"),
                    "ECS::Invocation",
                    run,
                )
            }
        };
    }
    template
}

#[test]
fn check_counts_the_signals_that_up_receives() {
    for seed in 0..30 {
        let template = generated(&mut Rng::with_seed(seed));
        let received =
            template.up(&[]).exits(1).json()["WaitConditions"]["Ready"]["Received"].clone();
        let noun = if received == 1 { "signal" } else { "signals" };
        let expected = format!("Ready has Count 99, but at most {received} {noun} can arrive");
        assert_eq!(errors(&template), [expected], "seed {seed}");
    }
}

#[test]
fn both_take_powershell_tags_for_windows() {
    let user_data = json!({"Fn::Sub": "<powershell>\n${Handle.PowerShellCurlCli}\n</powershell>"});
    let template =
        Template::waiting(1, 60).with("Box", "ECS::Instance", json!({"UserData": user_data}));
    assert_eq!(errors(&template), [""; 0]);
    assert_holds(&template.up(&[]).exits(3).json()["NotSimulated"], "needs Windows");
}

#[test]
fn a_script_that_wraps_itself_sends_one_signal_unless_it_runs_what_may_send_more() {
    let wrapped = |rest| {
        let first = r#"printenv ROS_NOTIFY_PID || ROS_HANDLE="${Handle.CurlCli}" exec ros-notify run -- bash "$0""#;
        let user_data = json!({"Fn::Sub": format!("#!/bin/bash\n{first}\n{rest}")});
        Template::waiting(3, 60).with(
            "Web",
            "ECS::InstanceGroup",
            json!({"MaxAmount": 2, "UserData": user_data}),
        )
    };
    let plain = wrapped("yum install -y nginx");
    assert_eq!(errors(&plain), ["Ready has Count 3, but at most 2 signals can arrive"]);
    assert_holds(&plain.up(&["--preinstalled"]).exits(1).json()["StatusReason"], "2 of 3 received");
    assert_eq!(errors(&wrapped("/opt/install.sh")), [""; 0]);
}

#[test]
fn a_signal_left_to_a_stub_is_no_verdict_however_many_stubs_came_before() {
    let script = "for i in $(seq 205); do chown root /tmp/$i; done\ncat >/tmp/s <<'END'\nNOTIFY\nEND\nat -f /tmp/s now";
    let result = Template::running(script).up(&[]).exits(3).json();
    assert_holds(&result["NotSimulated"], "left its signal to at");
}
