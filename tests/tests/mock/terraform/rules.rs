//! What `check` finds in a configuration, and where. docs/check.md has an example of each rule.

use serde_json::json;

use super::support::{Folder, in_a_workspace, invoking, running};

#[test]
fn a_finding_points_at_the_line_of_the_users_own_file() {
    let main = running("echo a\nif then", "timeout = 600", "");
    let quoted = json!({"ROSTemplateFormatVersion": "2015-09-01", "Transform": "Aliyun::Terraform-v1.5", "Workspace": {"main.tf": main}});
    let folder = Folder::of(&main)
        .with("block.yml", in_a_workspace(&main))
        .with("quoted.json", format!("{quoted:#}"))
        .with(
            "file/main.tf",
            invoking("base64encode(templatefile(\"sh/a.tpl\", { a = 1 }))", "", ""),
        )
        .with("file/sh/a.tpl", "#!/bin/bash\n%{ if true ~}\necho ${a}\n%{ endif ~}\nif then\n");
    assert_eq!(
        folder.findings("main.tf"),
        ["main.tf:7 error syntax-error", "main.tf:12 warning short-wait"]
    );
    assert_eq!(
        folder.findings("block.yml"),
        ["block.yml:11 error syntax-error", "block.yml:16 warning short-wait"]
    );
    assert_eq!(folder.findings("file"), ["file/sh/a.tpl:5 error syntax-error"]);
    let found = &folder.mock(&["check", "quoted.json", "--format", "json"]).json()[0];
    let line = folder
        .text("quoted.json")
        .lines()
        .nth(found["Line"].as_u64().unwrap() as usize - 1)
        .unwrap()
        .to_owned();
    assert!(line[found["Column"].as_u64().unwrap() as usize - 1..].starts_with("then"), "{found}");
}

#[test]
fn what_a_service_forbids_is_as_grave_as_it_is_sure() {
    let body = "resource \"huaweicloud_vpc\" \"a\" {\n  name = basename(\"a\")\n  provisioner \"local-exec\" {}\n}\n";
    let on_rfs = format!(
        "{body}terraform {{\n  required_providers {{\n    huaweicloud = {{ source = \"huawei.com/provider/huaweicloud\" }}\n  }}\n}}"
    );
    let on_ros = "terraform {\n  backend \"oss\" {}\n}\nmodule \"m\" { source = \"a/b/c\" }\nlocals { a = file(\"main.tf\") }\nlocals { b = file(\"${path.module}/main.tf\") }";
    let folder =
        Folder::of(body).with("rfs/main.tf", on_rfs).with("ros.yml", in_a_workspace(on_ros));
    assert_eq!(
        folder.findings("main.tf"),
        ["main.tf:2 note forbidden", "main.tf:3 note forbidden"]
    );
    assert_eq!(
        folder.findings("rfs"),
        ["rfs/main.tf:2 error forbidden", "rfs/main.tf:3 error forbidden"]
    );
    folder.mock(&["up", "rfs"]).exits(2).says("RFS does not take");
    assert_eq!(
        folder.findings("ros.yml"),
        [6, 8, 9].map(|line| format!("ros.yml:{line} warning forbidden"))
    );
    let allowed = in_a_workspace(on_ros) + "Metadata: {ros-mock: {allow: [forbidden]}}";
    assert_eq!(folder.with("ros.yml", allowed).findings("ros.yml"), [""; 0]);
}

#[test]
fn a_password_is_voided_unless_the_user_data_sets_it() {
    let server = |line| {
        format!(
            "resource \"huaweicloud_compute_instance\" \"a\" {{\n  admin_pass = \"x\"\n  user_data = \"#!/bin/sh\\n{line}\"\n}}"
        )
    };
    assert_eq!(
        Folder::of(&server("true")).findings("."),
        ["main.tf:2 warning voided-password", "main.tf:3 warning unawaited-user-data"]
    );
    assert_eq!(
        Folder::of(&server("echo root:x | chpasswd")).findings("."),
        ["main.tf:3 warning unawaited-user-data"]
    );
}

#[test]
fn a_scripts_own_braces_in_a_here_document_are_named_at_their_line() {
    for (line, hint) in
        [("curl -w '%{http_code}' a", "write %%{"), ("echo ${HOME:-x}", "write $${")]
    {
        let folder = Folder::of(&running(&format!("echo a\n{line}\necho b"), "", ""));
        folder.mock(&["up", "."]).exits(2).says("main.tf:7:").says(hint);
    }
}
