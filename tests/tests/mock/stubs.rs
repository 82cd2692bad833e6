//! The offline server that a script finds itself on, and what is said of its commands.

use serde_json::json;

use crate::support::{
    Template, assert_holds, first_output, lacks_overlays, notifying, text, warnings,
};

#[test]
fn sh_is_bash_and_scripts_can_write_where_root_can() {
    if lacks_overlays() {
        return;
    }
    let script = r#"#!/bin/sh
set -e
[[ $BASH_VERSION && -o posix && $(id -u) == 0 ]]
for folder in / /etc /etc/yum.repos.d /opt /home /root /var/log /usr/bin /usr/share/doc /usr/local/bin /usr/lib/systemd/system; do
  touch $folder/new
done
echo 1 > /proc/sys/vm/overcommit_memory; sed -i s/a/b/ /etc/ssh/sshd_config
test "$(find / -name sshd_config -path '/etc/*')" = /etc/ssh/sshd_config
useradd -m app; chown app /opt/new; sudo -u app sh -c 'echo $USER $HOME'; su - app -c 'echo $USER'
NOTIFY"#;
    assert_eq!(
        Template::waiting(1, 600).command("Run", script, json!({})).output(&[]),
        "app /home/app\napp\n"
    );
}

#[test]
fn a_success_lists_what_failed_and_what_was_stubbed() {
    let script = "/usr/bin/yum install -y nginx\nf() { cd /missing; no-such-tool; }\nf\nfalse || true\nx=$(cat /none)\n[ -e /x ]\nsystemctl start nginx\nNOTIFY";
    let template = Template::running(script);
    let run =
        template.up(&[]).exits(0).says("signalled SUCCESS after 3 failed and 2 stubbed commands");
    let script = &run.json()["Scripts"][0];
    assert_eq!(script["Stubbed"], json!(["yum install -y nginx", "systemctl start nginx"]));
    assert_eq!(script["Failed"], json!(["cd /missing", "no-such-tool", "cat /none"]));

    let strict = template.up(&["--strict"]).exits(1).json();
    assert_eq!(strict["Status"], "CREATE_FAILED");
    assert_holds(&strict["StatusReason"], "cd /missing");
}

#[test]
fn watching_for_failures_does_not_change_a_script() {
    let script = "trap 'echo trapped' ERR\nf() { false; true; }\nf\nset -ux\nbash -c 'false; echo $?'\nset +x\nNOTIFY";
    assert_eq!(Template::running(script).output(&[]), "+ bash -c 'false; echo $?'\n1\n+ set +x\n");
}

#[test]
fn a_package_is_there_only_once_it_has_been_asked_for() {
    let script = "ask() { rpm -q shop-db; echo -n $?; dpkg -s shop-db; echo $?; }
        ask 2>/dev/null; apt-get -y install shop-db; ask; rpm -q bash && NOTIFY";
    assert_eq!(Template::running(script).output(&[]), "11\n00\n");
}

#[test]
fn an_ubuntu_image_has_its_names() {
    let script = "#!/bin/sh -e\nsed -i s/a/b/ /etc/apt/sources.list; lsb_release -cs; NOTIFY";
    let properties = json!({"ImageId": "ubuntu_22_04_x64", "UserData": notifying(script)});
    let run = Template::waiting(1, 600).with("Box", "ECS::Instance", properties).up(&[]);
    assert_eq!(first_output(&run.exits(0)), "jammy\n");
}

#[test]
fn a_stack_with_no_signals_still_says_what_was_stubbed() {
    let mut template = Template::waiting(1, 600).command("Run", "yum install -y nginx", json!({}));
    template.body["Resources"].as_object_mut().unwrap().remove("Ready");
    template.up(&[]).exits(0).says("exited 0 after 1 stubbed command");
}

#[test]
fn any_command_can_be_overridden() {
    let template = Template::running(
        "tar x; cd /; /opt/app/start now; absent a 'b c'; curl -V | head -c 9; NOTIFY",
    );
    let stubs = [
        "tar=echo tar",
        "cd=echo cd",
        "/opt/app/start=echo $1",
        "absent=echo $#",
        r#"curl=[ $1 = -V ] && echo -n my; curl "$@""#,
    ];
    let arguments: Vec<_> = stubs.iter().flat_map(|stub| ["--stub", stub]).collect();
    assert!(template.output(&arguments).starts_with("tar\ncd\nnow\n2\nmy"));
}

