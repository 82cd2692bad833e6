//! The mistakes that people make. `check` and `test` each stop them, and pass their healthy twins.

use std::fs;
use std::process::Command;

use ros_e2e::{Finished, program};
use serde_json::json;

use crate::support::{Template, assert_holds, notifying};

const CENTOS: &str = "centos_7_9_x64_20G_alibase_20230208.vhd";
const UBUNTU: &str = "ubuntu_22_04_x64_20G_alibase_20240101.vhd";
const DOCKER: &str = "yum install -y docker-ce; systemctl enable --now docker\n";

/// A host of `image` whose user data is `script`, and then signals. No `set -e` helps.
fn on(image: &str, script: &str) -> Template {
    let first = if script.starts_with("#") { "" } else { "#!/bin/bash\n" };
    let template = Template::running("")
        .set("Resources.Web.Properties.InstanceType", "ecs.g7.large".into())
        .set("Resources.Web.Properties.ImageId", image.into());
    template
        .set("Resources.Web.Properties.UserData", notifying(&format!("{first}{script}\nNOTIFY\n")))
}

/// In `script`, `«wrong|right»` gives the mistake and its twin. `said` is a part of what names it.
#[track_caller]
fn is_stopped(image: &str, script: &str, rule: &str, said: &str) {
    let (before, rest) = script.split_once('«').unwrap();
    let (choices, after) = rest.split_once('»').unwrap();
    let (wrong, right) = choices.split_once('|').unwrap();
    let [wrong, right] = [wrong, right].map(|it| on(image, &format!("{before}{it}{after}")));
    let found = |it: &Template| Finished::run(it.mock("check").args(["--format", "json"])).json();
    let is_it = |it: &&serde_json::Value| it["Rule"] == rule && it["Severity"] != "note";
    let (of_wrong, of_right) = (found(&wrong), found(&right));
    assert_holds(of_wrong.as_array().unwrap().iter().find(is_it).unwrap_or(&of_wrong), said);
    assert!(
        of_right.as_array().unwrap().iter().all(|it| !is_it(&it) && it["Severity"] != "error"),
        "{script}: {of_right:#}"
    );
    let run = Finished::run(&mut wrong.mock("test")).exits(1);
    assert!(run.stdout.contains(said), "{script}: {}", run.stdout);
    Finished::run(&mut right.mock("test")).exits(0);
}

#[test]
fn nobody_answers_a_question() {
    is_stopped(CENTOS, "yum install «|-y» nginx", "needs-input", "add -y");
    is_stopped(CENTOS, "«|yes | »sudo yum update", "needs-input", "add -y");
    is_stopped(
        UBUNTU,
        "i() { apt-get install «-q|-qq» \"$@\"; }; i nginx",
        "needs-input",
        "add -y",
    );
    is_stopped(
        CENTOS,
        "«|echo assumeyes=1 >>/etc/yum.conf»\nyum install nginx",
        "needs-input",
        "add -y",
    );
    is_stopped(
        CENTOS,
        &format!("{DOCKER}docker exec «-it|-i» db sync"),
        "needs-input",
        "leave out -t",
    );
}

#[test]
fn a_host_has_the_programs_of_its_image_and_those_that_were_installed() {
    is_stopped(CENTOS, "«apt-get|yum» install -y nginx", "missing-program", "has no apt-get");
    is_stopped(
        UBUNTU,
        "«|command -v yum && »yum install -y nginx",
        "missing-program",
        "has no yum",
    );
    is_stopped(CENTOS, "«dnf|yum» install -y nginx", "missing-program", "has no dnf");
    is_stopped(CENTOS, "yum install -y «wget|jq»\njq -n 1", "missing-program", "has no jq");
    is_stopped(
        UBUNTU,
        "apt-get install -y «nginx|docker.io»\ndocker pull redis",
        "missing-program",
        "has no docker",
    );
}

#[test]
fn systemctl_knows_the_units_and_their_programs() {
    let unit = |program: &str| {
        format!(
            "echo '#!/bin/sh' >/opt/run-shop; chmod +x /opt/run-shop\ncat >/etc/systemd/system/shop-web.service <<END\n[Service]\n{program}\nEND\n"
        )
    };
    let start = "systemctl enable --now shop-web";
    is_stopped(
        CENTOS,
        &(unit("ExecStart=/opt/run-shop") + "systemctl start «shopweb|shop-web»"),
        "bad-unit",
        "did you mean shop-web?",
    );
    is_stopped(
        CENTOS,
        &(unit("ExecStart=/opt/«run-shp|run-shop»") + start),
        "bad-unit",
        "did you mean run-shop?",
    );
    is_stopped(
        CENTOS,
        &(unit("«Execstart|ExecStart»=/opt/run-shop") + start),
        "bad-unit",
        "no ExecStart",
    );
    is_stopped(
        CENTOS,
        "yum install -y nginx\nsystemctl restart «ngnix|nginx»",
        "bad-unit",
        "did you mean nginx?",
    );
    is_stopped(
        CENTOS,
        "yum install -y nginx\nsystemctl «nginx start|start nginx»",
        "bad-command",
        "write start first",
    );
}

