//! Variables, copies, modules, and the limits of evaluation. console.rs has the expressions.

use serde_json::{Value, json};

use super::support::{Folder, in_a_workspace, invoking, running};
use crate::support::assert_holds;

fn outputs(folder: &Folder, arguments: &[&str]) -> Value {
    folder.up(arguments).exits(0).json()["Outputs"].clone()
}

#[test]
fn a_variable_takes_the_last_value_that_it_is_given_in_its_type() {
    let folder = Folder::of(
        r#"variable "a" { default = "default" }
variable "b" { type = list(number) }
variable "c" { type = object({ x = string, y = optional(bool, true) }) }
output "all" { value = [var.a, var.b, var.c] }"#,
    );
    let folder =
        folder.with("terraform.tfvars", "a = \"file\"\nb = [\"1\"]\nc = { x = 1 }\nstray = 0");
    assert_eq!(outputs(&folder, &[])["all"], json!(["file", [1], {"x": "1", "y": true}]));
    let folder =
        folder.with("z.auto.tfvars.json", r#"{"a": "${auto}"}"#).with("prod.tfvars", "b = [2, 3]");
    assert_eq!(
        outputs(&folder, &["--parameters", "prod.tfvars"])["all"].as_array().unwrap()[..2],
        [json!("${auto}"), json!([2, 3])]
    );
    assert_eq!(
        outputs(&folder, &["-p", "a=flag", "-p", "b=[4]"])["all"].as_array().unwrap()[..2],
        [json!("flag"), json!([4])]
    );
    folder
        .up(&["-p", "b=four"])
        .exits(2)
        .says("main.tf:2:1: the variable b: it takes an expression");
    folder.up(&["-p", "bb=1"]).exits(2).says("no variable bb");
}

#[test]
fn a_value_is_made_up_to_pass_its_validation_and_a_secret_stays_one() {
    let variables = r#"variable "size" {
  validation {
    condition     = contains(["small", "large"], var.size)
    error_message = "Take small or large."
  }
}
variable "key" {
  sensitive = true
  validation {
    condition     = can(regex("^sk-[a-f0-9]{12}$", var.key))
    error_message = "No key."
  }
}
"#;
    let folder = Folder::of(
        &(running("echo ${var.size} ${var.key} ${length(var.key)}", "", "") + variables),
    );
    assert_eq!(folder.up(&[]).exits(0).json()["Scripts"][0]["Output"], "small ****** 15\n");
    folder.up(&["-p", "size=huge"]).exits(2).says("Take small or large.");
    assert!(!folder.up(&["-p", "key=hunter22"]).exits(2).stderr.contains("hunter22"));
}

#[test]
fn modules_and_their_copies_run_in_order_with_real_addresses() {
    let node = r#"variable "name" {}
variable "peer" { default = "none" }
resource "alicloud_instance" "host" {
  host_name = var.name
  user_data = templatefile("${path.module}/boot.tpl", { peers = [var.peer] })
}
output "ip" { value = alicloud_instance.host.private_ip }"#;
    let root = r#"module "db" {
  source = "../node"
  name   = "db"
}
module "web" {
  source   = "../node"
  for_each = { "a/1" = module.db.ip, b = "b" }
  name     = "web"
  peer     = each.value
}
resource "alicloud_vpc" "none" { count = 0 }
output "ips" { value = [module.db.ip, [for it in module.web : it.ip], alicloud_vpc.none[*].id] }"#;
    let boot = "#!/bin/sh\n%{ for it in peers ~}\necho $(hostname) ${it}\n%{ endfor ~}\n";
    let folder = Folder::of("")
        .with("live/main.tf", root)
        .with("node/main.tf", node)
        .with("node/boot.tpl", boot);
    let result = folder.mock(&["up", "live", "--json"]).exits(0).json();
    let ips = &result["Outputs"]["ips"];
    let scripts = Vec::from_iter(
        result["Scripts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["Resource"], it["Output"]])),
    );
    let expected = json!([
        ["module.db.alicloud_instance.host", "db none\n"],
        [
            "module.web[\"a%2F1\"].alicloud_instance.host",
            format!("web {}\n", ips[0].as_str().unwrap())
        ],
        ["module.web[\"b\"].alicloud_instance.host", "web b\n"],
    ]);
    assert_eq!(json!(scripts), expected);
    assert!(ips[1][0] != ips[1][1] && ips[2] == json!([]));
}

#[test]
fn what_terraform_refuses_is_refused_at_its_line() {
    for (text, said) in [
        (
            "locals {\n  a = var.nmae\n}\nvariable \"name\" {}",
            "main.tf:2:7: the variable nmae is not declared; did you mean name?",
        ),
        (
            "locals {\n  a = \"echo ${HOME}\"\n}",
            "main.tf:2:15: HOME is not declared; if the shell is to read it, write $${HOME}",
        ),
        (
            "locals {\n  a = local.b\n  b = local.a\n}",
            "depend on each other: local.a -> local.b -> local.a",
        ),
        ("resource \"a_b\" \"c\" {\n  d = [1][3]\n}", "the index lies outside the list"),
        (
            "resource \"a_b\" \"c\" {}\nresource \"a_b\" \"c\" {}",
            "main.tf:2:1: a_b.c is declared twice",
        ),
        (
            "resource \"a_b\" \"c\" {\n  for_each = [1]\n}",
            "main.tf:2:14: for_each: a map or a set is needed",
        ),
        (
            "resource \"a_b\" \"c\" {}\nresource \"a_b\" \"d\" {\n  for_each = toset([a_b.c.id])\n}",
            "a_b.c.id is not known until the apply",
        ),
        (
            "module \"m\" {\n  source = \"./none\"\n}",
            "main.tf:1:1: there is no .tf or .tf.json file in ./none",
        ),
        ("resouce \"a_b\" \"c\" {}", "did you mean resource?"),
        ("locals {\n  a = (1\n}", "main.tf:3:1: not valid HCL"),
    ] {
        Folder::of(text).up(&[]).exits(2).says(said);
    }
}

