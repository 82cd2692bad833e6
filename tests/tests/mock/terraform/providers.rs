//! The verdict is what the apply would do.

use serde_json::json;

use super::support::{Folder, invoking, running};
use crate::support::assert_holds;

fn waits(duration: &str) -> String {
    format!("timeouts {{ create = \"{duration}\" }}")
}

#[test]
fn an_invocation_fails_with_its_command_or_when_it_stops_waiting() {
    let reason = |script, command, invocation: &str| {
        Folder::of(&running(script, command, invocation)).up(&[]).exits(1).json()["StatusReason"]
            .clone()
    };
    assert_holds(&reason("exit 3", "", ""), "the command exited 3");
    assert_holds(&reason("sleep 100", "", &waits("1h")), "killed at its Timeout of 60 s");
    assert_holds(&reason("sleep 100", "timeout = 600", ""), "stopped waiting after 60 s");
    Folder::of(&running("sleep 100", "timeout = 600", &waits("1m50s"))).up(&[]).exits(0);
    Folder::of(&running("exit 3", "", "repeat_mode = \"NextRebootOnly\"")).up(&[]).exits(0);
}

#[test]
fn a_command_needs_base64_and_takes_its_parameters() {
    let result = Folder::of(&invoking("\"echo hi\"", "", "")).up(&[]).exits(1).json();
    assert_holds(&result["StatusReason"], "command_content is not Base64");
    let given = running(
        "echo {{who}} $PWD",
        "enable_parameter = true\nworking_dir = \"/opt\"",
        "parameters = { who = 7 }",
    );
    assert_eq!(Folder::of(&given).up(&[]).exits(0).json()["Scripts"][0]["Output"], "7 /opt\n");
    let changed = Folder::of(
        &(running("echo ${var.word}", "", "") + "variable \"word\" { default = \"one\" }"),
    );
    assert_eq!(
        changed.up(&["--update", "word=two"]).exits(0).json()["Scripts"][1]["Output"],
        "two\n"
    );
}

#[test]
fn user_data_is_taken_in_any_encoding_and_its_failure_is_told() {
    let script = r##""#!/bin/bash\nsleep 200; echo $((6*7)); exit 5""##;
    for r#type in ["alicloud_instance", "huaweicloud_compute_instance"] {
        for form in ["@", "base64encode(@)", "base64gzip(@)", "\"${base64encode(@)}\\n\""] {
            let folder = Folder::of(&format!(
                "resource \"{type}\" \"web\" {{\n user_data = {}\n}}",
                form.replace('@', script)
            ));
            let result = folder.up(&[]).exits(0).json();
            assert_eq!(result["Scripts"][0]["Output"], "42\n", "{form}");
            assert_holds(&result["UnnoticedFailures"], ".web exited 5, and nothing waits for it");
        }
    }
    let folder = Folder::of(&format!(
        "resource \"alicloud_instance\" \"web\" {{\n user_data = {script}\n}}"
    ));
    assert!(
        folder
            .mock(&["up", "main.tf"])
            .exits(0)
            .stdout
            .contains("successfully\nBUT the user data of alicloud_instance.web")
    );
    folder.up(&["--strict"]).exits(1);
    Folder::of("resource \"alicloud_instance\" \"web\" {\n user_data = \"echo no first line\"\n}")
        .up(&["--strict"])
        .exits(1);
}

#[test]
fn a_scaling_group_launches_its_hosts_once_it_is_enabled() {
    let alicloud = r##"variable "on" { default = true }
resource "alicloud_ess_scaling_group" "g" { min_size = 2 }
resource "alicloud_ess_scaling_configuration" "c" {
  scaling_group_id = alicloud_ess_scaling_group.g.id
  enable           = var.on
  user_data        = "#!/bin/sh\necho up"
}"##;
    let huawei = r##"variable "on" { default = true }
resource "huaweicloud_as_configuration" "c" {
  instance_config {
    user_data = "#!/bin/sh\necho up"
  }
}
resource "huaweicloud_as_group" "g" {
  scaling_configuration_id = huaweicloud_as_configuration.c.id
  desire_instance_number   = 2
  enable                   = var.on
}"##;
    for folder in [alicloud, huawei].map(Folder::of) {
        let scripts = &folder.up(&[]).exits(0).json()["Scripts"];
        assert_eq!(
            [&scripts[0]["Output"], &scripts[1]["Output"], &scripts[2]],
            [&json!("up\n"), &json!("up\n"), &json!(null)]
        );
        assert_eq!(folder.up(&["-p", "on=false"]).exits(0).json()["Scripts"], json!([]));
    }
}

