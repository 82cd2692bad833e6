//! `fix` and `rehearse` on configurations.

use serde_json::json;

use super::support::{Folder, in_a_workspace, invoking, running};
use crate::support::assert_holds;

const SCRIPT: &str = "#!/bin/bash\nyum install a\necho done";

/// Fixes `path` once and for all, and tries it.
#[track_caller]
fn assert_is_fixed(folder: &Folder, path: &str) {
    for flags in [&[][..], &["--strict"]] {
        folder.mock(&[&["fix", path, "--write"], flags].concat()).exits(0).says("1 script guarded");
        folder.mock(&[&["fix", path], flags].concat()).exits(0).says("nothing to change");
    }
    let up = |stub| folder.mock(&["up", path, "--json", "--stub", stub]);
    assert_eq!(up("yum=sleep 500").exits(0).json()["Scripts"][0]["Output"], "done\n");
    let hung = &up("yum=sleep 1d").exits(1).json()["Scripts"][0]["Output"];
    assert_holds(hung, "timed out; line ");
    assert_holds(hung, " yum");
}

#[test]
fn a_script_is_guarded_however_it_is_written() {
    let document = format!("<<-EOT\n    {}\n  EOT\n", SCRIPT.replace('\n', "\n    "));
    let quoted = json!(SCRIPT).to_string();
    for content in [
        format!("base64encode({document})"),
        format!("base64encode({quoted})"),
        "base64encode(<<EOT\nyum install a\necho done\nEOT\n)".into(),
        "base64encode(format(\"#!/bin/bash\\nyum install %s\\necho done\", \"a\"))".into(),
        "base64encode(join(\"\\n\", [\"#!/bin/bash\", \"yum install -y a\", \"echo done\"]))"
            .into(),
        "filebase64(\"setup.sh\")".into(),
        "base64encode(templatefile(\"setup.sh\", {}))".into(),
    ] {
        println!("{content}");
        assert_is_fixed(
            &Folder::of(&invoking(&content, "timeout = 600", "")).with("setup.sh", SCRIPT),
            ".",
        );
    }
}

#[test]
fn and_wherever_its_file_is() {
    let main =
        running("yum install -y a\necho done", "timeout = 600", "timeouts { create = \"2m\" }");
    let unset = running("yum install -y a\necho done", "timeout = 600", "");
    let quoted = json!({"ROSTemplateFormatVersion": "2015-09-01", "Transform": "Aliyun::Terraform-v1.5", "Workspace": {"main.tf": unset}});
    let in_json = json!({"resource": {
        "huaweicloud_coc_script": {"s": {"type": "SHELL", "content": SCRIPT}},
        "huaweicloud_coc_script_execute": {"x": {"script_id": "${huaweicloud_coc_script.s.id}", "instance_id": "i-1", "timeout": 900}},
    }});
    for (name, text) in [
        ("block.yml", in_a_workspace(&main)),
        ("unset.yml", in_a_workspace(&unset).replace('\n', "\r\n")),
        ("quoted.json", format!("{quoted:#}")),
        (
            "quoted.yml",
            format!(
                "ROSTemplateFormatVersion: '2015-09-01'\nTransform: Aliyun::Terraform-v1.5\nWorkspace:\n  main.tf: {}",
                json!(unset)
            ),
        ),
        ("a.tf.json", format!("{in_json:#}")),
    ] {
        println!("{name}");
        let folder = Folder::of("").with(name, &text);
        assert_is_fixed(&folder, name);
        let new = folder.text(name);
        assert_eq!(
            new.matches("\r\n").count(),
            if text.contains('\r') { new.matches('\n').count() } else { 0 }
        );
    }
}

#[test]
fn only_the_files_that_need_it_change_and_the_result_is_what_terraform_formats() {
    let main = invoking("local.script", "timeout         = 600", "").replace("  \n", "");
    let locals = "locals {\n  script = <<-EOT\n    #!/bin/bash\n    yum install -y a\n  EOT\n}\n";
    let folder = Folder::of(&main).with("locals.tf", locals).with("other.tf", "\u{feff}# kept\r\n");
    let run = folder
        .mock(&["fix", ".", "--write"])
        .exits(0)
        .says("./main.tf:4: local.script is now base64encode(local.script)");
    run.says("./main.tf:7: timeouts { create = \"11m\" } is added")
        .says("./locals.tf:3: ")
        .says("2 files changed");
    assert!(
        folder.text("main.tf").ends_with("web.id]\n  timeouts {\n    create = \"11m\"\n  }\n}\n")
    );
    assert!(folder.text("locals.tf").contains("    #!/bin/bash\n    # Guard by"));
    assert_eq!(folder.text("other.tf"), "\u{feff}# kept\r\n");
}

#[test]
fn a_rehearsal_gives_each_step_its_file_and_line() {
    let folder = Folder::of(&invoking("filebase64(\"setup.sh\")", "timeout = 600", ""))
        .with("setup.sh", SCRIPT);
    let rehearse = |code| folder.mock(&["rehearse", ".", "--json"]).exits(code).json()[1].clone();
    let before = rehearse(1);
    assert_eq!(
        json!([before["File"], before["Line"], before["Fault"], before["Result"]]),
        json!(["setup.sh", 2, "hang", "silent"])
    );
    folder.mock(&["fix", ".", "--write"]).exits(0);
    assert_eq!(rehearse(0)["Result"], "output-only");
}

#[test]
fn a_script_that_no_guard_can_suit_is_left_alone_and_named() {
    let command = invoking(r#"filebase64("a.sh")"#, "", "");
    for (main, why) in [
        (
            format!(
                "{command}resource \"alicloud_instance\" \"other\" {{ user_data = file(\"a.sh\") }}"
            ),
            "only one of them is waited for",
        ),
        (
            format!(
                "{command}resource \"alicloud_instance\" \"off\" {{\ncount = 0\nuser_data = templatefile(\"a.sh\", {{}})\n}}"
            ),
            "by templatefile",
        ),
        (running(r#"echo ${uuidv5("dns", "a")}"#, "", ""), "uuidv5 is not simulated"),
    ] {
        let folder = Folder::of(&main).with("a.sh", "#!/bin/bash\necho a\n");
        folder.mock(&["fix", "--write", "."]).exits(1).says(why);
        assert_eq!(folder.text("a.sh"), "#!/bin/bash\necho a\n");
    }
}

#[test]
fn an_empty_block_of_timeouts_is_corrected() {
    let folder = Folder::of(&running("true", "timeout = 300", "timeouts {}"));
    folder.mock(&["fix", "--write", "."]).exits(0);
    assert!(folder.text("main.tf").contains(r#"timeouts { create = "6m" }"#));
}
