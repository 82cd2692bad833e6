//! `explain` with no network: from a reason, and from files. tests/clients has `--stack`.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_e2e::{Finished, command};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_holds, text};

const WAIT: &str = "ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  Password: {Type: String, NoEcho: true}
Resources:
  Handle: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: {Ref: Handle}, Count: 1, Timeout: 600}
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: centos_7
      InstanceType: ecs.g7.large
      HostName: web-1
      UserData:
        Fn::Sub: |
";
const SYNC: &str = "ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  Password: {Type: String, NoEcho: true}
Resources:
  Run:
    Type: ALIYUN::ECS::RunCommand
    Properties:
      InstanceIds: [i-old]
      Type: RunShellScript
      Sync: true
      CommandContent:
        Fn::Sub: |
";

struct Project(TempDir);

impl Project {
    fn new(start: &str, script: &str) -> Self {
        let first = if script.starts_with('#') { "" } else { "#!/bin/bash\n" };
        let script =
            format!("{first}{script}").replace("NOTIFY", "${Handle.CurlCli} -so /dev/null");
        let project = Self(tempfile::tempdir().unwrap());
        let indented = String::from_iter(script.lines().map(|line| format!("          {line}\n")));
        project.write("stack.yml", start.to_owned() + &indented);
        project
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn mock(&self, words: &[&str]) -> Finished {
        Finished::run(command("ros-mock").current_dir(&self.0).args(words))
    }

    fn fixed(self, options: &[&str]) -> Self {
        self.mock(&[&["fix", "stack.yml", "--write"], options].concat()).exits(0);
        self
    }

    /// What `up` says of a stack that fails.
    fn failure(&self, options: &[&str]) -> Value {
        self.mock(&[&["up", "stack.yml", "--json", "--preinstalled"], options].concat())
            .exits(1)
            .json()
    }

    fn explain(&self, reason: &str) -> Finished {
        self.mock(&["explain", "stack.yml", "--json", "--reason", reason])
    }

    fn line_of(&self, part: &str) -> usize {
        let all = Vec::from_iter(self.read("stack.yml").lines().map(|it| it.contains(part)));
        all.iter().rposition(|it| *it).unwrap() + 1
    }
}

#[test]
fn a_reason_leads_to_the_line_that_up_blames_and_its_case_fails_there_again() {
    for (script, stub, culprit) in [
        ("set -e\nrm -f /tmp/old\nls /tmp\nls /etc\nNOTIFY", "ls=[ $1 = /tmp ]", "ls /etc"),
        (
            "rm /tmp/old\ngrep -sq root /etc/passwd || exit 1\nNOTIFY",
            r#"grep=[ $1 != -sq ] && grep "$@""#,
            "grep -sq root",
        ),
        ("set -e\ntar -c \\\n  -f /tmp/a.tar \\\n  /etc/passwd\nNOTIFY", "tar=exit 2", "tar -c"),
        (
            "f() {\n  sudo uname -m\n}\nrm /tmp/old\nf\nNOTIFY",
            "uname=[ $1 != -m ] || sleep 9999",
            "sudo uname -m",
        ),
        (
            "set -e\nid -u\necho again\nid -u # second\nNOTIFY",
            "id=! rmdir /tmp/once && mkdir /tmp/once",
            "# second",
        ),
    ] {
        for options in [&[][..], &["--preinstalled"]] {
            let project = Project::new(WAIT, script).fixed(options);
            let run = project.failure(&["--stub", stub]);
            let found = project.explain(text(&run["StatusReason"])).exits(0).json();
            let line = project.line_of(culprit);
            let cause = |result: &Value| {
                json!(["Resource", "Host", "File", "Line"].map(|key| &result["Causes"][0][key]))
            };
            assert_eq!(
                cause(&found),
                json!(["Web", "web-1", "stack.yml", line]),
                "{script}: {found:#}"
            );
            assert_eq!(cause(&found), cause(&run), "{script}");

            project.write("again.test.yml", text(&found["TestCase"]));
            project.mock(&["test", "again.test.yml"]).exits(0);
            assert_eq!(
                project.failure(&["--case", "again.test.yml"])["Causes"][0]["Line"],
                line,
                "{found:#}"
            );
        }
    }
}

#[test]
fn the_case_for_a_downloaded_script_fails_at_its_line() {
    for (script, culprit) in [
        ("curl -fsS https://example.com/a.sh | bash", "a.sh | bash"),
        ("curl -s https://example.com/a.sh | /bin/bash -s -- now", "/bin/bash -s"),
        ("wget https://example.com/a.sh\nbash a.sh", "bash a.sh"),
    ] {
        for options in [&[][..], &["--preinstalled"]] {
            for content in ["exit 1", "sleep 9999"] {
                let project = Project::new(WAIT, &format!("set -e\n{script}\nNOTIFY"));
                let project = project.fixed(options);
                project.write("a.sh", content);
                let run = project.failure(&["--download", "https://example.com/a.sh=a.sh"]);
                let found = project.explain(text(&run["StatusReason"])).exits(0).json();
                assert_eq!(found["Causes"][0]["Line"], project.line_of(culprit), "{found:#}");
                project.write("again.test.yml", text(&found["TestCase"]));
                project.mock(&["test", "again.test.yml"]).exits(0);
            }
        }
    }
}

#[test]
fn it_finds_lines_in_a_cloud_config_and_in_a_script_inside_the_script() {
    let config = "#cloud-config\nruncmd:\n  - set -e\n  # A remark.\n  - |\n    true\n    ls /absent\n  - |\n    NOTIFY";
    let inner = "export ROS_HANDLE=\"${Handle.CurlCli}\"\nros-notify run -- bash -e <<'END'\ntrue\nls /absent\nEND";
    for project in [Project::new(WAIT, config).fixed(&[]), Project::new(WAIT, inner)] {
        let run = project.failure(&[]);
        for result in [project.explain(text(&run["StatusReason"])).exits(0).json(), run] {
            assert_eq!(result["Causes"][0]["Line"], project.line_of("ls /absent"), "{result:#}");
        }
    }
}

#[test]
fn the_line_is_shown_with_its_neighbours_however_the_reason_was_copied() {
    let project = Project::new(WAIT, "set -e\necho before\nls /absent\nNOTIFY").fixed(&[]);
    let reason = project.failure(&[])["StatusReason"].clone();
    let end = &text(&reason)[text(&reason).find("line ").unwrap()..];
    for copy in
        [text(&reason), &format!("{reason},\r\n"), end, &text(&reason).replace(' ', "\u{a0}")]
    {
        let shown = project.mock(&["explain", "stack.yml", "--reason", copy]).exits(0).stdout;
        let line = project.line_of("ls /absent");
        for part in [&format!("--> stack.yml:{line}:"), "echo before", "^^", "stubs:"] {
            assert!(shown.contains(part), "{copy}: {shown}");
        }
    }
}

#[test]
fn a_reason_of_another_template_does_not_fit() {
    let shipped = Project::new(WAIT, "set -e\nls /absent\nNOTIFY").fixed(&[]);
    let reason = shipped.failure(&[])["StatusReason"].clone();
    let edited = Project::new(WAIT, "set -e\necho new\nls /absent\nNOTIFY").fixed(&[]);
    for other in
        [edited, Project::new(WAIT, "ls /absent\nNOTIFY"), Project::new(SYNC, "ls /absent")]
    {
        let found = other.explain(text(&reason)).exits(3).json();
        assert_holds(&found["Notes"], "does not fit");
        assert_eq!(found["Causes"], json!([]));
    }
    assert_holds(&shipped.explain("something went wrong").exits(3).json()["Notes"], "names no");
}

#[test]
fn a_bare_timeout_names_the_senders_and_the_ways_in_which_they_send_nothing() {
    let project = Project::new(WAIT, "[ -f /etc/site ] || exit 1\nNOTIFY");
    let found =
        project.explain("WaitConditionTimeout: resources.Ready: 0 of 1 received:").exits(3).json();
    let lines =
        json!([0, 1].map(|it| [&found["Causes"][it]["Resource"], &found["Causes"][it]["Line"]]));
    assert_eq!(
        lines,
        json!([["Web", project.line_of("exit 1")], ["Web", project.line_of("CurlCli")]])
    );
}

#[test]
fn a_failure_in_the_scripts_own_words_leads_to_the_command_before_it() {
    let script = r#"ls /tmp
ls /absent
if [ $? != 0 ]; then
  NOTIFY -d '{"status": "FAILURE", "reason": "the site is missing"}'
  exit 1
fi
NOTIFY"#;
    let project = Project::new(WAIT, script);
    let found = project.explain(text(&project.failure(&[])["StatusReason"])).exits(0).json();
    assert_eq!(found["Causes"][0]["Line"], project.line_of("ls /absent"));
    assert_holds(&found["Notes"], "guess");
}

#[test]
fn a_harmless_failure_is_not_blamed_for_a_later_exit() {
    let project =
        Project::new(WAIT, "ls /absent || true\n[ -d /tmp ] && exit 4\nNOTIFY").fixed(&[]);
    let found = project.explain(text(&project.failure(&[])["StatusReason"])).exits(0).json();
    assert_eq!(found["Causes"][0]["Line"], project.line_of("exit 4"), "{found:#}");
    assert_eq!(found["Causes"][1]["Line"], project.line_of("ls /absent"), "{found:#}");
}

#[test]
fn a_failure_in_the_scripts_own_words_leads_to_what_it_has_tested_and_its_case_fails_again() {
    let fail = r#"fail() { NOTIFY -d "{\"status\":\"FAILURE\",\"reason\":\"$1\"}"; exit; }"#;
    for script in [
        "id || fail 'it is broken'\nuname -m || fail 'is broken'",
        "uname -m\nif [ $? != 0 ]; then\n  id\n  fail 'is broken'\nfi",
        "for i in 1 2; do\n  if uname -m; then ok=1; fi\n  sleep 1\ndone\n[ $ok ] || fail 'is broken'",
    ] {
        let project = Project::new(WAIT, &format!("{fail}\n{script}\nNOTIFY")).fixed(&[]);
        let failure = project.failure(&["--stub", "uname=[ $1 != -m ]"]);
        let found = project.explain(text(&failure["StatusReason"])).exits(0).json();
        assert_eq!(found["Causes"][0]["Line"], project.line_of("uname -m"), "{script}: {found:#}");
        project.write("again.test.yml", text(&found["TestCase"]));
        project.mock(&["test", "again.test.yml"]).exits(0);
    }
}

#[test]
fn a_case_leaves_out_a_password_that_the_script_spells_out() {
    let script = "set -e\ncurl -u admin:MadeUp4711 http://127.0.0.1:1/\nNOTIFY";
    let project = Project::new(WAIT, script).fixed(&[]);
    let found = project.explain(text(&project.failure(&[])["StatusReason"])).exits(0).json();
    assert_holds(&found["TestCase"], "'-u'*");
    assert!(!text(&found["TestCase"]).contains("MadeUp4711"), "{found:#}");
}

#[test]
fn an_exit_leads_back_to_the_command_whose_result_the_script_has_tested() {
    for (script, culprit) in [
        ("name=$(cat /absent | sort)\nif [[ $name != shop ]]; then\n  exit 0\nfi", "name=$("),
        ("a=`cat /absent | sort`\nid\nb=x$a\n[ $b = x ] && exit 1", "a=`"),
        ("site=$(basename /a)\ncase $site in\n  b) ;;\n  *) exit 1 ;;\nesac", "basename"),
        ("end() {\n  exit 1\n}\ndie() { end; }\nif ! ls /absent; then\n  die\nfi", "ls /absent"),
        ("try() { \"$@\" || return 1; }\ntry [ -e /absent ] || exit 1", "try ["),
        ("die() { exit 1; }\nid app || id root\n[ -n \"$LICENCE\" ] || die", "$LICENCE"),
        ("if ! ls /absent; then\n  grep error /etc/passwd\n  exit 1\nfi", "ls /absent"),
    ] {
        let project = Project::new(WAIT, &format!("{script}\nNOTIFY")).fixed(&[]);
        let found = project.explain(text(&project.failure(&[])["StatusReason"])).exits(0).json();
        assert_eq!(
            json!([found["Causes"][0]["Line"], found["Causes"][1]["Line"], found["LineIsAGuess"]]),
            json!([project.line_of(culprit), project.line_of("exit "), true]),
            "{script}: {found:#}"
        );
    }
}

#[test]
fn a_command_that_has_succeeded_is_not_blamed_for_an_exit_but_one_that_was_tried_again_is() {
    for (script, culprit) in [
        ("if ls /tmp; then\n  exit 4\nfi", "exit 4"),
        ("site=$(basename /a)\nsite=b\n[ $site = b ] && exit 4", "exit 4"),
        ("until ls /absent; do\n  [ $((++tries)) = 3 ] && exit 4\ndone", "ls /absent"),
        ("for i in 1 2; do\n  ls /absent && break\n  [ $i = 2 ] && exit 4\ndone", "ls /absent"),
        ("cp /absent /tmp/app\nid\n[ -f /tmp/app ] || exit 4", "cp /absent"),
    ] {
        let project = Project::new(WAIT, &format!("{script}\nNOTIFY")).fixed(&[]);
        let found = project.explain(text(&project.failure(&[])["StatusReason"])).exits(0).json();
        assert_eq!(
            json!([found["Causes"][0]["Line"], found["LineIsAGuess"]]),
            json!([project.line_of(culprit), false]),
            "{script}: {found:#}"
        );
    }
}

#[test]
fn a_service_that_is_not_there_leads_back_to_its_install() {
    let no_package = "systemctl=[ $1 = start ] && exit 5; exit 1";
    let no_start = "systemctl=[ $1 != start ]";
    for (script, stub, culprit, is_a_guess) in [
        (
            "yum install -y nginx\nsystemctl enable nginx\nsystemctl start nginx",
            no_package,
            "-y nginx",
            true,
        ),
        (
            "yum install -y httpd\nyum install -y git\nsystemctl enable httpd\nls /absent",
            no_package,
            "-y httpd",
            true,
        ),
        // The service is there, and does not start.
        (
            "yum install -y nginx\nsystemctl enable nginx\nsystemctl start nginx",
            no_start,
            "start nginx",
            false,
        ),
        // The install cannot have failed, or the script would have ended there.
        (
            "set -e\nyum install -y nginx\nsystemctl enable nginx",
            "systemctl=exit 1",
            "enable nginx",
            false,
        ),
    ] {
        let project = Project::new(WAIT, &format!("[ -e /absent ] && NOTIFY\n{script}")).fixed(&[]);
        let failure = project.mock(&["up", "stack.yml", "--json", "--stub", stub]).exits(1).json();
        let found = project.explain(text(&failure["StatusReason"])).exits(0).json();
        assert_eq!(
            json!([found["Causes"][0]["Line"], found["LineIsAGuess"]]),
            json!([project.line_of(culprit), is_a_guess]),
            "{script}: {found:#}"
        );
    }
}

#[test]
fn under_a_strict_guard_an_install_that_was_passed_is_not_blamed() {
    let script = "yum install -y nginx\nsystemctl enable nginx\nNOTIFY";
    let project = Project::new(WAIT, script).fixed(&["--strict"]);
    let failure = project.failure(&["--stub", "systemctl=exit 1"]);
    let found = project.explain(text(&failure["StatusReason"])).exits(0).json();
    assert_eq!(found["Causes"][0]["Line"], project.line_of("enable nginx"), "{found:#}");
}

#[test]
fn under_dash_a_script_that_reboots_is_told_by_its_own_steps() {
    let script = "#!/bin/sh\necho \"${Handle.CurlCli}\" >/root/later\nid\nreboot";
    let project = Project::new(&WAIT.replace("centos_7", "ubuntu_22_04"), script).fixed(&[]);
    for (options, ending) in
        [(&[][..], "timed out; reboot"), (&["--stub", "reboot=exit 3"], "exited 3")]
    {
        let failure = project.failure(options);
        assert_holds(&failure["StatusReason"], ending);
        let found = project.explain(text(&failure["StatusReason"])).exits(0).json();
        assert_eq!(
            json!([found["Causes"][0]["Line"], found["LineIsAGuess"]]),
            json!([project.line_of("reboot"), true]),
            "{found:#}"
        );
    }
}

#[test]
fn an_error_in_the_output_is_a_fact_only_if_it_ends_the_script() {
    for (script, culprit, is_a_guess) in [
        ("set -e\nls /absent\ngrep -q a /b", "ls /absent", false),
        ("ls /absent || exit 1\ngrep -q a /b", "ls /absent", false),
        ("ls /absent\ngrep -q a /b", "grep", true),
        ("ls /absent\ngrep -q a /b || exit 7", "ls /absent", true),
    ] {
        let project = Project::new(SYNC, script);
        project.write(
            "a.json",
            replies(&format!("#!/bin/bash\n{script}"), "ls: cannot access '/absent'").concat(),
        );
        let found =
            project.mock(&["explain", "stack.yml", "--json", "--from", "a.json"]).exits(0).json();
        assert_eq!(
            json!([found["Causes"][0]["Line"], found["LineIsAGuess"]]),
            json!([project.line_of(culprit), is_a_guess]),
            "{script}"
        );
    }
}

/// As the aliyun CLI prints them, for a command that failed with this output.
fn replies(script: &str, output: &str) -> [String; 3] {
    let result = json!({"InvokeId": "t-1", "InstanceId": "i-old", "InvocationStatus": "Failed", "ExitCode": 1, "Output": BASE64_STANDARD.encode(output)});
    let reason = "Resource CREATE failed: resources.Run: the command failed";
    let hidden = json!([{"ParameterKey": "Password", "ParameterValue": "******"}]);
    [
        json!({"StackId": "s", "StackName": "shop", "Status": "CREATE_FAILED", "StatusReason": reason, "Parameters": hidden}),
        json!({"Invocations": {"Invocation": [{"InvokeId": "t-1", "CommandContent": BASE64_STANDARD.encode(script)}]}}),
        json!({"Invocation": {"InvocationResults": {"InvocationResult": [result]}}}),
    ]
    .map(|it| format!("{it:#}\n"))
}

#[test]
fn a_secret_that_ecs_gives_away_reaches_neither_the_terminal_nor_the_bundle() {
    let written = "set -ex\necho '${Password}' >/tmp/a\ncat /tmp/a\ncat /etc/site.conf\necho done";
    let project = Project::new(SYNC, written);
    // With two lines, it also moves all that follows.
    let actual =
        format!("#!/bin/bash\n{}\n", written.replace("${Password}", "Tulip&Rose9\nDaisy-0815"));
    let output =
        "+ cat /tmp/a\nTULIP&ROSE9\nDaisy-0815\n/tmp/t-1.sh: line 6: cat: command not found\n";
    let [stack, commands, results] = replies(&actual, output);
    project.write("a.json", format!("\u{feff}{stack}{commands}").replace('\n', "\r\n"));
    let as_powershell_saves = format!("\u{feff}{results}");
    project.write(
        "b.json",
        Vec::from_iter(as_powershell_saves.encode_utf16().flat_map(u16::to_le_bytes)),
    );

    let saving =
        ["explain", "stack.yml", "--json", "--save", "bundle.json", "--report", "page.html"];
    let direct = project.mock(&[&saving[..], &["--from", "a.json", "b.json"]].concat()).exits(0);
    assert_eq!(
        direct.json()["Causes"][0]["Line"],
        project.line_of("site.conf"),
        "{}",
        direct.stdout
    );
    for shown in [&direct.stdout, &project.read("bundle.json"), &project.read("page.html")] {
        assert!(
            shown.contains("command not found")
                && !shown.to_lowercase().contains("tulip")
                && !shown.contains("0815"),
            "{shown}"
        );
    }
    let later = project.mock(&["explain", "stack.yml", "--json", "--from", "bundle.json"]).exits(0);
    assert_eq!(later.json(), direct.json());

    // The script that held it is gone, as user data is after a rollback.
    for start in [SYNC.to_owned(), SYNC.replace("NoEcho: true", "NoEcho: true, Default: ''")] {
        project.write("other.yml", Project::new(&start, written).read("stack.yml"));
        for files in [&["b.json"][..], &["a.json", "b.json"]] {
            let shown = project
                .mock(
                    &[&["explain", "other.yml", "--save", "bundle.json", "--from"], files].concat(),
                )
                .exits(0)
                .stdout;
            for text in [shown, project.read("bundle.json")] {
                assert!(
                    text.contains("command not found")
                        && !text.contains("ROSE")
                        && !text.contains("0815"),
                    "{text}"
                );
            }
        }
    }
    // With no template, nothing says what is secret.
    project.mock(&["explain", "--save", "bundle.json", "--from", "a.json", "b.json"]).exits(0);
    assert!(!project.read("bundle.json").contains("Daisy"));
}

#[test]
fn a_bundle_of_format_1_opens() {
    let fixture = ros_e2e::root().join("tests/fixtures/bundle-1.json");
    let found =
        Finished::run(command("ros-mock").args(["explain", "--json", "--from"]).arg(fixture))
            .exits(0)
            .json();
    let cause = json!(["Resource", "Host", "Line", "Command"].map(|key| &found["Causes"][0][key]));
    assert_eq!(cause, json!(["Install", "web-2", 17, "cat /etc/shop.conf"]), "{found:#}");
}

#[test]
fn a_file_that_is_no_reply_is_named_and_nothing_is_overwritten() {
    let project = Project::new(SYNC, "true");
    for (content, cause) in [
        ("", "it is empty"),
        ("ERROR: SDK.ServerError", "an error of the aliyun CLI"),
        ("[1, 2]", "--cli-query"),
        ("StackId | Status", "neither a bundle nor JSON"),
        (r#"{"RosMockBundle": 2}"#, "a newer ros-mock"),
    ] {
        project.write("a.json", content);
        project.mock(&["explain", "--from", "a.json"]).exits(2).says("a.json").says(cause);
    }
    project.write("a.json", replies("", "").concat());
    project
        .mock(&["explain", "--save", "stack.yml", "--from", "a.json"])
        .exits(2)
        .says("not a bundle");
    assert!(project.read("stack.yml").starts_with("ROSTemplate"));
}