#[test]
fn a_function_that_we_lack_costs_a_verdict_only_where_one_rests_on_it() {
    let more = "locals {\n  both = { odd = bcrypt(\"a\"), plain = \"fine\" }\n}\nresource \"alicloud_vpc\" \"v\" { name = local.both.odd }\n";
    Folder::of(&(running("echo ${local.both.plain}", "", "") + more)).up(&[]).exits(0);
    for read in ["local.both.odd", "try(alicloud_vpc.v.name, \"\")"] {
        let result = Folder::of(&(running(&format!("echo ${{{read}}}"), "", "") + more))
            .up(&[])
            .exits(3)
            .json();
        assert_holds(
            &result["StatusReason"],
            "the function bcrypt is not simulated (main.tf, line 17)",
        );
    }
    // Nor is a fault red where a value that we made up may be its cause.
    let guessed = "data \"alicloud_vpcs\" \"all\" {}\n";
    Folder::of(
        &(running("echo ${split(\":\", data.alicloud_vpcs.all.vpcs[0].name)[1]}", "", "")
            + guessed),
    )
    .up(&[])
    .exits(3);
}

#[test]
fn a_workspace_takes_its_values_from_ros_and_may_be_nested() {
    let main = running("echo ${var.n + 1} ${var.ALIYUN__Region}", "", "")
        + "variable \"n\" { default = 1 }\nvariable \"ALIYUN__Region\" {}\noutput \"ip\" { value = alicloud_instance.web.private_ip }";
    let inner =
        in_a_workspace(&main) + "Parameters:\n  n: {Type: Number, Default: 2, MaxValue: 8}\n";
    let indented = String::from_iter(inner.lines().map(|it| format!("        {it}\n")));
    let outer = format!(
        "ROSTemplateFormatVersion: '2015-09-01'\nOutputs:\n  Ip: {{Value: !GetAtt In.Outputs.ip}}\nResources:\n  In:\n    Type: ALIYUN::ROS::Stack\n    Properties:\n      Parameters: {{n: 5}}\n      TemplateBody:\n{indented}"
    );
    let folder = Folder::of("").with("inner.yml", &inner).with("outer.yml", outer);
    assert_eq!(
        folder.mock(&["up", "inner.yml", "--json"]).exits(0).json()["Scripts"][0]["Output"],
        "3 cn-hangzhou\n"
    );
    folder.mock(&["up", "inner.yml", "-p", "n=9"]).exits(2);
    let result =
        folder.mock(&["up", "outer.yml", "--json", "--region", "cn-beijing"]).exits(0).json();
    assert_eq!(
        [&result["Scripts"][0]["Output"], &result["Outputs"]["Ip"]],
        ["6 cn-beijing\n", "192.168.0.10"]
    );
}

#[test]
fn what_grows_or_nests_past_a_limit_is_refused() {
    let chain = |count: usize, step: &str| {
        let each = (1..=count)
            .map(|nth| format!("l{nth} = {}\n", step.replace('@', &format!("local.l{}", nth - 1))));
        invoking(&format!("base64encode(length(local.l{count}))"), "", "")
            + &format!("locals {{\nl0 = \"ab\"\n{}}}", String::from_iter(each))
    };
    let loops = "[for a in range(1000) : length([for b in range(1000) : length([for c in range(1000) : c])])]";
    for (text, said) in [
        (chain(40, "\"${@}${@}\""), "limit of 4 MiB"),
        (chain(40, "[@, @]"), "limit of 4 MiB"),
        (chain(90, "[@]"), "limit of 64"),
        (chain(250, "upper(@)"), "limit of 200"),
        (chain(2000, "@"), "limit of 200"),
        (chain(1, loops), "limit of 5000000 steps"),
        (chain(1, "format(\"%999999999999s\", @)"), "limit of 4 MiB"),
        (
            chain(1, &format!("{}1{}", "[(".repeat(5000), ")]".repeat(5000))),
            "at most 64 nested levels",
        ),
        ("resource \"a_b\" \"c\" { count = 1e12 }".into(), "limit of 1000"),
        ("module \"m\" { source = \"./\" }".into(), "limit of 200"),
    ] {
        Folder::of(&text).up(&[]).exits(2).says(said);
    }
    let looping = Folder::of(&invoking("templatefile(\"t\", {})", "", ""))
        .with("t", "${templatefile(\"t\", {})}");
    looping.up(&[]).exits(2).says("limit of 200");
}
