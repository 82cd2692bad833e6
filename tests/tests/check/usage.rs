//! `bad-option` against the real programs.

use std::collections::BTreeSet;

use ros_e2e::{Finished, command};

use crate::check;

const HEAD: &str = "ROSTemplateFormatVersion: '2015-09-01'
Resources:
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      UserData: |
        #!/bin/bash
";

/// With `--help` last, a program reads its options and does nothing.
fn with_help(line: &str) -> Finished {
    let mut words = line.split_whitespace();
    Finished::run(command(words.next().unwrap()).args(words).arg("--help"))
}

/// The program, and each of its commands that has options of its own.
fn commands(program: &str) -> Vec<String> {
    let help = with_help(program).exits(0).stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.lines();
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names = names.filter(|name| !["help", "curl"].contains(name));
    names.map(|name| format!("{program} {name}")).chain([program.to_owned()]).collect()
}

/// Each option in a command's help, with values to try if it takes one.
fn uses(command: &str) -> Vec<String> {
    let (help, mut uses) = (with_help(command).exits(0).stdout, Vec::new());
    for line in
        help.lines().map(str::trim).filter(|line| line.starts_with('-') && !line.starts_with("- "))
    {
        let words: Vec<_> = line.split("  ").next().unwrap().split([' ', ',']).collect();
        let values: &[&str] = match words.iter().find(|word| word.starts_with('<')).copied() {
            None => &[""],
            Some("<DURATION>") => &["8m30s", "9min", "0"],
            Some("<STATUS>") => &["failure", "OK"],
            Some("<N>") => &["1", "x"],
            Some("<PROTOCOL>") => &["ros"],
            Some("<NAME[=VALUE]>") => &["A=b"],
            Some(_) => &["1"],
        };
        let ends_the_program = words.contains(&"--help") || words.contains(&"--version");
        for flag in words.iter().filter(|word| word.starts_with('-') && !ends_the_program) {
            uses.extend(values.iter().map(|value| format!("{flag} {value}")));
        }
    }
    uses
}

#[test]
fn a_body_cannot_stand_before_a_command() {
    let folder = tempfile::tempdir().unwrap();
    let script = "        ros-notify -d {} send\n        ros-notify --id 1 send\n";
    std::fs::write(folder.path().join("stack.yml"), format!("{HEAD}{script}")).unwrap();
    let findings = check(folder.path(), &["stack.yml", "--format", "json"]).json();
    let refused = findings.as_array().unwrap().iter().filter(|it| it["Rule"] == "bad-option");
    assert_eq!(Vec::from_iter(refused.map(|it| &it["Line"])), [8]);
}

#[test]
fn check_refuses_just_the_options_that_the_programs_refuse() {
    let commands = [commands("ros-notify"), commands("ros-agent")].concat();
    let mut uses: BTreeSet<_> = commands.iter().flat_map(|command| uses(command)).collect();
    uses.extend(["-s", "-L", "-X POST", "-X GET", "-m 5", "-m x", "--retry 3"].map(String::from));
    assert!(commands.len() >= 10 && uses.len() >= 50, "{commands:?} {uses:?}");

    let folder = tempfile::tempdir().unwrap();
    for command in &commands {
        // Alone, this is curl's --json without its body, and would take the --help for one.
        let uses = uses.iter().filter(|it| command != "ros-notify" || *it != "--json ");
        // The second option shows whether the first has swallowed a word that is not its own.
        let lines: Vec<_> = uses
            .flat_map(|it| [format!("{command} {it}"), format!("{command} {it} --nonsense")])
            .collect();
        let script: String = lines.iter().map(|line| format!("        {line}\n")).collect();
        std::fs::write(folder.path().join("stack.yml"), format!("{HEAD}{script}")).unwrap();
        let findings = check(folder.path(), &["stack.yml", "--format", "json"]).json();
        for (line, number) in lines.iter().zip(HEAD.lines().count() + 1..) {
            let mut all = findings.as_array().unwrap().iter();
            let is_found = all.any(|it| it["Rule"] == "bad-option" && it["Line"] == number);
            let is_refused = line.ends_with("--nonsense") || with_help(line).code != Some(0);
            assert_eq!(is_found, is_refused, "{line}");
        }
    }
}