#[test]
fn a_coc_script_fails_the_apply_but_the_end_of_its_wait_does_not() {
    let folder = Folder::of(
        r##"variable "last" { default = "true" }
resource "huaweicloud_compute_instance" "web" {}
resource "huaweicloud_coc_script" "s" {
  type    = "SHELL"
  content = "#!/bin/bash\necho $${a} $b; ${var.last}"
  dynamic "parameters" {
    for_each = { a = "one", b = "two" }
    content {
      name  = parameters.key
      value = parameters.value
    }
  }
}
resource "huaweicloud_coc_script_execute" "run" {
  script_id   = huaweicloud_coc_script.s.id
  instance_id = huaweicloud_compute_instance.web.id
  timeout     = 900
  parameters {
    name  = "b"
    value = "it's $(three)"
  }
}"##,
    );
    assert_eq!(folder.up(&[]).exits(0).json()["Scripts"][0]["Output"], "one it's $(three)\n");
    folder.up(&["-p", "last=false"]).exits(1);
    let late = folder.up(&["-p", "last=sleep 700; false"]).exits(0).json();
    assert_holds(&late["Warnings"], "counts as a success, though it stopped waiting after 600 s");
}

#[test]
fn a_pause_holds_up_what_depends_on_it_and_random_values_keep_their_shape() {
    let more = r#"resource "time_sleep" "pause" { create_duration = "1h30s" }
resource "random_id" "a" { byte_length = 4 }
resource "random_integer" "b" {
  min = 7
  max = 7
}
output "values" { value = "${length(random_id.a.hex)} ${random_integer.b.result}" }"#;
    let folder = Folder::of(&(running("true", "", "depends_on = [time_sleep.pause]") + more));
    assert_eq!(folder.up(&[]).exits(0).json()["Outputs"]["values"], "8 7");
    assert_eq!(folder.up(&["--timeout-in-minutes", "60"]).exits(1).json()["Scripts"], json!([]));
}

#[test]
fn a_provisioner_or_a_remote_module_is_not_run_and_says_so() {
    let folder = Folder::of(
        r#"resource "null_resource" "a" {
  provisioner "local-exec" { command = "touch ran ${self.id}" }
}
module "far" { source = "someone/vpc/alicloud" }
output "id" { value = module.far.vpc_id }"#,
    );
    let result = folder.up(&[]).exits(0).json();
    assert_eq!(
        result["NotRun"],
        json!({"null_resource.a.provisioner": "has the type provisioner", "module.far": "has the type module"})
    );
    assert!(!folder.0.path().join("ran").exists());
    folder.up(&["--strict"]).exits(3);
}

#[test]
fn the_recipe_makes_an_apply_wait_for_user_data_and_fail_with_it() {
    for cloud in ["alicloud", "huaweicloud"] {
        let example =
            ros_e2e::root().join("examples/wait-for-user-data").join(cloud).join("main.tf");
        let folder = Folder::of(&std::fs::read_to_string(example).unwrap());
        assert_eq!(folder.findings("."), [""; 0]);
        folder.up(&["--strict", "--stub", "apt-get=sleep 500"]).exits(0);
        for stub in
            ["apt-get=sleep 300; echo no mirror; exit 100", "apt-get=echo no mirror; sleep 1d"]
        {
            let result = folder.up(&["--stub", stub]).exits(1).json();
            assert_holds(&result["StatusReason"], "web_is_ready");
            assert_holds(&result["Scripts"][1]["Output"], "no mirror");
        }
        // What the sandbox lacks is no more the recipe's fault than the user data's.
        let text = folder.text("main.tf").replace("--yes nginx\n", "--yes nginx\n    nginx\n");
        folder.with("main.tf", text).up(&[]).exits(3);
    }
}

#[test]
fn user_data_that_does_not_end_is_pointed_out_and_is_not_strictly_green() {
    let folder = Folder::of(
        r##"resource "alicloud_instance" "web" { user_data = "#!/bin/bash\nsleep 700; exit 1" }"##,
    );
    assert_holds(&folder.up(&[]).exits(0).json()["UnnoticedFailures"], "web was still running");
    assert_holds(&folder.up(&["--strict"]).exits(3).json()["StatusReason"], "did not end");
}

#[test]
fn a_value_is_masked_however_it_became_sensitive_and_however_it_is_encoded() {
    let script = r#"echo '${sensitive("FirstTulip")} ${module.m.out} ${urlencode(var.key)} ${base64encode(var.key)} ${jsonencode(var.key)}'"#;
    let main = running(script, "", "")
        + "module \"m\" {\nsource = \"./m\"\nkey = \"SecondTulip\"\n}\nvariable \"key\" { sensitive = true }";
    let folder = Folder::of(&main).with(
        "m/main.tf",
        "variable \"key\" { sensitive = true }\noutput \"out\" { value = var.key }",
    );
    let run = folder.up(&["-p", "key=Third&Tulip"]).exits(0);
    assert_eq!(run.json()["Scripts"][0]["Output"], "****** ****** ****** ****** \"******\"\n");
    assert!(
        !folder.mock(&["render", ".", "-p", "key=Third&Tulip"]).exits(0).stdout.contains("Tulip")
    );
}
