//! Configurations in a scratch folder.

use std::fs;

use ros_e2e::{Finished, command};
use serde_json::Value;

pub(super) struct Folder(pub tempfile::TempDir);

impl Folder {
    pub(super) fn of(main: &str) -> Self {
        Self(tempfile::tempdir().unwrap()).with("main.tf", main)
    }

    pub(super) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub(super) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub(super) fn mock(&self, arguments: &[&str]) -> Finished {
        Finished::run(command("ros-mock").current_dir(&self.0).args(arguments))
    }

    pub(super) fn up(&self, arguments: &[&str]) -> Finished {
        self.mock(&[&["up", ".", "--json"], arguments].concat())
    }

    /// Each as `FILE:LINE severity rule`.
    pub(super) fn findings(&self, path: &str) -> Vec<String> {
        let all = self.mock(&["check", path, "--format", "json"]).json();
        let show = |it: &Value| {
            format!("{}:{} {} {}", it["File"], it["Line"], it["Severity"], it["Rule"])
                .replace('"', "")
        };
        all.as_array().unwrap().iter().map(show).collect()
    }
}

/// A server, and a command on it that the apply waits for. `content` is an expression; the others are more arguments.
pub(super) fn invoking(content: &str, command: &str, invocation: &str) -> String {
    format!(
        r#"resource "alicloud_instance" "web" {{}}
resource "alicloud_ecs_command" "setup" {{
  type            = "RunShellScript"
  command_content = {content}
  {command}
}}
resource "alicloud_ecs_invocation" "setup" {{
  command_id  = alicloud_ecs_command.setup.id
  instance_id = [alicloud_instance.web.id]
  {invocation}
}}
"#
    )
}

/// The same, for a script in bash.
pub(super) fn running(script: &str, command: &str, invocation: &str) -> String {
    invoking(&format!("base64encode(<<EOT\n#!/bin/bash\n{script}\nEOT\n)"), command, invocation)
}

/// A ROS template that carries `main`.
pub(super) fn in_a_workspace(main: &str) -> String {
    let indented = String::from_iter(main.lines().map(|it| format!("    {it}\n")));
    format!(
        "ROSTemplateFormatVersion: '2015-09-01'\nTransform: Aliyun::Terraform-v1.5\nWorkspace:\n  main.tf: |\n{indented}"
    )
}
