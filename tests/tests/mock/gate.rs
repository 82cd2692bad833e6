//! `test` passes nothing that it did not run, and says at once all that a case lacks.

use std::fs;

use ros_e2e::{Finished, command};
use serde_json::json;

use crate::support::{Template, assert_holds, first_output};

fn write(template: &Template, name: &str, text: impl AsRef<[u8]>) {
    let path = template.folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn test_with(template: &Template, file: &str) -> Finished {
    write(template, "stack.test.yml", file);
    Finished::run(template.mock("test").args(["--junit", "out.xml"]))
}

fn mock(template: &Template, arguments: &[&str]) -> Finished {
    Finished::run(command("ros-mock").current_dir(&template.folder).args(arguments))
}

#[track_caller]
fn prints(run: Finished, text: &str) {
    assert!(run.stdout.contains(text), "{text:?} is not in {}", run.stdout);
}

#[test]
fn work_that_was_not_run_has_no_verdict_unless_the_case_expects_that() {
    let template = Template::running("yum install -y a; NOTIFY")
        .with("Oos", "OOS::Execution", json!({"TemplateName": "a"}))
        .with(
            "Pool",
            "CS::ClusterNodePool",
            json!({"KubernetesConfig": {"UserData": "#!/bin/sh"}}),
        );
    prints(test_with(&template, "cases: [{}]").exits(3), "Oos was not run");
    prints(
        test_with(&template, "cases: [{expect: {not_run: [Oos]}}]").exits(3),
        "Pool was not run",
    );
    prints(
        test_with(&template, "cases: [{expect: {not_run: [Oos, Pool, Web]}}]").exits(1),
        "expected Web not to be run",
    );
    test_with(&template, "cases: [{expect: {not_run: [Oos, Pool]}}]").exits(0);
    let xml = fs::read_to_string(template.folder.path().join("out.xml")).unwrap();
    for property in [
        r#""commands-stubbed" value="1""#,
        r#""commands-failed" value="0""#,
        r#""not-run" value="Oos, Pool""#,
    ] {
        assert!(xml.contains(property), "{xml}");
    }
}

#[test]
fn a_script_that_fails_unnoticed_fails_the_case_unless_it_expects_that() {
    let template = Template::running("NOTIFY").command("Later", "exit 7", json!({}));
    prints(test_with(&template, "cases: [{}]").exits(1), "the command of Later exited 7");
    test_with(&template, "cases: [{expect: {unnoticed_failures: [Later]}}]").exits(0);
    test_with(&template, "cases: [{expect: {unnoticed_failures: [Later, Web]}}]").exits(1);
}

#[test]
fn all_that_a_case_lacks_comes_at_once_as_lines_that_settle_it() {
    let script = "set -e\nyum install -y shop\nsed -i s/a/b/ /etc/shop/shop.conf\nshopctl init\nmkdir /srv/shop\n\
        wget -q https://a.invalid/shop.tgz\ntar xf shop.tgz -C /srv/shop\ncd /srv/shop/bin\n./start.sh\n\
        systemctl start shop\ncurl -fs http://localhost:8080/health\nNOTIFY";
    let template = Template::running(script);
    let said = Finished::run(&mut template.mock("test")).exits(3).stdout;
    assert!(
        said.contains("can't read /etc/shop/shop.conf")
            && said.contains("With them, the stack completes"),
        "{said}"
    );
    let lines = said
        .lines()
        .skip_while(|it| !it.contains("These lines"))
        .skip(1)
        .map_while(|it| it.strip_prefix("    "));
    let file = String::from_iter(lines.map(|it| format!("{it}\n")));
    test_with(&template, &format!("{file}strict: true\n")).exits(0);
    template.up(&["--case", "stack.test.yml"]).exits(0);
}

#[test]
fn up_loads_a_case_with_its_files_and_its_own_flags_win() {
    let template = Template::running("cat /etc/shop/a; ls -d /var/shop/; tool; NOTIFY");
    write(&template, "a.txt", "given\n");
    write(
        &template,
        "a:b.yml",
        "files: {/etc/shop/a: a.txt, /var/shop/: }\ncases:\n- stubs: {tool: echo one}\n- {name: 'c: d', stubs: {tool: echo two}}",
    );
    assert_eq!(template.output(&["--case", "a:b.yml"]), "given\n/var/shop/\none\n");
    assert!(template.output(&["--case", "a:b.yml:c: d"]).ends_with("two\n"));
    let run = template
        .up(&["--case", "a:b.yml", "--stub", "tool=echo three", "--file", "/etc/shop/a="])
        .exits(0);
    assert_eq!(first_output(&run), "/var/shop/\nthree\n");
    template.up(&["--case", "a:b.yml:e"]).exits(2).says(r#"it has "case 1", "c: d""#);
}

#[test]
fn a_rehearsal_accepts_a_step_with_a_reason_and_no_longer_than_it_goes_wrong() {
    let template = Template::running("yum install -y htop || true\nyum install -y nginx\nNOTIFY")
        .fixed(&["--strict"]);
    let case = |accept: &str| {
        test_with(
            &template,
            &format!("cases: [{{rehearse: true, strict: true, accept: {{{accept}}}}}]"),
        )
    };
    prints(case("").exits(1), "unnoticed if `yum install -y htop` fails");
    case("yum install -y htop: ").exits(2).says("why it may go wrong");
    prints(
        case("yum install -y htop: optional, yum install -y nginx: old").exits(1),
        "`yum install -y nginx` is accepted, but",
    );
    prints(case("yum install -y htop: optional").exits(0), "accepted: optional");
    prints(
        Finished::run(template.mock("rehearse").args(["--case", "stack.test.yml"])).exits(0),
        "accepted: optional",
    );
}

#[test]
fn a_file_that_looks_like_a_template_is_never_skipped() {
    let utf16 = |text: &str| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes))
    };
    for (name, bytes) in [
        ("a.yml", "ROSTemplateFormatVerison: '2015-09-01'\n".into()),
        ("b.yml", "Resources: # all\n  A: {Type: ALIYUN::ECS::VPC}\n".into()),
        (
            "c.json",
            "{\n  \"Resources\": {\n    \"A\": {\"Type\": \"MODULE::A::B::C\"}\n  }\n}\n".into(),
        ),
        ("main.tf", utf16("resource \"alicloud_vpc\" \"a\" {}\n")),
    ] {
        let good = Template::running("NOTIFY");
        Finished::run(&mut good.mock("check")).exits(0);
        write(&good, name, bytes);
        for subcommand in ["check", "test"] {
            let run = mock(&good, &[subcommand, "."]);
            assert!(
                run.code != Some(0) && (run.stdout + &run.stderr).contains(name),
                "{subcommand} {name}"
            );
        }
    }
}

