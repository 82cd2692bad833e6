//! Input far past each stated limit is refused, by a program that is capped in memory and processor time.

use std::process::Command;

use ros_e2e::{Finished, program};

const HEAD: &str = "ROSTemplateFormatVersion: '2015-09-01'\n";

/// Runs a shell line in a folder that holds `input`. A program that needed more would be killed.
fn capped(line: &str, input: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let path = format!("{}:/usr/bin:/bin", program("ros-mock").parent().unwrap().display());
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("ulimit -d 400000 -t 30; {line}")]).current_dir(&folder);
    Finished::run(shell.env_clear().env("PATH", path))
}

fn resource(keys: &str) -> String {
    format!("{HEAD}Resources: {{R: {{Type: ALIYUN::ECS::Instance, {keys}}}}}")
}

fn user_data(value: &str) -> String {
    resource(&format!("Properties: {{UserData: {value}}}"))
}

#[test]
fn templates() {
    let aliases = (1..40).map(|level| format!("  a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    let doubled = (0..18).fold("x".to_owned(), |inner, _| {
        format!("{{Fn::Replace: [{{x: xxxxxxxxxxxxxxxx}}, {inner}]}}")
    });
    let many: Vec<_> =
        (0..2000).map(|number| format!("R{number}: {{Type: ALIYUN::ECS::VPC}}")).collect();
    let pattern = format!(
        "Parameters: {{P: {{Type: String, AllowedPattern: '((?=a)a*)*b', Default: {}}}}}",
        "a".repeat(5000)
    );
    let cases = [
        ("size", format!("{HEAD}#{}", "x".repeat(6_000_000))),
        ("depth", format!("{HEAD}Metadata: {}", "[".repeat(400_000))),
        ("aliases", format!("{HEAD}Metadata:\n  a0: &a0 x\n{}", aliases.collect::<String>())),
        ("resources", format!("{HEAD}Resources: {{{}}}", many.join(", "))),
        ("Count", resource("Count: 4000000000")),
        ("hosts", resource("Properties: {MaxAmount: 100000}").replace("Instance", "InstanceGroup")),
        ("function depth", user_data(&format!("{}x{}", "{Fn::Str: ".repeat(60), "}".repeat(60)))),
        ("values", user_data(&doubled)),
        ("user data", user_data(&"x".repeat(330_000))),
        ("jq steps", user_data("{Fn::Jq: [All, 'last(range(1e18))', '{}']}")),
        ("jq recursion", user_data("{Fn::Jq: [All, 'def f: [f]; f', '{}']}")),
        (
            "jq values",
            user_data("{Fn::Jq: [First, 'reduce range(60) as $i (\"x\"; . + .)', '{}']}"),
        ),
        ("pattern", format!("{HEAD}{pattern}")),
    ];
    for (limit, template) in cases {
        let run = capped("ros-mock render input", &template);
        assert!(
            run.code == Some(2) && run.stderr.starts_with("error: input"),
            "{limit}: {:?} {:.500}",
            run.code,
            run.stderr
        );
    }
}

#[test]
fn endless_and_packed_files() {
    // Nothing is sent, and nothing listens there.
    let handle = "--handle http://127.0.0.1:1/";
    let bomb = "head -c 10M /dev/zero | gzip > part; for _ in {1..45}; do cat part; done > bomb;";
    for line in [
        "ros-mock up /dev/zero".to_owned(),
        "ros-mock up input --parameters /dev/zero".to_owned(),
        "ros-mock boot /dev/zero".to_owned(),
        format!("{bomb} ros-mock boot bomb"),
        format!("ros-notify {handle} --data-binary @/dev/zero"),
        format!("ros-notify {handle} send --data-file /dev/zero"),
        "ros-notify --handle @/dev/zero".to_owned(),
        "ros-agent daemon --check --config /dev/zero".to_owned(),
        "ros-agent submit --state-dir state /dev/zero".to_owned(),
        format!("{bomb} ros-agent submit --state-dir state bomb"),
    ] {
        let run = capped(&line, HEAD);
        let said = run.stdout + &run.stderr;
        assert!(
            run.code == Some(2) && said.contains("bytes"),
            "{line}: {:?} {said:.500}",
            run.code
        );
    }
}
