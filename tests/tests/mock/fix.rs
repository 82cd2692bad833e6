//! `fix`: what it writes, and what guarded stacks then do. tests/guard tries the guard itself.

use std::fs;

use ros_e2e::{Finished, command, program};
use serde_json::json;

use crate::support::{Template, assert_holds};

const HEAD: &str = "ROSTemplateFormatVersion: '2015-09-01'  # a comment
Parameters:
  Big: {Type: Boolean, Default: false}
Conditions:
  IsBig: !Equals [!Ref Big, true]
  IsFar: !Equals [!Ref ALIYUN::Region, eu-west-1]
Resources:
  H: {Type: ALIYUN::ROS::WaitConditionHandle}
  Ready: {Type: ALIYUN::ROS::WaitCondition, Properties: {Handle: !Ref H, Timeout: 600}}
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      UserData:";

/// Ways to write a script that installs and signals.
pub(crate) const FORMS: [&str; 13] = [
    "!Sub |\n  #!/bin/bash\n  yum install -y a  # why\n  ${H.CurlCli}",
    "!Sub >\n  #!/bin/bash\n\n  yum install -y a\n\n  ${H.CurlCli}",
    "!Sub \"#!/bin/sh \\nyum install a\\n${H.CurlCli}\"",
    "!Sub '#!/bin/bash\n\n  yum install -y a\n\n  ${H.CurlCli}'",
    "!Sub\n  - |-\n    #!/bin/bash -e\n    yum install -y a\n    ${N}\n  - N: !GetAtt H.CurlCli",
    "!Replace\n  - ros-notify: !GetAtt H.CurlCli\n  - |\n    #!/bin/bash\n    yum install -y a\n    ros-notify",
    "\n  Fn::Replace:\n  - ros-notify: {'Fn::GetAtt': [H, CurlCli]}\n  - Fn::Join:\n    - ''\n    - - \"#!/bin/sh\\n\"\n      - \"yum install -y a\\n\"\n      - ros-notify",
    "!Join\n  - ''\n  - - '#!/bin/sh'\n    - \"\\n\"\n    - \"yum install -y a\\n\"\n    - !GetAtt H.CurlCli",
    "!Join\n  - \"\\n\"\n  - - '#!/bin/bash'  # first\n    - yum install -y a\n    - !Sub ${H.CurlCli}",
    "!Join ['', [\"#!/bin/bash\\n\", \"yum install -y a\\n\", !GetAtt H.CurlCli]]",
    "!Join\n  - ''\n  - - |\n      #!/bin/bash\n      yum install -y a\n    - !GetAtt H.CurlCli",
    "!Replace\n  - tell: !Sub ${H.CurlCli} -s\n  - |\n    #!/bin/bash\n    yum install -y a\n    tell",
    "!Sub &all |\n  #!/bin/bash\n  yum install -y a\n  c=\"${H.CurlCli}\"; eval \"$c\"",
];

pub(crate) struct File(pub tempfile::NamedTempFile);

impl File {
    pub(crate) fn with(text: &str) -> Self {
        let file = tempfile::NamedTempFile::with_suffix(".yml").unwrap();
        fs::write(&file, text).unwrap();
        Self(file)
    }

    pub(crate) fn mock(&self, subcommand: &str, arguments: &[&str]) -> Finished {
        Finished::run(command("ros-mock").arg(subcommand).arg(self.0.path()).args(arguments))
    }

    pub(crate) fn text(&self) -> String {
        fs::read_to_string(&self.0).unwrap()
    }