#[test]
fn compose_reads_its_file() {
    let file = |more: &str| {
        format!(
            "{DOCKER}mkdir /opt/shop; cd /opt/shop\ncat >compose.yml <<END\nservices:\n  web:\n    image: nginx\n{more}\nEND\n"
        )
    };
    is_stopped(
        CENTOS,
        &(file("   «| »ports: ['80:80']") + "docker compose up -d"),
        "bad-compose-file",
        "line 4",
    );
    is_stopped(
        CENTOS,
        &(file("    depends_on: [«db|»]") + "docker compose up -d"),
        "bad-compose-file",
        "db is not among",
    );
    is_stopped(
        CENTOS,
        &(file("") + "docker compose -f «compose.yaml|compose.yml» up -d"),
        "bad-compose-file",
        "did you mean compose.yml?",
    );
    is_stopped(CENTOS, &(file("") + "docker compose up «|--detach»"), "never-returns", "add -d");
    is_stopped(
        CENTOS,
        "yum install -y docker-ce\n«|systemctl start docker»\ndocker pull redis",
        "bad-command",
        "daemon",
    );
}

#[test]
fn what_never_returns_hangs() {
    is_stopped(CENTOS, "touch /tmp/log; tail «-f|-n 5» /tmp/log", "never-returns", "never returns");
    is_stopped(CENTOS, "«|timeout 1 »journalctl -fu sshd", "never-returns", "never returns");
    is_stopped(
        CENTOS,
        &format!("{DOCKER}docker run «|-d» -p 80:80 nginx"),
        "never-returns",
        "add -d",
    );
}

#[test]
fn a_script_has_the_shell_of_its_image() {
    is_stopped(UBUNTU, "#!/bin/«sh|bash»\nset -e\nsource /etc/profile", "bashism", "#!/bin/bash");
    is_stopped(UBUNTU, "#!/bin/sh\nports=«(80 443)|'80 443'»", "bashism", "an array");
    is_stopped(CENTOS, "#!/bin/«sh|bash»\nexec > >(tee /tmp/log)", "bashism", "#!/bin/bash");
}

#[test]
fn a_lost_backslash_is_no_success() {
    is_stopped(CENTOS, "ls «|\\»\n  -l /", "lost-backslash", "backslash");
}

#[test]
fn cloud_init_stops_writing_files_at_an_owner_that_is_not_there() {
    let [wrong, right] = [false, true].map(|defer| {
        let text = format!("#cloud-config\nwrite_files:\n- {{path: /etc/a, owner: shop, defer: {defer}}}\n\
            - path: /opt/start\n  permissions: '0755'\n  content: |\n    #!/bin/sh\n    NOTIFY\nruncmd: [useradd shop, /opt/start]\n");
        on(CENTOS, "").set("Resources.Web.Properties.UserData", notifying(&text))
    });
    Finished::run(&mut wrong.mock("check")).exits(1);
    assert_holds(&wrong.up(&[]).exits(1).json()["Explanation"], "there is no user shop yet");
    Finished::run(&mut right.mock("check")).exits(0);
    right.up(&[]).exits(0);
}

#[test]
fn stopping_a_unit_that_is_yet_to_be_written_fails_only_a_strict_script() {
    let script = "systemctl stop shop\nprintf '[Service]\\nExecStart=/bin/sleep 1d\\n' >/etc/systemd/system/shop.service\nsystemctl start shop";
    Finished::run(&mut on(CENTOS, script).mock("test")).exits(0);
    assert_holds(
        &on(CENTOS, script).fixed(&["--strict"]).up(&[]).exits(1).json()["StatusReason"],
        "exited 5",
    );
}