#[test]
fn an_override_can_aim_at_one_host_or_one_resource() {
    let template = Template::waiting(4, 600)
        .group(2, "uname; NOTIFY")
        .command("One", "uname; NOTIFY", json!({}))
        .command("Two", "uname; NOTIFY", json!({}));
    let result = template
        .up(&["--stub", "Web[1]:uname=echo host", "--stub", "Two:uname=echo resource"])
        .exits(0)
        .json();
    let mut outputs: Vec<_> = result["Scripts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (text(&it["Resource"]), text(&it["Output"]).trim()))
        .collect();
    outputs.sort_by_key(|(resource, _)| *resource);
    assert_eq!(outputs, [("One", "Linux"), ("Two", "resource"), ("Web", "Linux"), ("Web", "host")]);
    template.up(&["--stub", "Wbe:uname=exit 1"]).exits(2).says("Wbe");
    template.up(&["--stub", "Web[7]:uname=exit 1"]).exits(0).says("had no effect");
}

/// The sandbox has no route to the metadata address, so these answers can only be the stubs'.
#[test]
fn metadata_agrees_with_the_templates_attributes() {
    let script = r#"m=http://100.100.100.200/latest/meta-data
echo $(curl -s $m/instance-id) $(wget -qO- $m/private-ipv4) $(ifconfig eth0 | awk '/inet /{print $2}') $(hostname -I)
curl -sf $m/nothing; echo $?; NOTIFY"#;
    let template = Template::running(script)
        .set("Outputs.Id.Value", json!({"Ref": "Web"}))
        .set("Outputs.Ips.Value", json!({"Fn::GetAtt": ["Web", "PrivateIps"]}));
    let result = template.up(&[]).exits(0).json();
    let (id, ip) = (text(&result["Outputs"]["Id"]), text(&result["Outputs"]["Ips"][0]));
    assert_eq!(result["Scripts"][0]["Output"], format!("{id} {ip} {ip} {ip}\n22\n"));
}

#[test]
fn our_programs_are_served_and_missed_when_they_are_not_fetched() {
    let unfetched = Template::running("ros-notify NOTIFY");
    assert_holds(
        &unfetched.up(&[]).exits(0).json()["Warnings"],
        "Web calls ros-notify but never fetched it",
    );
    assert_eq!(warnings(&unfetched.up(&["--preinstalled"]).exits(0)), [""; 0]);

    let script = "set -e; cd /opt; u=https://bucket.invalid/ros-notify; curl -fO $u; wget -q $u.sha256; sha256sum -c *.sha256; chmod +x *; ./ros-notify NOTIFY";
    assert_eq!(warnings(&Template::running(script).up(&[]).exits(0)), [""; 0]);
}

#[test]
fn a_stray_word_does_not_keep_a_signal_from_the_real_curl() {
    let run = Template::running(r#"NOTIFY -d '{"status": "FAILURE"}' stray.invalid; NOTIFY"#)
        .up(&[])
        .exits(1);
    assert_holds(&run.json()["StatusReason"], "WaitConditionFailure");
}

#[test]
fn a_signal_left_to_a_stub_gives_no_verdict() {
    const SAVE: &str = "echo \"NOTIFY\" > /opt/ready; ";
    let unit = "echo \"ExecStart=NOTIFY\" > /etc/systemd/system/ready.service; systemctl enable --now ready";
    for (script, stub) in [
        ("ssh peer \"NOTIFY\"", "ssh"),
        ("echo \"@hourly NOTIFY\" | crontab -", "crontab"),
        (unit, "systemctl"),
        ("echo ExecStart=/opt/ready > /etc/systemd/system/a.service; service a start", "service"),
        ("scp /opt/ready peer:/opt; ssh peer 'sh /opt/ready'", "ssh"),
        ("echo '@reboot root sh /opt/ready' > /etc/cron.d/ready", "crontab"),
    ] {
        let run = Template::running(&format!("{SAVE}{script}")).up(&[]).exits(3);
        assert_holds(&run.json()["NotSimulated"], &format!("left its signal to {stub}"));
    }
    // Nothing would have run the file, so the timeout stands.
    Template::running(&format!(
        "{SAVE}systemctl start nginx; ssh peer ls /opt; chown a /opt/ready"
    ))
    .up(&[])
    .exits(1);
}

#[test]
fn a_script_that_outlasts_its_stack_is_followed_or_named() {
    let late = Template::running("NOTIFY; sleep 300; exit 4");
    assert_eq!(late.up(&[]).exits(0).json()["Scripts"][0]["ExitCode"], 4);
    assert_holds(&late.up(&["--strict"]).exits(1).json()["StatusReason"], "exited 4");
    let endless = Template::running("NOTIFY").command("Run", "sleep 1h", json!({"Timeout": 7200}));
    endless.up(&[]).exits(0).says("Run on i-old: command was still running");
}

#[test]
fn a_disk_is_blank_until_it_is_formatted() {
    let script = "blkid /dev/vdb; echo $?; mkfs.ext4 /dev/vdb; blkid -s TYPE -o value /dev/vdb; NOTIFY -s -o /dev/null";
    assert!(Template::running(script).output(&[]).starts_with("2\next4\n"));
}

#[test]
fn a_download_can_be_a_real_file() {
    let template = Template::running(
        "set -e; curl -s 'https://get.invalid/i.sh?v=2' | bash; cat /opt/made; NOTIFY",
    );
    std::fs::write(template.folder.path().join("i.sh"), "echo installed > /opt/made").unwrap();
    template.up(&[]).exits(3);
    assert_eq!(template.output(&["--download", "https://get.invalid/i.sh=i.sh"]), "installed\n");
    template
        .up(&["--download", "https://get.invalid/i.sh=absent"])
        .exits(2)
        .says("cannot read absent");
}

#[test]
fn a_flag_that_had_no_effect_is_pointed_out() {
    let run = Template::running("yum install -y x; NOTIFY").up(&[
        "--stub",
        "ymu=exit 1",
        "--stub",
        "yum=true",
        "--download",
        "http://a.invalid=stack.json",
    ]);
    assert_eq!(
        run.exits(0).json()["Warnings"],
        json!([
            "--stub had no effect: ymu was never called",
            "--download had no effect: http://a.invalid was never fetched"
        ])
    );
}

#[test]
fn a_fetched_agent_runs_nothing_until_its_service_is_started() {
    let template = |start: &str| {
        let fetch = "#!/bin/bash\ncurl -so /usr/bin/ros-agent https://b.invalid/ros-agent";
        let submit = r#"echo true | ROS_HANDLE="${Handle.CurlCli}" ros-agent submit -"#;
        let user_data = json!({"Fn::Sub": format!("{fetch}\n{start}\n{submit}")});
        Template::waiting(1, 600).with("Web", "ECS::Instance", json!({"UserData": user_data}))
    };
    template("").up(&[]).exits(1);
    template("").up(&["--preinstalled"]).exits(0);
    template("ros-agent install").up(&[]).exits(0);
}