    #[track_caller]
    pub(crate) fn sends_its_one_signal(&self) {
        let result = self.mock("up", &["--json", "--preinstalled"]).exits(0).json();
        assert_eq!(result["WaitConditions"]["Ready"]["Data"], r#"{"1": null}"#);
    }

    #[track_caller]
    pub(crate) fn names_a_hang(&self, arguments: &[&str]) {
        let hang = ["--json", "--preinstalled", "--stub", "yum=sleep 1d"];
        let result = self.mock("up", &[&hang, arguments].concat()).exits(1).json();
        assert_holds(&result["StatusReason"], "timed out");
        assert_holds(&result["StatusReason"], " yum");
    }
}

pub(crate) fn user_data(form: &str) -> String {
    format!("{HEAD} {}\nOutputs: {{}}  # the end\n", form.replace("\n ", "\n       "))
}

#[test]
fn each_way_to_write_a_script_is_guarded_once_and_the_rest_stays() {
    for form in FORMS {
        println!("{form}");
        let old = format!("\u{feff}{}", user_data(form).replace('\n', "\r\n"));
        let file = File::with(&old);
        let diff =
            file.mock("fix", &[]).exits(0).says("deadline 540 s, before the 600 s of Ready").stdout;
        assert!(file.text() == old && diff.contains("\n+") && diff.starts_with("--- "));
        let mut removed = diff.lines().skip(1).filter(|line| line.starts_with('-'));
        let may_move = ["#!/bin/", "- - |", "tell", "CurlCli", "${N}", "ros-notify"];
        assert!(removed.all(|line| may_move.iter().any(|it| line.contains(it))), "{diff}");
        file.mock("fix", &["--write"]).exits(0);
        let new = file.text();
        assert!(
            new.starts_with('\u{feff}') && new.matches('\n').count() == new.matches("\r\n").count()
        );
        assert_eq!(file.mock("fix", &[]).exits(0).says("already guarded").stdout, "");
        file.sends_its_one_signal();
        file.names_a_hang(&[]);

        file.mock("fix", &["--write", "--strict"]).exits(0).says("1 file changed");
        assert_eq!(file.text().matches("# Guard by").count(), 1);
        file.mock("up", &["--stub", "yum=exit 1"]).exits(1);
        file.mock("fix", &["--write", "--remove"]).exits(0).says("1 guard removed");
        assert_eq!(file.text(), old);
    }
}

#[test]
fn ros_notify_guards_them_too() {
    for form in FORMS {
        println!("{form}");
        let file = File::with(&user_data(form));
        file.mock("fix", &["--write", "--preinstalled"]).exits(0);
        assert!(file.text().contains("--signal-within 540"));
        file.sends_its_one_signal();
        file.names_a_hang(&[]);
        file.mock("check", &["--preinstalled"]).exits(0);
    }
}

#[test]
fn only_a_waits_one_signal_gets_the_id_1_and_is_then_sent_until_it_arrives() {
    let one = user_data(FORMS[0]);
    let file = File::with(&one);
    file.mock("fix", &["--write", "--preinstalled"]).exits(0);
    for seed in ["1", "2", "3", "4"] {
        let faults = ["--fault", "drop=30%", "--fault", "lose-reply=30%", "--seed", seed];
        let up = file.mock("up", &[&["--json", "--preinstalled"], &faults[..]].concat());
        assert_eq!(up.exits(0).json()["WaitConditions"]["Ready"]["Data"], r#"{"1": null}"#);
    }

    // Two signals with one id would count once.
    let twice = one.replace("yum install -y a  # why", "${H.CurlCli}");
    let file = File::with(&twice.replace("Timeout: 600", "Timeout: 600, Count: 2"));
    file.mock("fix", &["--write", "--preinstalled"]).exits(0);
    let result = file.mock("up", &["--json", "--preinstalled"]).exits(0).json();
    assert_eq!(result["WaitConditions"]["Ready"]["Data"], r#"{"1": null, "2": null}"#);
}

#[test]
fn a_signal_with_options_that_ros_notify_refuses_gets_the_shell_guard() {
    let file = File::with(&user_data("!Sub |\n  #!/bin/bash\n  ${H.CurlCli} -L"));
    file.mock("fix", &["--write", "--preinstalled"]).exits(0).says("it has the shell guard");
    file.sends_its_one_signal();
    file.mock("fix", &["--preinstalled"]).exits(0).says("already guarded");
}

#[test]
fn no_piece_of_an_unquoted_password_is_taken_for_a_step() {
    let script = "#!/bin/bash\necho root:${Key} | yum a || exit\n${Handle.CurlCli}";
    let template = Template::running("")
        .set("Parameters.Key", json!({"Type": "String", "NoEcho": true}))
        .set("Resources.Web.Properties.UserData", json!({"Fn::Sub": script}));
    let run = template.fixed(&[]).up(&["-p", "Key=Ab1&Xyz789", "--stub", "yum=exit 1"]).exits(1);
    let reason = run.json()["StatusReason"].to_string();
    assert!(reason.contains(" yum") && !reason.contains("Xyz"), "{reason}");
}

#[test]
fn a_strict_guard_that_stops_at_a_gap_of_the_sandbox_gives_no_verdict() {
    for (body, code) in [
        ("yum install -y nginx\nnginx", 3),
        ("wget https://a.invalid/a.tgz\n(tar xf a.tgz; ls)", 3),
        ("wget https://a.invalid/a.tgz\ntar tf a.tgz | cat", 3),
        ("yum list installed | grep a", 3),
        ("yum install -y perl-A\nperl -MAbsent -e 1", 3),
        ("yum install -y nginx\nfalse", 1),
    ] {
        for means in [&[][..], &["--preinstalled"]] {
            println!("{body} {means:?}");
            let script = format!("#!/bin/bash\n{body}\necho on\n${{Handle.CurlCli}}");
            let template = Template::running("")
                .set("Resources.Web.Properties.UserData", json!({"Fn::Sub": script}));
            template.fixed(&[means, &["--strict"]].concat()).up(means).exits(code);
        }
    }
}

#[test]
fn every_arm_of_an_if_is_guarded_whatever_decides_it() {
    let arm = |name| format!("!Sub \"#!/bin/bash\\nyum install {name}\\n${{H.CurlCli}}\"");
    let form = format!(
        "!If\n  - IsBig\n  - !If\n    - IsFar\n    - {}\n    - {}\n  - {}",
        arm("a"),
        arm("b"),
        arm("c")
    );
    let file = File::with(&user_data(&form));
    file.mock("fix", &["--write"]).exits(0).says("3 scripts guarded");
    for arguments in [&[][..], &["-p", "Big=true"], &["-p", "Big=true", "--region", "eu-west-1"]] {
        file.names_a_hang(arguments);
    }
}

#[test]
fn a_sync_command_with_no_handle_ends_with_its_reason_in_any_encoding() {
    let base64 = "IyEvYmluL2Jhc2gKeXVtIGluc3RhbGwgYQo=";
    for (content, encoding) in [
        (json!("yum install -y a"), "PlainText"),
        (json!(base64), "Base64"),
        (json!({"Fn::Base64Encode": "#!/bin/bash\nyum install a"}), "Base64"),
        (json!({"Fn::Base64Decode": base64}), "PlainText"),
    ] {
        let more = json!({"Sync": true, "Timeout": 600, "CommandContent": content, "ContentEncoding": encoding});
        for means in [&[][..], &["--preinstalled"]] {
            let template = Template::waiting(1, 1).set("Resources", json!({}));
            let template = template.command("Run", "", more.clone()).fixed(means);
            assert_eq!(template.output(&["--preinstalled", "--stub", "yum=echo a"]), "a\n");
            let result = template.up(&["--preinstalled", "--stub", "yum=sleep 1d"]).exits(1).json();
            assert_eq!(result["Scripts"][0]["ExitCode"], 124);
            assert_holds(&result["Scripts"][0]["Output"], " yum");
        }
    }
}

#[test]
fn a_signal_that_is_meant_to_come_later_or_not_at_all_draws_no_failure() {
    for template in [
        Template::running("(sleep 530; NOTIFY) &>/dev/null &\ngrep -q x /dev/null"),
        Template::running("nohup bash -c \"sleep 60; NOTIFY\" &>/dev/null &"),
        Template::running("trap \"NOTIFY\" EXIT"),
        Template::running("NOTIFY; sleep 590; false"),
        Template::running("sleep 530; NOTIFY"),
        Template::waiting(1, 600).group(3, "[ $(hostname) = web-2 ] && sleep 9 && NOTIFY"),
    ] {
        let result = template.fixed(&[]).up(&[]).exits(0).json();
        assert_eq!(result["WaitConditions"]["Ready"]["ErrorData"], "{}");
    }
}

/// User data that leaves `later` for the next boot.
fn rebooting(later: &str) -> File {
    File::with(&user_data(&format!(
        "!Sub |\n  #!/bin/sh\n  yum install -y a\n  echo 'apt-get b || exit' >>/etc/rc.local\n  {later}\n  chmod +x /etc/rc.local\n  reboot",
    )))
}

#[test]
fn a_signal_after_a_reboot_is_waited_for() {
    let file = rebooting("echo \"${H.CurlCli}\" >>/etc/rc.local");
    for flags in [&["--write"][..], &["--write", "--strict"]] {
        file.mock("fix", flags).exits(0).says("1 script guarded");
        assert_eq!(file.mock("fix", flags).exits(0).says("already guarded").stdout, "");
        assert_eq!(file.text().matches("/var/lib/ros-guard/sent").count(), 1);
        file.sends_its_one_signal();
        file.names_a_hang(&[]);
        for stub in ["apt-get=exit 1", "apt-get=sleep 1d", "reboot=true"] {
            let result = file.mock("up", &["--json", "--stub", stub]).exits(1).json();
            assert_holds(&result["StatusReason"], ": reboot");
        }
        let shown = file.mock("render", &[]).exits(0).stdout;
        ros_e2e::assert_guard_is_readable(shown.split_once("<==\n").unwrap().1);
    }
    let result = file.mock("up", &["--json", "--stub", "yum=exit 7"]).exits(1).json();
    assert_holds(&result["StatusReason"], "Web exited 7; line ");
}

#[test]
fn a_signal_in_a_later_boot_draws_no_failure_at_the_deadline() {
    let file = rebooting("echo \"${H.CurlCli}\" >>/etc/rc.local");
    let pause = "  Pause: {Type: ALIYUN::ROS::Sleep, DependsOn: Ready, Properties: {CreateDuration: 900}}
  Again: {Type: ALIYUN::ROS::WaitCondition, DependsOn: Pause, Properties: {Handle: !Ref H, Timeout: 3000}}
Outputs:";
    file.mock("fix", &["--write"]).exits(0);
    let result =
        File::with(&file.text().replace("Outputs:", pause)).mock("up", &["--json"]).exits(0).json();
    assert_eq!(result["WaitConditions"]["Again"]["ErrorData"], "{}");
}

#[test]
fn a_later_signal_that_would_leave_no_mark_is_not_called_guarded() {
    let file = rebooting("c=\"${H.CurlCli}\"; echo \"$c\" >>/etc/rc.local");
    for _ in 0..2 {
        file.mock("fix", &["--write"]).exits(1).says("NOT guarded after its reboot");
    }
    file.sends_its_one_signal();
    file.names_a_hang(&[]);
}

#[test]
fn a_script_with_no_room_for_the_strict_guard_gets_the_other() {
    let file = File::with(&user_data(&FORMS[0].replace("why", &"x".repeat(11_000))));
    for _ in 0..2 {
        file.mock("fix", &["--write", "--strict"])
            .exits(1)
            .says("NOT guarded against a failing command");
    }
    file.names_a_hang(&[]);
}

#[test]
fn the_deadline_comes_before_each_clock_that_is_running() {
    let hang = |template: Template, flags: &[&str], cause| {
        let result = template.fixed(flags).up(&["--stub", "yum=sleep 1d"]).exits(1).json();
        assert_holds(&json!([result["StatusReason"], result["Scripts"][0]["Output"]]), cause);
    };
    let pause = json!({"CreateDuration": 300});
    let delayed = Template::running("yum a; NOTIFY").with("Pause", "ROS::Sleep", pause);
    hang(delayed.set("Resources.Web.DependsOn", json!("Pause")), &[], "timed out");
    hang(Template::waiting(1, 600).command("Run", "yum a; NOTIFY", json!({})), &[], "timed out");
    hang(Template::waiting(2, 600).group(1, "NOTIFY\nyum a\nNOTIFY"), &[], "timed out");
    hang(Template::running("yum a; NOTIFY"), &["--deadline", "11m"], "WaitConditionTimeout");

    // Once it has signalled, a Sync command has until its own Timeout.
    let sync = json!({"Sync": true, "Timeout": 3000});
    let late = |last| {
        Template::waiting(1, 300).command(
            "Run",
            &format!("NOTIFY; sleep 2000; {last}"),
            sync.clone(),
        )
    };
    late("true").fixed(&[]).up(&[]).exits(0);
    hang(late("yum a"), &[], "timed out");
}

#[test]
fn what_cannot_be_guarded_safely_is_left_alone_with_why() {
    let with = |text: &str| {
        Template::running("").set("Resources.Web.Properties.UserData", json!({"Fn::Sub": text}))
    };
    let by_parameter = Template::running("NOTIFY")
        .set("Parameters.T", json!({"Type": "Number", "Default": 600}))
        .set("Resources.Ready.Properties.Timeout", json!({"Ref": "T"}));
    for (template, why) in [
        (with("#!/usr/bin/python3\nos.system(\"${Handle.CurlCli}\")"), "no shell script"),
        (with("#cloud-config\nbootcmd:\n- |\n  ${Handle.CurlCli}"), "#cloud-config"),
        (Template::running("trap 'echo x' DEBUG; NOTIFY"), "DEBUG trap"),
        (Template::running(&format!("#{}\nNOTIFY", "x".repeat(15_000))), "the limit is 16384"),
        (by_parameter, "--deadline"),
    ] {
        assert_eq!(
            Finished::run(&mut template.mock("fix"))
                .exits(1)
                .says("Web: NOT guarded")
                .says(why)
                .stdout,
            ""
        );
    }
}

#[test]
fn the_checkers_safe_edits_are_made() {
    let text = user_data("!Sub |\n  #!/bin/bash\n  d=/opt; cd ${d} ${HOME}\n  ${H.CurlCli}");
    let file = File::with(
        &text
            .replace("UserData:", "KeyPairNmae: k\n      UserData:")
            .replace("ECS::Instance", "ECS::Instnace"),
    );
    file.mock("check", &[]).exits(1);
    file.mock("fix", &["--write"])
        .exits(0)
        .says("${d} is now ${!d}")
        .says("KeyPairNmae is now KeyPairName");
    file.mock("check", &[]).exits(0);

    let unknown =
        File::with(&user_data("!Sub |\n  #!/bin/bash\n  echo ${Password}\n  ${H.CurlCli}"));
    unknown.mock("fix", &["--write"]);
    assert!(unknown.text().contains("echo ${Password}"));
}

#[test]
fn a_fetch_chooses_its_url_pins_its_checksum_and_says_why_it_failed() {
    let programs = tempfile::tempdir().unwrap();
    fs::copy(program("ros-notify"), programs.path().join("ros-notify")).unwrap();
    let url = "https://b-{region}.invalid/{arch}/ros-notify";
    let flags = ["--write", "--fetch", url, "--programs", programs.path().to_str().unwrap()];
    let real = url.replace("{region}", "cn-beijing").replace("{arch}", std::env::consts::ARCH);
    // With a Fn::Sub that knows the region, and with only the host's metadata to ask.
    for (form, wrong_file_code) in [(FORMS[0], 1), (FORMS[5], 3)] {
        let file = File::with(&user_data(form));
        file.mock("fix", &flags).exits(0);
        file.mock("check", &[]).exits(0);
        let up = |more: &[&str]| {
            file.mock("up", &[&["--json", "--region", "cn-beijing"], more].concat())
        };
        assert_eq!(up(&[]).exits(0).json()["WaitConditions"]["Ready"]["Received"], 1);
        file.names_a_hang(&[]);

        let refuse =
            r#"curl=[[ $1 == -fsSL ]] || exec curl "$@"; echo 'curl: (22) "403"' >&2; exit 22"#;
        let reason = &up(&["--stub", refuse]).exits(1).json()["StatusReason"];
        assert_holds(reason, &format!("Z: cannot fetch {real}: curl: (22) 403"));
        let other = format!("{real}={}", file.0.path().display());
        let result = up(&["--download", &other]).exits(wrong_file_code).json();
        assert_holds(&result["Scripts"][0]["Output"], "checksum did NOT match");
    }
    let file = File::with(&user_data(FORMS[0]));
    file.mock("fix", &["--fetch", "https://a.invalid/$(id)", "--programs", "."])
        .exits(2)
        .says("% escape");
    file.mock("fix", &["--fetch", url, "--programs", "/none"]).exits(2).says("/none");
}

#[test]
fn strict_lists_what_it_makes_fatal_that_often_fails_with_no_harm() {
    let script = "!Sub |\n  #!/bin/bash\n  mkdir /a\n  mkdir /b || true\n  ${H.CurlCli}";
    let file = File::with(&user_data(script));
    let said = file.mock("fix", &["--strict"]).exits(0).says(":15: `mkdir` often fails").stderr;
    assert_eq!(said.matches("often fails").count(), 1);
    assert!(!file.mock("fix", &[]).exits(0).stderr.contains("often fails"));
}

#[test]
fn runcmd_is_guarded() {
    let old =
        user_data("!Sub |\n  #cloud-config\n  runcmd:\n    - yum a\n    - |\n      ${H.CurlCli}");
    let file = File::with(&old);
    file.mock("fix", &["--write"]).exits(0);
    file.sends_its_one_signal();
    file.names_a_hang(&[]);
    file.mock("fix", &["--write", "--remove"]).exits(0);
    assert_eq!(file.text(), old);
}

#[test]
fn a_wait_that_can_spare_a_host_keeps_its_quorum() {
    let script = "[ $(hostname) != web-0 ] || exit 1\nsleep 30\nNOTIFY";
    for means in [&[][..], &["--preinstalled"]] {
        Template::waiting(2, 600).group(3, script).fixed(means).up(means).exits(0);
    }
}

#[test]
fn a_success_outlasts_an_outage() {
    Template::running("NOTIFY").up(&["--fault", "down=5s"]).exits(1);
    Template::running("NOTIFY").fixed(&[]).up(&["--fault", "down=5s"]).exits(0);
}

#[test]
fn check_goes_on_warning_of_what_the_guard_does_not_cure() {
    for (signal, code) in [("${H.CurlCli}", 0), ("bash <<END\n  ${H.CurlCli}\n  END", 1)] {
        let script = format!("!Sub |\n  #!/bin/sh\n  [[ -d /opt ]] || exit 0\n  {signal}");
        let file = File::with(&user_data(&script));
        file.mock("fix", &["--write"]).exits(0);
        let flags = ["--deny-warnings", "--notes", "--allow", "missing-property"];
        let found = file.mock("check", &flags).exits(code).stdout;
        assert_eq!(found.contains("silent-path"), code == 1, "{found}");
        assert!(found.contains("bashism"), "{found}");
    }
}

#[test]
fn a_sync_command_that_hangs_inside_a_substitution_is_stopped_in_time() {
    let script = "#!/bin/bash\nname=$(uname -m | cut -c1-3)\necho $name";
    let template =
        Template::running("NOTIFY").command("Run", script, json!({"Sync": true, "Timeout": 600}));
    let run =
        template.fixed(&[]).up(&["--stub", "uname=[ $1 = -n ] || sleep 9999"]).exits(1).json();
    assert_holds(&run["StatusReason"], "exited 124");
}
