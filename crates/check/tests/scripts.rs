//! How scripts are followed: the routes that a signal takes, random scripts, and slow ones.

use proptest::prelude::*;
use ros_check::{Finding, Options, Severity, check};
use ros_template::Template;
use serde_json::json;

/// The findings for user data in which `SIGNAL` is the handle's CurlCli.
fn findings(script: &str, count: u32) -> Vec<Finding> {
    user_data_findings(&format!("#!/bin/bash\n{script}"), count)
}

fn user_data_findings(user_data: &str, count: u32) -> Vec<Finding> {
    let replacements = json!({"SIGNAL": {"Fn::GetAtt": ["Handle", "CurlCli"]}});
    let template = json!({
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {
            "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
            "Ready": {
                "Type": "ALIYUN::ROS::WaitCondition",
                "Properties": {"Handle": {"Ref": "Handle"}, "Timeout": 600, "Count": count},
            },
            "Web": {
                "Type": "ALIYUN::ECS::Instance",
                "Properties": {
                    "InstanceType": "ecs.g7.large",
                    "UserData": {"Fn::Replace": [replacements, user_data]},
                },
            },
        },
    });
    check(&Template::parse(template.to_string().as_bytes()).unwrap(), &Options::default()).unwrap()
}

#[test]
fn a_signal_is_seen_by_whatever_route_it_goes() {
    for (script, signals) in [
        ("sudo -u app env A=b timeout 5 SIGNAL", 1),
        ("c=\"SIGNAL\"; eval $c; eval \"$c\"", 2),
        ("bash -c \"SIGNAL\"", 1),
        ("su - app -c \"SIGNAL\"", 1),
        ("bash <<END\nSIGNAL\nEND", 1),
        ("reply=$(SIGNAL) && `SIGNAL`", 2),
        ("retry() { \"$@\" || \"$@\"; }; retry SIGNAL", 2),
        ("f() { SIGNAL; }; f; f; f", 3),
        ("finish() { SIGNAL; }; trap finish EXIT", 1),
        ("case $1 in a) SIGNAL;; *) SIGNAL;; esac", 1),
        ("(sleep 5; SIGNAL) &", 1),
        ("SIGNAL | tee log", 1),
        (r#"s=SUCCESS; f() { local s=FAILURE; }; f; SIGNAL -d "{\"status\": \"$s\"}""#, 1),
        (
            r#"s=FAILURE; while :; do x && { SIGNAL -d "{\"status\": \"$s\"}"; break; }; s=SUCCESS; done"#,
            1,
        ),
        ("if [[ $(SIGNAL) ]]; then :; fi", 1),
        ("while true; do for i in 1 2; do ping x && break 2; done; done; SIGNAL", 1),
        ("for a in 1 2; do while :; do continue 2; done; done; SIGNAL", 1),
        ("timeout 300 bash -c 'while true; do x; done'; SIGNAL", 1),
        ("for unit in $(failed); do exit 1; done; SIGNAL", 1),
        ("exec {lock}>/run/lock; SIGNAL", 1),
        ("exec &> >(tee -a /log); SIGNAL", 1),
        ("ROS_HANDLE=\"SIGNAL\"; declare -x ROS_HANDLE; ros-notify", 1),
        ("export ROS_HANDLE=\"SIGNAL\"; ros-notify run --stop-if-unsure sleep 1", 1),
        ("ros-agent watch-cloud-init --handle \"SIGNAL\"", 1),
        (r#"s=FAILURE; . /opt/result; SIGNAL -d "{\"status\": \"$s\"}""#, 1),
        (r#"s=FAILURE; eval "$(probe)"; SIGNAL -d "{\"status\": \"$s\"}""#, 1),
        (r#"s=; : ${s:=SUCCESS}; SIGNAL -d "{\"status\": \"$s\"}""#, 1),
    ] {
        let errors = |count| -> Vec<_> {
            let all = findings(script, count).into_iter();
            all.filter(|finding| finding.severity == Severity::Error).map(|f| f.rule).collect()
        };
        assert_eq!(errors(signals), [""; 0], "{script}");
        assert_eq!(errors(signals + 1), ["count-too-high"], "{script}");
    }
}

#[test]
fn a_handle_that_goes_out_of_sight_proves_nothing() {
    for script in [
        "echo \"SIGNAL\" | at now",
        "{ echo \"SIGNAL\"; } > /later.sh",
        "printf '%s\\n' \"SIGNAL\" >> /etc/rc.local",
        "cat > /etc/cron.d/x <<END\n@reboot root SIGNAL\nEND",
        "exec > /later.sh; echo \"SIGNAL\"",
        "c=(SIGNAL); \"${c[@]}\"",
        "c=\"SIGNAL\"; eval \"${c/curl/curl -s}\"",
        "c=\"SIGNAL\"; n=c; eval \"${!n}\"",
        "f() { SIGNAL; }; $step",
        "f() { SIGNAL; }; export -f f; parallel f ::: 1 2",
        "f() { SIGNAL; }; for step in f f; do $step; done",
        "export H=\"SIGNAL\"; /opt/install",
        "until SIGNAL; do sleep 1; done",
        "i=1; while [ $i -lt 4 ]; do SIGNAL -d \"{\\\"id\\\": \\\"$i\\\"}\"; let i++; done",
        "alias done_=\"SIGNAL\"",
        "if x; then f() { SIGNAL; }; else f() { :; }; fi; f",
        "if x; then trap : EXIT; else trap \"SIGNAL\" EXIT; fi",
        "f() { SIGNAL; }; retry 3 f",
        "f() { echo \"SIGNAL\"; } > /later.sh; f",
        "exec 3> /later.sh; echo \"SIGNAL\" >&3",
        "export ROS_HANDLE=\"SIGNAL\"; flock /lock ros-notify",
        "export ROS_HANDLE=\"SIGNAL\"; myapp --serve",
        "export ROS_HANDLE=\"SIGNAL\"; env > /etc/app.env",
        "c=\"SIGNAL\"; declare -p c > /etc/app.env",
        "echo \"export ROS_HANDLE=\\\"SIGNAL\\\"\" > /etc/profile.d/a.sh; . /etc/profile; ros-notify",
        "cp $0 /etc/rc.local; SIGNAL; reboot",
    ] {
        let all = findings(script, 3);
        assert!(all.iter().all(|finding| finding.severity != Severity::Error), "{script}: {all:?}");
    }
}

#[test]
fn a_slip_that_loses_the_signal_is_named() {
    for (script, severity, cause) in [
        (r#"SIGNAL '{"status": "FAILURE"}'"#, Severity::Error, "no -d before it"),
        (r#"SIGNAL -s '{"status": "SUCCESS"}'"#, Severity::Warning, "no -d before it"),
        (r#"ros-notify SIGNAL '{"status": "SUCCESS"}'"#, Severity::Error, "no -d before it"),
        (r#"SIGNAL -d '{"id": 1}' -d '{"data": 1}'"#, Severity::Error, "joins the bodies"),
        (r#"SIGNAL -sd '{"status": "DONE"}'"#, Severity::Error, "unknown status"),
        ("SIGNAL-d '{}'", Severity::Error, "runs into its URL"),
        ("bash -c 'SIGNAL'", Severity::Error, "single quotes of its own"),
        ("trap 'SIGNAL' ERR; x; SIGNAL", Severity::Warning, "single quotes of its own"),
        ("tail -f /var/log/app; SIGNAL", Severity::Error, "never returns"),
        (
            r#"ros-notify --handle "SIGNAL" send --reason run --status FAILURE"#,
            Severity::Error,
            "can only send FAILURE",
        ),
    ] {
        let all = findings(script, 1);
        let says = |f: &Finding| f.message.contains(cause) || f.help.contains(cause);
        assert!(all.iter().any(|f| f.severity == severity && says(f)), "{script}: {all:?}");
    }
}

#[test]
fn what_only_looks_like_a_slip_passes() {
    for script in [
        "SIGNAL -w '{\"code\": %{http_code}}'",
        r#"SIGNAL -d '{"data": "a' -d 'b"}'"#,
        "tail -f /log & timeout 5 tail -f /log; tail -f /log | grep -m1 up; SIGNAL",
        r#"f() { SIGNAL -d "{\"status\": \"${1:-SUCCESS}\"}"; }; f"#,
    ] {
        let all = findings(script, 1);
        assert!(all.iter().all(|finding| finding.severity == Severity::Note), "{script}: {all:?}");
    }
}

#[test]
fn scripts_made_to_be_slow_are_given_up_on() {
    let calls: String = (1..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n - 1)).collect();
    for script in [
        format!("{calls}f39"),
        "f() { f; }; f".into(),
        "x='eval $x'; eval $x".into(),
        format!("x=ab\n{}", "x=$x$x\n".repeat(60)),
        format!("{}true{}", "$(".repeat(5000), ")".repeat(5000)),
        format!("{}true{}", "if ".repeat(1500), "; then :; fi".repeat(1500)),
        format!("{}true{}", "case x in x) ".repeat(400), " ;; esac".repeat(400)),
        format!("{}true", "case x in x) ".repeat(40)),
        format!("{}true", "if true; then ".repeat(500)),
        format!("{}{}true", "case x in x) ".repeat(4), "while true; do ".repeat(16)),
        format!("{}{}true", "if true; then ".repeat(16), "( ".repeat(10)),
        "sudo ".repeat(6000),
    ] {
        let all = findings(&format!("{script}\nSIGNAL"), 1);
        let rules: Vec<_> = all.iter().map(|finding| (finding.rule, finding.severity)).collect();
        let ends = [("not-a-script", Severity::Warning), ("syntax-error", Severity::Error)];
        assert!(ends.iter().any(|it| rules.contains(it)), "{script:.60}: {rules:?}");
    }
}

const WORDS: &[&str] = &[
    "SIGNAL",
    " ",
    " ",
    " ",
    "\n",
    "\n",
    ";",
    "&&",
    "||",
    "|",
    "&",
    "\"",
    "'",
    "`",
    "\\",
    "$(",
    ")",
    "(",
    "{ ",
    " }",
    "${",
    "$x",
    "x=",
    "$@",
    "if ",
    "then ",
    "else ",
    "fi",
    "while ",
    "do ",
    "done",
    "f()",
    "f",
    "eval ",
    "exit",
    "return",
    "break",
    "set -e",
    "trap ",
    " EXIT",
    " -d ",
    "<<E\n",
    "\nE\n",
    ">f",
    "bash ",
    "-c ",
    "ros-notify ",
    "run ",
    "-- ",
    "echo ",
    "sudo ",
    "shift",
    "é世",
    "#",
    "[[ ",
    " ]]",
];

/// A later line of the script may well hold a mistake, which is another matter.
fn denies_the_signal(finding: &Finding) -> bool {
    ["never-signalled", "silent-path"].contains(&finding.rule)
        && !finding.message.starts_with("this sends no signal")
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(600))]

    #[test]
    fn a_script_that_starts_by_signalling_is_never_said_not_to(
        words in prop::collection::vec(prop::sample::select(WORDS), 0..12)
    ) {
        let all = findings(&format!("SIGNAL\n{}", words.concat()), 1);
        prop_assert!(!all.iter().any(denies_the_signal), "{all:?}");
    }

    #[test]
    fn a_cloud_config_that_starts_by_signalling_is_never_said_not_to(
        words in prop::collection::vec(prop::sample::select(WORDS), 0..8),
        style in prop::sample::select(&["", "- ", "- [a, ", "- \"", "- >\r\n  "][..]),
    ) {
        let config = format!("#cloud-config\nruncmd:\n- |\n  SIGNAL\n{style}{}", words.concat());
        let all = user_data_findings(&config, 1);
        prop_assert!(!all.iter().any(denies_the_signal), "{all:?}");
    }
}

#[test]
fn a_command_whose_path_ends_in_a_slash_is_read() {
    for command in ["软件/", "/opt/é//", "$!/", "$unknown/ a"] {
        let all = findings(&format!("SIGNAL\n{command}"), 1);
        assert!(!all.iter().any(denies_the_signal), "{command}: {all:?}");
    }
}

#[test]
fn plain_text_as_a_body_is_pointed_to_send() {
    let all = findings(r#"ros-notify --handle "SIGNAL" --data "nginx is up""#, 1);
    let finding = all.iter().find(|finding| finding.rule == "invalid-body").unwrap();
    assert!(finding.help.contains("send --data"), "{finding:?}");
}

#[test]
fn a_failure_that_a_later_round_or_a_trap_replaces_proves_nothing() {
    let is_unsignalled = |script: &str| {
        let script = script.replace("SEND", r#"SIGNAL -d "{\"status\": \"$s\"}""#);
        findings(&script, 1).iter().any(|finding| finding.rule == "never-signalled")
    };
    for script in [
        "s=FAILURE; t=FAILURE; for i in 1 2; do s=$t; t=SUCCESS; done; SEND",
        "s=FAILURE; t=$s; u=$s; while x; do SEND; s=$t; t=$u; u=SUCCESS; done",
        "trap 's=SUCCESS' USR1; s=FAILURE; wait; SEND",
        "s=FAILURE; up() { s=SUCCESS; }; trap up USR1; wait; SEND",
        "s=FAILURE; f() { SEND; }; trap f USR1; s=SUCCESS; wait",
    ] {
        assert!(!is_unsignalled(script), "{script}");
    }
    assert!(is_unsignalled("s=FAILURE; trap 'n=1' USR1; for i in 1 2; do t=$i; done; SEND"));
}