#[test]
fn what_a_vendors_own_image_may_hold_is_never_red() {
    // Compute Nest builds such images, and the template then names them by a public id.
    let bare = on(CENTOS, "docker compose up -d\nsystemctl start shop");
    Finished::run(&mut bare.mock("check")).exits(0);
    Finished::run(bare.mock("check").arg("--deny-warnings")).exits(1);
    assert!(Finished::run(&mut bare.mock("test")).exits(3).stdout.contains("has no docker"));
    assert_holds(&bare.up(&[]).exits(0).json()["UnnoticedFailures"], "has no docker");
    Finished::run(bare.mock("test").args(["--stub", r#"docker=docker "$@""#])).exits(0);
    let expecting = on(CENTOS, "cd /root/shop\ndocker compose up -d");
    Finished::run(expecting.mock("check").arg("--deny-warnings")).exits(0);
    expecting.up(&[]).exits(0);
}

#[test]
fn an_image_that_was_made_up_proves_nothing() {
    let template = on(CENTOS, "set -e\napt-get install -y nginx")
        .set("Parameters.ImageId.Type", "String".into())
        .set("Resources.Web.Properties.ImageId", json!({"Ref": "ImageId"}));
    Finished::run(&mut template.mock("check")).exits(0);
    assert_ne!(template.up(&[]).code, Some(1));
}

#[test]
fn a_stopped_host_takes_no_command_and_a_late_disk_is_not_there() {
    let on_web = json!({"InstanceIds": {"Fn::GetAtt": ["Web", "InstanceIds"]}, "Sync": true});
    let stopped =
        on(CENTOS, "").command("Stop", "exit 193", on_web.clone()).command("Next", "true", on_web);
    let run = stopped.set("Resources.Next.DependsOn", "Stop".into()).up(&[]).exits(1);
    assert_holds(&run.json()["StatusReason"], "are not running");

    let attachment = json!({"DiskId": {"Ref": "Disk"}, "InstanceId": {"Fn::Select": [0, {"Fn::GetAtt": ["Web", "InstanceIds"]}]}});
    let early = on(CENTOS, "set -e\nmkfs.ext4 /dev/vdb")
        .with("Disk", "ECS::Disk", json!({"Size": 40}))
        .with("Attach", "ECS::DiskAttachment", attachment);
    early.up(&[]).exits(0);
    let run = early.set("Resources.Attach.DependsOn", "Ready".into()).up(&[]).exits(1);
    assert_holds(&run.json()["Explanation"], "attached only after");
}

#[test]
fn a_launcher_runs_the_command() {
    let extra = json!({"Sync": true, "Launcher": "perl {{ACS::ScriptFileName|Ext(\".pl\")}}"});
    let template = on(CENTOS, "").command("Perl", "print(6 * 7, $0 =~ /(\\.pl)$/);", extra);
    Finished::run(&mut template.mock("check")).exits(0);
    assert_holds(&template.up(&[]).exits(0).json()["Scripts"], "42.pl");
}

/// `up`, on a machine that also has the programs `added`, and that has not those `removed`.
fn up_elsewhere(template: &Template, added: &[&str], removed: &[&str]) -> Finished {
    let (folder, mock) = (template.folder.path(), template.mock("up"));
    let names =
        fs::read_dir("/usr/bin").unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut machine = Command::new("bwrap");
    machine.args(["--dev-bind", "/", "/", "--tmpfs", "/usr/bin"]);
    for name in names.filter(|it| !removed.contains(&it.as_str()) && !added.contains(&it.as_str()))
    {
        let path = format!("/usr/bin/{name}");
        match fs::read_link(&path) {
            Ok(target) => machine.arg("--symlink").arg(target).arg(path),
            Err(_) => machine.args(["--ro-bind-try", &path, &path]),
        };
    }
    added.iter().for_each(|name| {
        _ = machine.args(["--ro-bind", "/usr/bin/true", &format!("/usr/bin/{name}")])
    });
    Finished::run(
        machine.arg(program("ros-mock")).args(mock.get_args()).arg("--json").current_dir(folder),
    )
}

#[test]
fn the_verdict_does_not_depend_on_the_programs_of_this_machine() {
    let extras = ["jq", "terraform", "shop-tool"];
    for (script, code) in [("jq -n 1", 1), ("shop-tool", 3), ("! command -v terraform || exit", 0)]
    {
        let template = on(CENTOS, &format!("set -e\n{script}"));
        up_elsewhere(&template, &extras, &[]).exits(code);
        up_elsewhere(&template, &[], &extras).exits(code);
    }
    let run = up_elsewhere(&on(CENTOS, "yum install -y jq\njq -n 1"), &[], &["jq"]).exits(3);
    assert_holds(&run.json()["StatusReason"], "Install jq here");
}

#[test]
fn what_only_looks_like_a_mistake_passes() {
    let plugin = "ln -sf /usr/libexec/docker/cli-plugins/docker-compose /usr/bin/docker-compose";
    for (image, script) in [
        (
            CENTOS,
            format!("set -e; {DOCKER}docker buildx version; docker top a; docker compose top"),
        ),
        (
            UBUNTU,
            format!(
                "set -e; apt-get install -y docker-ce docker-compose-plugin\n{plugin}\ndocker-compose version"
            ),
        ),
        (
            CENTOS,
            "apt-get --version\nif [ $? = 0 ]; then manager=apt-get; else manager=yum; fi".into(),
        ),
        (UBUNTU, "set -e; apt-get install ca-certificates curl".into()),
        (UBUNTU, "setenforce 0".into()),
        (CENTOS, "set -e; yum() { command yum -y \"$@\"; }; yum install nginx".into()),
    ] {
        let template = on(image, &script);
        let found = Finished::run(&mut template.mock("check")).exits(0).stdout;
        assert!(!found.contains("too long"), "{found}");
        let run = Finished::run(&mut template.mock("test"));
        assert!(run.stdout.contains("1 passed"), "{script}: {}", run.stdout);
    }
}

#[test]
fn a_compose_file_in_another_folder_is_missed() {
    let script =
        "mkdir -p /opt/shop; echo 'services: {web: {image: nginx}}' >/opt/shop/compose.yml";
    let run = Finished::run(
        &mut on(CENTOS, &format!("{DOCKER}{script}\ncd /opt; docker compose up -d")).mock("test"),
    );
    assert!(run.exits(1).stdout.contains("compose finds no file"));
}
