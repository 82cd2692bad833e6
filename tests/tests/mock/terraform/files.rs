//! The forms that a configuration comes in, and what it may read.

use std::io::{Cursor, Write};

use serde_json::json;

use super::support::{Folder, invoking, running};
use crate::support::assert_holds;

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn reading(path: &str) -> String {
    invoking(&format!("filebase64(\"{path}\")"), "", "")
}

#[test]
fn a_folder_a_zip_and_a_file_give_one_result_however_they_are_saved() {
    let (main, variables) =
        (running("echo ${var.word}", "", ""), "variable \"word\" { default = \"hi\" }\n");
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let in_json = json!({"variable": {"word": {"default": "hi", "type": "string", "nullable": "false"}}, "resource": [
        {"alicloud_instance": {"web": {"//": "a comment", "tags": {"a": "b"}}}},
        {"alicloud_ecs_command": {"c": {"type": "RunShellScript", "command_content": "${base64encode(\"echo ${var.word}\")}"}}},
        {"alicloud_ecs_invocation": {"i": {"command_id": "${alicloud_ecs_command.c.id}", "instance_id": ["${alicloud_instance.web.id}"],
            "depends_on": ["alicloud_instance.web"], "timeouts": {"create": "5m"}}}},
    ]});
    let folder = Folder::of(&main)
        .with("variables.tf", variables)
        .with("saved/main.tf", windows(&main))
        .with("saved/variables.tf", windows(variables))
        .with("two/a.tf.json", windows(&format!("{in_json:#}")))
        .with("two/b.tf.json", in_json.to_string())
        .with("flat.zip", zip(&[("main.tf", &main), ("variables.tf", variables)]))
        .with(
            "deep.ZIP",
            zip(&[
                ("app/main.tf", &main),
                ("app\\variables.tf", variables),
                ("__MACOSX/app/._main.tf", "\0"),
            ]),
        );
    for path in [".", "main.tf", "two/a.tf.json", "two/b.tf.json", "flat.zip", "deep.ZIP"] {
        assert_eq!(
            folder.mock(&["up", path, "--json"]).exits(0).json()["Scripts"][0]["Output"],
            "hi\n",
            "{path}"
        );
    }
    assert_eq!(folder.findings("saved"), ["saved/main.tf:5 error not-a-script"]);
    folder.mock(&["render", "flat.zip", "alicloud_ecs_invocation.setup"]).exits(0);
}

#[test]
fn nothing_outside_the_configuration_is_read() {
    let folder = Folder::of("").with("secret", "echo leaked").with("app/inside.sh", "echo inside");
    let secret = folder.0.path().join("secret");
    std::os::unix::fs::symlink(&secret, folder.0.path().join("app/link")).unwrap();
    std::os::unix::fs::symlink(folder.0.path(), folder.0.path().join("app/up")).unwrap();
    let mut folder = folder;
    for path in [
        "../secret",
        "${path.module}/a/../../secret",
        secret.to_str().unwrap(),
        "link",
        "up/secret",
    ] {
        folder = folder.with("app/main.tf", reading(path));
        let result = folder.mock(&["up", "app", "--json"]).exits(3).json();
        assert_holds(&result["StatusReason"], "outside");
        assert_eq!(result["Scripts"], json!([]));
    }
    let folder = folder.with("app/main.tf", reading("./inside.sh"));
    assert_eq!(
        folder.mock(&["up", "app", "--json"]).exits(0).json()["Scripts"][0]["Output"],
        "inside\n"
    );
    folder
        .with("app/main.tf", reading("none.sh"))
        .mock(&["up", "app"])
        .exits(2)
        .says("there is no such file");
}

#[test]
fn a_zip_or_a_workspace_that_reaches_outside_or_is_too_large_is_refused() {
    let workspace = |name: &str| json!({"ROSTemplateFormatVersion": "2015-09-01", "Transform": "Aliyun::OpenTofu-v1.8", "Workspace": {name: ""}});
    let folder = Folder::of("")
        .with("up.zip", zip(&[("main.tf", ""), ("../evil.tf", "")]))
        .with("bomb.zip", zip(&[("main.tf", &" ".repeat(3 << 20))]))
        .with("text.zip", "no zip")
        .with("up.json", workspace("a/../../main.tf").to_string())
        .with("root.json", workspace("/etc/main.tf").to_string())
        .with("binary/main.tf", b"\xff\xfe");
    for (path, said) in [
        ("up.zip", "lies outside"),
        ("bomb.zip", "over the limit of 2 MiB"),
        ("text.zip", "cannot be read as a zip"),
        ("up.json", "lies outside"),
        ("root.json", "lies outside"),
        ("binary", "main.tf is not UTF-8"),
    ] {
        folder.mock(&["up", path]).exits(2).says(said);
    }
}

#[test]
fn a_search_takes_each_configuration_once_and_none_for_another_cloud() {
    let folder = Folder::of("module \"a\" { source = \"./modules/a\" }")
        .with("modules/a/main.tf", running("echo a", "", ""))
        .with("other/main.tf", running("yum install -y a", "", ""))
        .with(
            "other/main.test.yml",
            "cases:\n- name: fails\n  stubs: {yum: exit 1}\n  expect: {status: CREATE_FAILED}",
        )
        .with("aws/main.tf", "resource \"aws_instance\" \"a\" { broken");
    folder.mock(&["check", "."]).exits(0).says("2 templates checked");
    folder.mock(&["check", "other/main.tf", "other"]).exits(0).says("1 template checked");
    let run = folder.mock(&["test", "."]).exits(0);
    assert!(run.stdout.contains("2 passed"), "{run:?}");
}