#[test]
fn iact3s_wider_level_wins_in_a_file_of_any_name() {
    let template = Template::running("NOTIFY")
        .set("Parameters.Code.Type", "Number".into())
        .command("Run", "", json!({"Sync": true, "CommandContent": {"Fn::Sub": "exit ${Code}"}}));
    write(
        &template,
        "stack.iact3.yml",
        "project: {parameters: {Code: 9}}\ntests: {one: {parameters: {Code: 0}}}",
    );
    prints(Finished::run(&mut template.mock("test")).exits(1), "exited 9");
    prints(mock(&template, &["test", "stack.iact3.yml"]).exits(1), "1 case:");
}

#[test]
fn a_call_that_no_value_can_mend_is_refused() {
    let made_up = json!({"Fn::GetAtt": ["Db", "InnerPort"]});
    for call in [
        json!({"Fn::Join": [["x"], made_up]}),
        json!({"Fn::Split": [made_up]}),
        json!({"Fn::Base64Encode": {"Fn::Select": [made_up]}}),
    ] {
        let template = Template::running("NOTIFY")
            .with("Db", "RDS::DBInstance", json!({}))
            .set("Outputs.A.Value", call);
        prints(Finished::run(&mut template.mock("check")).exits(1), "invalid-function");
        Finished::run(&mut template.mock("test")).exits(1);
    }
}

#[test]
fn a_reason_cannot_be_a_command_to_a_ci_runner() {
    let template = Template::running(
        r#"NOTIFY -d '{"status": "FAILURE", "reason": "a\n::error::x ##[group]"}'"#,
    );
    for arguments in [&["up"][..], &["up", "--json"], &["test"]] {
        let run = Finished::run(template.mock(arguments[0]).args(&arguments[1..])).exits(1);
        let all = run.stdout + &run.stderr;
        assert!(
            !all.contains("##[") && !all.lines().any(|it| it.trim_start().starts_with("::")),
            "{all}"
        );
    }
    assert_holds(&template.up(&[]).json()["StatusReason"], "##[group]");
}

