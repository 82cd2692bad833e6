//! Scripts that no one would write: random ones, and ones made to be slow.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ros_check::{Finding, Options, Severity, check};
use ros_template::Template;
use serde_json::json;

/// The findings for user data in which `SIGNAL` is the handle's CurlCli.
fn findings(script: &str, count: u32) -> Vec<Finding> {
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
                "Properties": {"UserData": {"Fn::Replace": [replacements, format!("#!/bin/bash\n{script}")]}},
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
    ] {
        let all = findings(script, 3);
        assert!(all.iter().all(|finding| finding.severity != Severity::Error), "{script}: {all:?}");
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
        format!("{}true{}", "case x in x) ".repeat(40), " esac".repeat(40)),
        format!("{}true", "case x in x) ".repeat(40)),
        format!("{}true", "if true; then ".repeat(500)),
        // Just inside the limits on nesting, and left open so that the parser backtracks.
        format!("{}{}true", "case x in x) ".repeat(4), "while true; do ".repeat(16)),
        format!("{}{}true", "if true; then ".repeat(16), "( ".repeat(10)),
        "sudo ".repeat(6000),
    ] {
        let all = findings(&format!("{script}\nSIGNAL"), 1);
        let rules: Vec<_> = all.iter().map(|finding| (finding.rule, finding.severity)).collect();
        assert!(rules.contains(&("not-a-script", Severity::Warning)), "{script:.60}: {rules:?}");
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

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_script_that_starts_by_signalling_is_never_said_not_to(
        words in prop::collection::vec(prop::sample::select(WORDS), 0..12)
    ) {
        let all = findings(&format!("SIGNAL\n{}", words.concat()), 1);
        prop_assert!(all.iter().all(|f| !["never-signalled", "silent-path"].contains(&f.rule)), "{all:?}");
    }
}
