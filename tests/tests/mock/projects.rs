//! Compute Nest projects, each of which starts as a copy of the example.

use std::fs;
use std::path::PathBuf;

use ros_e2e::{Finished, command};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const CONFIG: &str = ".computenest/config.yaml";
const TEMPLATE: &str = ".computenest/ros_templates/template.yaml";
const LAST_STEP: &str = "cp site/index.html /srv/shop/";

/// The project is `shop`, in a folder that has room for what lies outside it.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let (project, example) =
            (Self(tempfile::tempdir().unwrap()), ros_e2e::root().join("examples/project"));
        let files = walkdir::WalkDir::new(&example).into_iter().flatten();
        files.filter(|it| it.path().is_file()).fold(project, |project, it| {
            let name = it.path().strip_prefix(&example).unwrap().to_str().unwrap();
            project.with(name, &fs::read_to_string(it.path()).unwrap())
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("shop").join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    #[track_caller]
    fn edit(self, name: &str, old: &str, new: &str) -> Self {
        let text = self.read(name);
        assert!(text.contains(old), "{old}");
        self.with(name, &text.replacen(old, new, 1))
    }

    fn line_of(&self, name: &str, part: &str) -> usize {
        self.read(name).lines().position(|it| it.contains(part)).unwrap() + 1
    }

    fn run(&self, subcommand: &str, arguments: &[&str]) -> Finished {
        Finished::run(
            command("ros-mock").current_dir(&self.0).args([subcommand, "shop"]).args(arguments),
        )
    }

    fn up(&self, code: i32) -> Value {
        self.run("up", &["--json"]).exits(code).json()
    }

    fn with_a_second_template(self) -> Self {
        let other = self.read(TEMPLATE).replace("My shop", "Second").replace("Title", "Heading");
        let entry = "      - {Name: Two, Url: ../two.yaml}\n    SupplierDeployMetadata:";
        self.with("two.yaml", &other).edit(CONFIG, "    SupplierDeployMetadata:", entry)
    }
}

#[test]
fn the_images_script_runs_first_on_each_host_with_the_repository_and_the_presets() {
    let user_data = "ImageId: ecs_image_shop\n      MaxAmount: 2\n      UserData: \"#!/bin/sh\\nls /srv/shop; pgrep -c sleep; :\"";
    let run = Project::new()
        .with(".gitignore", "*.env\n")
        .with("secret.env", "")
        .edit(CONFIG, LAST_STEP, &format!("{LAST_STEP}; ls; sleep 999 >/dev/null 2>&1 &"))
        .edit(TEMPLATE, "ECS::Instance\n", "ECS::InstanceGroup\n")
        .edit(TEMPLATE, "ImageId: ecs_image_shop", user_data)
        .edit(TEMPLATE, "[{Ref: Server}]", "{'Fn::GetAtt': [Server, InstanceIds]}")
        .edit(TEMPLATE, "set -e", "set -e; echo ${InstanceType}")
        .up(0);
    let scripts = run["Scripts"].as_array().unwrap().iter();
    let seen = Vec::from_iter(scripts.map(|it| (text(&it["Resource"]), text(&it["Output"]))));
    let each = [
        ("Artifact.Shop", "service_test\nsite\n"),
        ("Server", "index.html\n0\n"),
        ("Start", "ecs.g6.large\n<h1>My shop</h1>\n"),
    ];
    assert_eq!(seen, each.map(|it| [it; 2]).concat());
}

#[test]
fn a_build_takes_none_of_the_stacks_time() {
    let wait = "Resources:\n  Handle: {Type: 'ALIYUN::ROS::WaitConditionHandle'}\n  Ready:\n    Type: ALIYUN::ROS::WaitCondition\n    Properties: {Handle: {Ref: Handle}, Timeout: 120}\n";
    let project = Project::new()
        .edit(CONFIG, "set -e", "sleep 5000")
        .edit(TEMPLATE, "Resources:\n", wait)
        .edit(TEMPLATE, "cat /srv/shop/index.html", "sleep 60; ${Handle.CurlCli} -d '{}'");
    let run = project.run("up", &["--json", "--timeout-in-minutes", "5"]).exits(0);
    assert_eq!(warnings(&run), [""; 0]);
    assert_holds(&project.edit(TEMPLATE, "sleep 60", "sleep 130").up(1)["StatusReason"], "Timeout");
}

#[test]
fn a_failed_build_is_red_at_its_line_however_the_file_is_saved() {
    for (step, ending) in [
        ("grep -q absent site/index.html", "exited 1"),
        ("cp site/renamed.html /srv", "exited 1"),
        ("sleep 9999", "Timeout of 7200"),
        ("if true; then fi", "exited 2"),
    ] {
        let project = Project::new().edit(CONFIG, LAST_STEP, step);
        let saved = format!("\u{feff}{}", project.read(CONFIG).replace('\n', "\r\n"));
        let project = project.with(CONFIG, &saved);
        let run = project.up(1);
        assert_holds(&run["StatusReason"], "the build of its image failed");
        assert_holds(&run["StatusReason"], ending);
        let cause = ["Resource", "File", "Line"].map(|key| run["Causes"][0][key].clone());
        let file = format!("shop/{CONFIG}");
        assert_eq!(json!(cause), json!(["Artifact.Shop", file, project.line_of(CONFIG, step)]));
        assert_eq!(run["Scripts"].as_array().unwrap().len(), 1);
        let told = project.run("explain", &["--json", "--reason", text(&run["StatusReason"])]);
        assert_eq!(told.exits(3).json()["Causes"][0]["File"], file);
    }
}

#[test]
fn a_build_that_lacks_a_download_has_no_verdict_and_hides_no_later_mistake() {
    let step = format!("{LAST_STEP}; curl -so a.tgz https://example.invalid/a.tgz; tar xzf a.tgz");
    let project = Project::new().edit(CONFIG, LAST_STEP, &step);
    assert_holds(&project.up(3)["StatusReason"], "Artifact.Shop");
    let project = project.edit(TEMPLATE, "cat /srv/shop/index.html", "yum install git");
    let cause = project.up(1)["Causes"][0].take();
    assert_eq!(cause["File"], format!("shop/{TEMPLATE}"));
    assert_eq!(cause["Line"], project.line_of(TEMPLATE, "yum"));
}

#[test]
fn an_image_builder_is_the_other_form_and_a_key_may_look_like_a_public_image() {
    let config = "Service:\n  DeployMetadata:\n    SupplierDeployMetadata:\n      SupplierTemplateConfigs: [{Name: A, Url: ros_templates/template.yaml}]\n      ArtifactRelation: {centos_7: {ArtifactId: '${Artifact.A.ArtifactId}'}}\n\
        Artifact: {A: {ArtifactProperty: {ImageId: '${ImageBuilder.App.SourceImageId}'}}}\n\
        ImageBuilder: {App: {CommandContent: 'mkdir -p /srv/shop; echo TITLE >/srv/shop/index.html'}}\n";
    let project = Project::new().with(CONFIG, config).edit(TEMPLATE, "ecs_image_shop", "centos_7");
    let project = project.edit(TEMPLATE, "set -e", "set -e; docker pull redis");
    project.run("check", &["--deny-warnings"]).exits(0);
    assert_eq!(project.up(0)["Scripts"][0]["Resource"], "ImageBuilder.App");
}

#[test]
fn check_reads_the_images_script_and_finds_what_leads_nowhere() {
    let cases = [
        ("install -y nginx", "install nginx", "needs-input", "yum asks"),
        ("set -e", "if true; then", "syntax-error", "syntax error"),
        ("ecs_image_shop:", "ecs_image_sho:", "invalid-project", "no template has the ImageId"),
        ("ecs_image_shop:", "Title:", "invalid-project", "no template has the ImageId"),
        ("CommandContent:", "CommandContents:", "invalid-project", "has no script"),
        ("Artifact.Shop.", "Artifact.Shpo.", "invalid-project", "did you mean Shop?"),
        ("ros_templates/template.yaml", "template.yaml", "invalid-project", "there is no"),
        ("ros_templates/template.yaml", "../../outside.yaml", "invalid-project", "lies outside"),
        ("ros_templates/template.yaml", "/etc/passwd", "invalid-project", "lies outside"),
        ("ros_templates/template.yaml", "link.yaml", "invalid-project", "lies outside"),
    ];
    for (old, new, rule, message) in cases {
        let project = Project::new().with_a_second_template();
        let outside = project.read(TEMPLATE);
        let project = project.with("../outside.yaml", &outside).edit(CONFIG, old, new);
        std::os::unix::fs::symlink("../../outside.yaml", project.path(".computenest/link.yaml"))
            .unwrap();
        let found = project.run("check", &["--format", "json"]).exits(1).json();
        let errors = found.as_array().unwrap().iter().filter(|it| it["Severity"] == "error");
        let [error] = Vec::from_iter(errors)[..] else { panic!("{new}: {found:#}") };
        assert_eq!(
            (text(&error["Rule"]), text(&error["File"])),
            (rule, &*format!("shop/{CONFIG}"))
        );
        assert_holds(&error["Message"], message);
        if rule == "invalid-project" {
            assert_eq!(error["Line"], project.line_of(CONFIG, new));
            project.run("up", &[]).exits(2);
            assert!(matches!(project.run("test", &[]).code, Some(1 | 2)));
        }
    }
}

#[test]
fn a_config_that_cannot_be_read_gets_its_line_and_the_cause() {
    let cases = [
        ("ArtifactName: shop", "ArtifactName: a: b", "mapping"),
        ("CommandType: RunShellScript", "Timeout: soon", "Timeout must be a number"),
        ("Url: ros_templates/template.yaml", "Url: [a]", "Url must be text"),
    ];
    for (old, new, cause) in cases {
        let project = Project::new().edit(CONFIG, old, new);
        for subcommand in ["check", "up", "test", "fix"] {
            let said = project.run(subcommand, &[]).exits(2).stderr;
            assert_holds(&json!(said), &format!("shop/{CONFIG}:{}:", project.line_of(CONFIG, new)));
            assert_holds(&json!(said), cause);
        }
    }
}

#[test]
fn a_link_out_of_the_project_is_not_in_its_repository() {
    let project =
        Project::new().with("../secret", "hunter2").edit(CONFIG, "set -e", "cat leak up/secret");
    std::os::unix::fs::symlink("../secret", project.path("leak")).unwrap();
    std::os::unix::fs::symlink("..", project.path("up")).unwrap();
    let said = project.up(0)["Scripts"][0]["Output"].take();
    assert_eq!(text(&said).matches("No such file").count(), 2, "{said}");
}

#[test]
fn no_link_and_no_test_file_leads_out_of_the_project() {
    let (project, other) = (Project::new().with("../secret", ""), Project::new());
    std::os::unix::fs::symlink(other.path(""), project.path("other")).unwrap();
    std::os::unix::fs::symlink(other.path(TEMPLATE), project.path("other.yaml")).unwrap();
    let before = other.read(TEMPLATE);
    project
        .run("fix", &["--write"])
        .exits(0)
        .says("1 template: ")
        .says("a link out of its project");
    assert_eq!(other.read(TEMPLATE), before);
    let project = project.with("shop.test.yml", "files: {/a: ../secret}");
    project.run("test", &[]).exits(2).says("shop.test.yml:1:13: this lies outside");
}

#[test]
fn an_image_may_come_through_a_launch_template_and_one_that_is_not_built_gives_no_verdict() {
    let launch = "Resources:\n  Launch: {Type: 'ALIYUN::ECS::LaunchTemplate', Properties: {ImageId: ecs_image_shop}}\n";
    let project =
        Project::new().edit(TEMPLATE, "ImageId: ecs_image_shop", "LaunchTemplateId: {Ref: Launch}");
    let project = project.edit(TEMPLATE, "Resources:\n", launch);
    assert_eq!(project.up(0)["Scripts"][0]["Resource"], "Artifact.Shop");
    let run = project.edit(CONFIG, "RunShellScript", "RunPython").up(3);
    assert_holds(&run["StatusReason"], "Artifact.Shop: it is no shell script");
}

#[test]
fn test_takes_each_template_and_the_projects_cases_and_the_others_take_one() {
    let case = "templateName: An old name\nparameters: {Heading: Maps}\n";
    let project = Project::new().with_a_second_template();
    let said = project.run("test", &[]).exits(0).stdout;
    assert!(
        said.contains("books.yaml: books")
            && said.contains("Two completes")
            && said.contains("2 cases"),
        "{said}"
    );
    let own = "template_name: Two\ncases: [{expect: {printed: {contains: Second}}}]\n";
    let project = project.with(".computenest/testcases/maps.yaml", case).with("shop.test.yml", own);
    assert_holds(&json!(project.run("test", &[]).exits(0).stdout), "3 cases: 3 passed");

    project.run("fix", &["--write"]).exits(0).says("--template-name");
    project.run("fix", &["--check"]).exits(1).says("two.yaml:");
    let first = project.run("render", &["Start"]).exits(0);
    assert!(first.stdout.contains("My shop") && first.stderr.contains("--template-name"));
    for name in ["Two", "two.yaml"] {
        assert!(
            project.run("render", &["--template-name", name]).exits(0).stdout.contains("Second")
        );
    }
    assert_holds(
        &json!(project.run("up", &["--template-name", "3"]).exits(2).stderr),
        "\"One server\", \"Two\"",
    );
}

#[test]
fn fix_fetches_from_a_file_artifact_and_explain_leads_to_the_templates_line() {
    let mark = "{{ computenest::file::notify }}";
    let relation = format!(
        "      FileArtifactRelation:\n        '{mark}': {{ArtifactId: '${{Artifact.Notify.ArtifactId}}'}}\nArtifact:\n  Notify: {{ArtifactType: File, ArtifactProperty: {{Url: ../bin/ros-notify}}}}\n"
    );
    let project = Project::new().with("bin/ros-notify", "").edit(CONFIG, "Artifact:\n", &relation);
    let project = project.with(".gitignore", "bin\n");
    fs::copy(ros_e2e::program("ros-notify"), project.path("bin/ros-notify")).unwrap();
    let config = project.read(CONFIG);
    project.run("fix", &["--write", "--fetch", mark, "--programs", "shop/bin"]).exits(0);
    project.run("fix", &["--check"]).exits(0);
    assert_eq!((project.read(CONFIG), project.read(TEMPLATE).contains(mark)), (config, true));
    project.run("test", &[]).exits(0);

    let run = project
        .run("up", &["--json", "--stub", "systemctl=echo no unit >&2; exit 5"])
        .exits(1)
        .json();
    let reason = format!("{}\n{}", text(&run["StatusReason"]), text(&run["Scripts"][1]["Output"]));
    let cause = project.run("explain", &["--json", "--reason", &reason]).exits(0).json()["Causes"]
        [0]
    .take();
    assert_eq!(cause["File"], format!("shop/{TEMPLATE}"));
    assert_eq!(cause["Line"], project.line_of(TEMPLATE, "systemctl"));
}

#[test]
fn the_readmes_flags_name_each_step_of_a_sync_command_and_the_image_has_no_steps() {
    let project = Project::new();
    project.run("fix", &["--strict", "--add-wait", "--write"]).exits(0);
    project.run("init", &[]).exits(0);
    assert_holds(&json!(project.read("shop.test.yml")), "rehearse: true");
    let rows = project.run("rehearse", &["--json"]).exits(0).json();
    let rows = rows.as_array().unwrap();
    assert!(
        rows.len() == 6
            && rows.iter().all(|it| it["Resource"] == "Start" && it["Result"] == "named"),
        "{rows:?}"
    );
    assert_eq!(rows[0]["Line"], project.line_of(TEMPLATE, "sed -i"));
}