#[test]
fn ros_notify_must_be_fetched_and_its_ready_check_is_named() {
    let script = "export ROS_HANDLE=\"NOTIFY\"\nros-notify run --strict --timeout 5m --ready 'systemctl is-active nginx' -- yum install -y nginx";
    let template = Template::running("").set("Resources.Web.Properties.ImageId", "centos_7".into());
    let template = template.set("Resources.Web.Properties.UserData", json!({"Fn::Sub": format!("#!/bin/bash\n{}", script.replace("NOTIFY", "${Handle.CurlCli}"))}));
    template.up(&[]).exits(3);
    Finished::run(template.mock("rehearse").arg("--preinstalled")).exits(0);
}

const COMMAND: &str = r#"
resource "alicloud_instance" "web" { image_id = "debian_12" }
resource "alicloud_ecs_command" "setup" {
  count           = var.deploy ? 1 : 0
  type            = "RunShellScript"
  command_content = base64encode(<<END
#!/bin/bash
SCRIPT
END
  )
}
resource "alicloud_ecs_invocation" "setup" {
  count       = var.deploy && var.invoke ? 1 : 0
  command_id  = alicloud_ecs_command.setup[0].id
  instance_id = [alicloud_instance.web.id]
}
variable "deploy" { default = false }
variable "invoke" { default = true }
"#;

fn configuration(text: &str) -> Template {
    let holder = Template::waiting(1, 1);
    write(&holder, "main.tf", text);
    holder
}

#[test]
fn terraforms_switches_are_varied_and_its_variables_come_from_the_environment_too() {
    let folder = configuration(&COMMAND.replace("SCRIPT", "if true; then"));
    prints(mock(&folder, &["check", "."]).exits(1), "(with deploy=true)");
    let up = |arguments: &[&str]| {
        Finished::run(
            command("ros-mock")
                .current_dir(&folder.folder)
                .env("TF_VAR_deploy", "true")
                .args(["up", "."])
                .args(arguments),
        )
    };
    up(&[]).exits(1);
    up(&["-p", "deploy=false"]).exits(0);
    write(&folder, "terraform.tfvars", "deploy = false");
    up(&[]).exits(0);
}

#[test]
fn a_terraform_command_keeps_its_line_ends_and_must_be_invoked() {
    let text = COMMAND.replace("SCRIPT", "true").replace("default = false", "default = true");
    let saved_on_windows = configuration(&text.replace('\n', "\r\n"));
    prints(mock(&saved_on_windows, &["check", "."]).exits(1), "Windows line ends");
    mock(&saved_on_windows, &["up", "."]).exits(1);
    let unused = configuration(&text.replace("var.deploy && var.invoke", "false"));
    prints(mock(&unused, &["check", "."]).exits(0), "never runs");
    mock(&unused, &["test", "."]).exits(3);
}

#[test]
fn cloudinit_config_is_rendered_and_huaweis_old_names_are_known() {
    let parts = r##"data "cloudinit_config" "boot" {
  SETTINGS
  part { content = "#cloud-config\nruncmd: [echo second]" }
  part {
    content_type = "text/x-shellscript"
    filename     = "a.sh"
    content      = "#!/bin/sh\necho first"
  }
}
resource "huaweicloud_compute_instance_v2" "web" { user_data = DATA }"##;
    let with =
        |settings, data| configuration(&parts.replace("SETTINGS", settings).replace("DATA", data));
    let rendered = "data.cloudinit_config.boot.rendered";
    for settings in ["", "gzip = false", "gzip = false\n base64_encode = false"] {
        assert_eq!(
            first_output(&mock(&with(settings, rendered), &["up", ".", "--json"]).exits(0)),
            "first\nsecond\n"
        );
    }
    let twice = with("", "base64encode(data.cloudinit_config.boot.rendered)");
    prints(mock(&twice, &["check", "."]).exits(1), "encoded twice");
    mock(&twice, &["test", "."]).exits(1);
}

#[test]
fn a_host_has_the_folders_of_its_own_package_manager_alone() {
    for (image, found) in [("centos_7_9", "/etc/yum.repos.d\n"), ("ubuntu_22_04", "/etc/apt\n")] {
        let template = Template::running("ls -d /etc/apt /etc/yum.repos.d 2>/dev/null; NOTIFY");
        assert_eq!(
            template.set("Resources.Web.Properties.ImageId", image.into()).output(&[]),
            found
        );
    }
}
