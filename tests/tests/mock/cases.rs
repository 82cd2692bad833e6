//! `test`.

use std::fs;

use ros_e2e::{Finished, command, root};
use serde_json::json;

use crate::support::Template;

/// A folder with web.json, whose hosts install a package and send their names.
fn repository() -> Template {
    let script = r#"out=$(yum install -y a) || { NOTIFY -d "{\"status\": \"FAILURE\", \"reason\": \"$out\"}"; exit; }
NOTIFY -d "{\"id\": \"$(hostname)\", \"data\": \"up$(curl -s https://a.invalid/v)\"}""#;
    let template = Template::waiting(json!({"Ref": "Size"}), 600)
        .group(json!({"Ref": "Size"}), script)
        .set("Parameters.Size", json!({"Type": "Number", "Default": 1}))
        .set("Outputs.Url.Value", json!({"Fn::Sub": "http://web/${Size}"}));
    fs::write(template.folder.path().join("web.json"), template.body.to_string()).unwrap();
    template
}

fn write(repository: &Template, name: &str, text: &str) {
    let path = repository.folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn test(repository: &Template, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").current_dir(&repository.folder).arg("test").args(arguments))
}

fn with_cases(cases: &str) -> Finished {
    let repository = repository();
    write(&repository, "web.test.yml", &format!("cases:\n{cases}"));
    test(&repository, &["."])
}

#[test]
fn cases_of_every_kind_pass_in_a_file_as_windows_saves_it() {
    let repository = repository();
    let cases = "template: ../web.json
parameters: {Size: 2}
cases:
  - name: three hosts
    parameters: {Size: 3}
    downloads: {'https://a.invalid/v': version}
    expect:
      status: create_complete
      outputs: {Url: {matches: '^http://.*3$', lacks: ftp}}
      data: {Ready: {web-2: up1.10}}

  - name: a failed install says so
    stubs: {yum: echo no such package; exit 1}
    expect: {status: CREATE_FAILED, reason: {contains: no such package}}
  - stubs: {hostname: echo lost >&2; exit 1}
    expect: {status: CREATE_FAILED, printed: {contains: lost}}
  - name: it grows
    updates: [{parameters: {Size: 4}}]
    expect: {status: UPDATE_COMPLETE, outputs: {Url: http://web/4}, data: {Ready: {contains: web-3}}}
  - faults: {drop: 100%}
    expect: {status: CREATE_FAILED}
";
    write(&repository, "tests/all.test.yml", &format!("\u{feff}{}", cases.replace('\n', "\r\n")));
    write(&repository, "tests/version", "1.10");
    let run = test(&repository, &["."]).exits(0);
    assert!(
        run.stdout.ends_with("5 cases: 5 passed, 0 failed, 0 with no verdict\n"),
        "{}",
        run.stdout
    );
}

#[test]
fn each_unmet_expectation_fails_its_case_and_says_what_was_found() {
    for (case, why) in [
        ("expect: {outputs: {Url: x}}", r#"the output Url to be "x", but it is "http://web/1""#),
        ("expect: {data: {Ready: {web-9: up}}}", "but there is none"),
        ("expect: {printed: {contains: lost}}", "expected what the scripts printed to contain"),
        ("expect: {status: CREATE_FAILED}", "but it is CREATE_COMPLETE"),
        ("stubs: {yum: exit 1}", "expected CREATE_COMPLETE"),
        ("parameters: {Size: many}", "Size"),
        (
            "{stubs: {ymu: exit 1}, faults: {drop: 1}, expect: {status: CREATE_FAILED}}",
            "ymu was never used",
        ),
        ("rehearse: true", "silent if `yum install -y a` hangs"),
    ] {
        let run = with_cases(&format!("- {case}")).exits(1);
        assert!(run.stdout.contains(why), "{}", run.stdout);
    }
}

#[test]
fn a_stub_at_the_top_of_a_file_is_not_left_unused_in_silence() {
    let case = "- {faults: {drop: 1}, expect: {status: CREATE_FAILED}}\n";
    let top = "stubs: {ymu: exit 1}";
    with_cases(&format!("{case}{top}")).exits(1);
    let shared = with_cases(&format!("{case}{case}{top}")).exits(0).stdout;
    assert!(shared.contains("warning: ") && shared.contains("ymu"), "{shared}");
}

#[test]
fn a_mistake_has_its_file_line_and_cause_and_nothing_runs() {
    for (case, why) in [
        ("expcet: {}", "did you mean expect?"),
        ("parameters: {Sise: 1}", "did you mean Size?"),
        ("expect: {status: DONE}", "CREATE_COMPLETE"),
        ("expect: {outputs: {Uri: x}}", "there are Url"),
        ("expect: {reason: {matches: '('}}", "parenthesis"),
        ("expect: {reason: {contain: x}}", "did you mean contains?"),
        ("expect: {data: {Redy: x}}", "did you mean Ready?"),
        ("stubs: {'Wbe:yum': 'true'}", "no resource Wbe"),
        ("stubs: {yum: 'if then'}", "syntax error"),
        ("stubs: [yum]", "must be a map"),
        ("downloads: {'http://a': none}", "cannot read"),
        ("faults: {drop: 2}", "takes a share"),
        ("template: none.yml", "cannot read"),
        ("name: first", "two cases are named"),
        ("a: b: c", "not valid YAML"),
    ] {
        let run = with_cases(&format!("- name: first\n- {case}")).exits(2);
        assert_eq!(run.says("web.test.yml:3:").says(why).stdout, "");
    }
}

#[test]
fn shards_share_out_every_case_once_and_junit_has_each_verdict() {
    let repository = repository();
    write(
        &repository,
        "web.test.yml",
        "cases: [{name: '<a> & \"b\"'}, {name: c, stubs: {yum: exit 1}}]",
    );
    write(
        &repository,
        "more/unsure.json",
        &Template::running("nginx -t && NOTIFY").body.to_string(),
    );
    let codes = ["1/4", "2/4", "3/4", "4/4"]
        .map(|it| test(&repository, &[".", "--shard", it]).code.unwrap());
    assert_eq!(codes, [0, 1, 3, 0]);
    test(&repository, &[".", "--shard", "0/2"]).exits(2);
    test(&repository, &[".", "--junit", "web.json"]).exits(2).says("not XML");

    test(&repository, &[".", "--junit", "out.xml"]).exits(1);
    let read = "import xml.etree.ElementTree as x
for case in x.parse('out.xml').iter('testcase'): print(case.get('name'), [it.tag for it in case])";
    let mut python = std::process::Command::new("python3");
    assert_eq!(
        Finished::run(python.current_dir(&repository.folder).args(["-c", read])).exits(0).stdout,
        "<a> & \"b\" ['properties', 'system-out']\nc ['failure']\ncompletes ['skipped']\n"
    );
    // A template that is named brings the cases beside it.
    assert!(test(&repository, &["web.json"]).exits(1).stdout.contains("2 cases"));
    test(&repository, &["more", "--exclude", "unsure.json"]).exits(3);
    test(&repository, &["none.test.yml"]).exits(2);
}

#[test]
fn the_parameter_sets_of_iact3_are_cases() {
    let repository = repository();
    let settings = "project:
  regions: [cn-beijing]
  parameters: {ZoneId: '$[iact3-auto]'}
  template_config: {template_location: web.json}
tests:
  default: {}
  automatic: {parameters: {Size: '$[iact3-auto]'}}
  wrong: {parameters: {Size: 1001}}
  remote: {template_config: {template_url: 'oss://a/b'}}";
    write(&repository, ".iact3.yml", settings);
    let run = test(&repository, &["."]).exits(1).says("the test remote has no ROS template");
    assert!(
        run.stdout.contains("3 cases: 2 passed")
            && run.stdout.contains("FAILED      .iact3.yml: wrong"),
        "{}",
        run.stdout
    );
}

#[test]
fn the_readmes_example_is_silent_until_it_is_fixed_and_then_passes_its_cases() {
    let repository = Template::running("");
    for name in ["web.yml", "web.test.yml"] {
        write(
            &repository,
            name,
            &fs::read_to_string(root().join("examples/adopt").join(name)).unwrap(),
        );
    }
    test(&repository, &["."]).exits(1);
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let (example, _) = readme.split_once("```console").unwrap().1.split_once("```").unwrap();
    let steps = Vec::from_iter(example.split("\n$ ros-mock ").skip(1));
    assert_eq!(steps.len(), 3);
    for (line, expected) in steps.into_iter().map(|it| it.split_once('\n').unwrap()) {
        let run = Finished::run(
            command("ros-mock").current_dir(&repository.folder).args(line.split(' ')),
        );
        let printed = run.stdout + &run.stderr;
        expected
            .lines()
            .filter(|it| it.trim() != "…")
            .for_each(|it| assert!(printed.contains(it), "{it}\n{printed}"));
    }
    let page = fs::read_to_string(root().join("docs/testing.md")).unwrap();
    let (example, _) = page.split_once("```yaml\n").unwrap().1.split_once("```").unwrap();
    write(&repository, "page.test.yml", example);
    assert!(test(&repository, &["."]).exits(0).stdout.contains("5 cases: 5 passed"));
}
