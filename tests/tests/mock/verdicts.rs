//! Red means that the template is wrong, and "no verdict" that the simulation may be.

use ros_e2e::Finished;
use serde_json::{Value, json};

use crate::support::{Template, assert_holds};

/// Stubs of every sort, which must excuse only what they touch.
const STUBS: &str = "yum install -y nginx; systemctl start nginx
wget -q http://get.invalid/app.tgz; tar xf app.tgz
rpm -q other || echo none";

/// `Run`, a synchronous command on `Box`.
fn on_image(image: &str, script: &str) -> Template {
    let command = json!({"InstanceIds": [{"Ref": "Box"}], "Sync": true, "Timeout": 600, "CommandContent": format!("#!/bin/bash\n{script}\n")});
    let resources =
        json!({"Box": {"Type": "ALIYUN::ECS::Instance", "Properties": {"ImageId": image}}});
    Template::waiting(1, 1).set("Resources", resources).command("Run", "", command)
}

fn run(script: &str, arguments: &[&str]) -> Finished {
    println!("{script}");
    on_image("centos_7", script).up(arguments)
}

#[test]
fn no_verdict_names_the_command_what_it_lacked_and_the_flag() {
    for (script, parts) in [
        (
            "curl -so /tmp/i http://a.invalid/i\n[ -s /tmp/i ] || exit 1",
            ["line 3, `[ -s /tmp/i ]`", "--download 'http://a.invalid/i=FILE'"],
        ),
        (
            "yum install -y caddy; mount /a /b\necho > /etc/caddy/x",
            ["`yum install -y caddy` was a stub", "--stub 'yum=SCRIPT'"],
        ),
        (
            "yum install -y docker-ce git; cd /opt; git clone http://a.invalid/shop.git\ncd shop/docker",
            ["`git clone http://a.invalid/shop.git` was a stub", "--stub 'git=SCRIPT'"],
        ),
        (
            "rpm -ivh mysql-release.rpm\nyum repolist all | grep mysql",
            ["line 3, `yum repolist all`", "--stub 'yum=SCRIPT'"],
        ),
        (
            "yum install -y shop\nwget -O /var/www/shop/index.html http://a.invalid/i",
            ["line 3, `wget", "--stub 'yum=SCRIPT'"],
        ),
        (
            "curl --create-dirs -so /srv/a/b/i http://a.invalid/i || exit 0\n[ -s /srv/a/b/i ]",
            ["line 3, `[ -s /srv/a/b/i ]`", "--download 'http://a.invalid/i=FILE'"],
        ),
        ("rare-tool --init", ["has no rare-tool", "--stub 'rare-tool=SCRIPT'"]),
        ("echo 1 > /proc/sys/net/ipv4/ip_forward", ["no kernel", "/proc/sys/net/ipv4/ip_forward"]),
        ("cat /etc/sysconfig/i18n", ["depends on the image", "--rootfs"]),
        (
            "yum install -y db; systemctl start db\nuntil pgrep db-server; do sleep 60; done",
            ["`pgrep db-server`", "`systemctl start db`"],
        ),
        ("perl -e 'use No::Such'", ["Can't locate", "--rootfs"]),
    ] {
        let result = run(script, &[]).exits(3).json();
        parts.into_iter().for_each(|part| assert_holds(&result["StatusReason"], part));
    }
}

#[test]
fn the_advised_stub_for_a_missing_program_or_a_probe_settles_it() {
    for (script, name, stand_in) in [
        ("yum install -y shop\nshop-admin init || exit 1", "shop-admin", "true"),
        ("yum install -y shop\n/opt/shop/bin/admin || exit 1", "/opt/shop/bin/admin", "true"),
        (
            "yum install -y git maven; git clone a\nmvn install\nps aux | grep -q '[s]hopd' || exit 1",
            "ps",
            "echo shopd",
        ),
    ] {
        let result = run(script, &[]).exits(3).json();
        assert_holds(&result["StatusReason"], &format!("--stub '{name}=SCRIPT' stands in"));
        run(script, &["--stub", &format!("{name}={stand_in}")]).exits(0);
    }
}

#[test]
fn a_file_of_a_custom_image_is_not_put_down_to_a_stub() {
    let result =
        on_image("m-0a1b", "docker compose stop\ncp /srv/shop/compose.yml . || exit 1").up(&[]);
    assert_holds(
        &result.exits(3).json()["StatusReason"],
        "/srv/shop/compose.yml depends on the image",
    );
}

#[test]
fn what_the_sandbox_lacks_is_followed_to_the_failure() {
    for script in [
        "nginx -t\ncode=$?\necho over\nexit $code",
        "need() { if [ $1 != 0 ]; then exit 1; fi; }\nnginx -t\nneed $?",
        "try() { eval \"$1\"; code=$?; echo; return $code; }\nwork() { nginx -t; }\ntry work",
        "home=$(ls -d /usr/lib/jvm/rare* 2>/dev/null | head -1)\nif [ -z \"$home\" ]; then\n  exit 1\nfi",
        "for i in 1 2; do\n  curl -s localhost && exit 0\ndone\nexit 1",
        "up=no\nfor i in 1 2; do\n  if curl -s localhost; then\n    up=yes\n    break\n  fi\ndone\n[ $up = yes ]",
        "(cd /opt/app; ./start) || exit 1",
        "set -e; trap 'echo failed; exit 9' ERR\nnginx -t",
        "printf 'set -e\\nnginx -t\\necho' > /tmp/inner\nbash /tmp/inner || exit 4",
        "if [ -d /var/lib/nginx ]; then\n  mkdir /shelf\nfi\ncd /shelf",
    ] {
        run(&format!("{STUBS}\n{script}"), &[]).exits(3);
    }
}

#[test]
fn stubs_do_not_hide_the_templates_own_faults() {
    for script in [
        "exit 1",
        "false",
        "die() { exit 1; }\ndie",
        "nginx -t\nfi",
        "for i in 1 2; do\n  curl -s localhost && break\ndone\nexit 1",
        "perl -e 'exit 1'",
        "echo 'exit 1' > /tmp/inner\nbash /tmp/inner || exit 4",
        "sleep 900",
    ] {
        run(&format!("{STUBS}\n{script}"), &[]).exits(1);
    }
    run("yum install -y nginx\ncat /nowhere/file", &[]).exits(1);
}

#[test]
fn a_fault_that_the_script_never_reached_is_red_if_its_text_proves_it() {
    let after_a_gap =
        |fault| Template::running(&format!("{STUBS}\nset -e\nnginx -t\n{fault}\nNOTIFY"));
    for (fault, cause) in [
        ("fi", "syntax-error"),
        ("exit 1", "never-signalled"),
        ("mkdir /opt/shop; cd /opt/shpo", "since it makes /opt/shop but enters /opt/shpo"),
        ("deploy", "since `deploy` is made to fail"),
    ] {
        let result = after_a_gap(fault).up(&["--stub", "deploy=echo no; exit 1"]).exits(1).json();
        assert_holds(&result["StatusReason"], "It would fail on any server: line ");
        assert_holds(&result["StatusReason"], cause);
    }
    after_a_gap("deploy").up(&["--stub", "deploy=[ -e /ready ] || exit 1"]).exits(3);
    after_a_gap("deploy || true").up(&["--stub", "deploy=exit 1"]).exits(3);
}

#[test]
fn a_syntax_error_is_blamed_and_not_the_command_before_it() {
    for (script, line) in [
        ("echo a\nfi\necho b", "fi"),
        ("fi\necho a", "fi"),
        ("echo a\nif true; then\n  echo b", "if true; then"),
        ("echo a\necho 'b\necho c", "echo 'b"),
        ("ls /nowhere\nfi", "fi"),
        ("exec >/dev/null 2>&1\necho a\nfi", "fi"),
        ("set -e\nls /nowhere\nfi", "ls /nowhere"),
    ] {
        assert_eq!(run(script, &[]).exits(1).json()["Causes"][0]["Command"], line);
    }
}

#[test]
fn the_templates_own_slips_are_named() {
    for (script, note) in [
        ("mkdir -p /opt/shop\ncd /opt/shpo || exit 1", "did you mean /opt/shop?"),
        ("cat /ect/hosts", "did you mean /etc?"),
        ("sytemctl start nginx", "did you mean systemctl?"),
        ("[ -e /run/restart ] && echo later", "as the last line its status is the script's"),
    ] {
        assert_holds(&run(&format!("{STUBS}\n{script}"), &[]).exits(1).json()["Explanation"], note);
    }
}

#[test]
fn a_failure_that_the_user_injects_is_red() {
    let result = run("yum install -y nginx\nnginx -t", &["--stub", "yum=exit 1"]).exits(1).json();
    assert_holds(&result["Explanation"], "`yum install -y nginx`, which --stub replaced");
    run("until systemctl is-active a; do sleep 0.1; done", &["--stub", "systemctl=exit 3"])
        .exits(1);
    Template::running(&format!("{STUBS}\nnginx -t; NOTIFY; nginx -t"))
        .up(&["--fault", "drop=1"])
        .exits(1);
    // A stand-in that works excuses nothing, and proves nothing.
    run("yum install -y nginx\nnginx -t && cat /etc/nginx/a", &["--stub", "nginx=true"]).exits(3);
}

#[test]
fn a_signal_is_judged_by_what_led_to_it() {
    let failure = r#"NOTIFY -d '{"status": "FAILURE"}'"#;
    for (script, code) in [
        (format!("{failure}\nNOTIFY"), 1),
        (format!("if ! nginx -t; then\n  {failure}\nfi\nNOTIFY"), 3),
        (format!("if ! nginx -t; then\n  {failure}\nfi"), 1),
        ("if nginx -t; then\n  NOTIFY\nfi".into(), 3),
        ("nginx -t\nexit 1\nNOTIFY".into(), 1),
    ] {
        Template::running(&format!("{STUBS}\n{script}")).up(&[]).exits(code);
    }
}

#[test]
fn one_host_that_is_surely_wrong_outweighs_those_in_doubt() {
    let script = "[ $(hostname) != web-2 ] || exit 1\nnginx -t && NOTIFY";
    Template::waiting(3, 600).group(3, script).up(&[]).exits(1);
}

#[test]
fn a_file_may_come_from_another_host_only_if_one_sends_any() {
    let waiting = |other| {
        let script = format!(
            "[ $(hostname) = web-0 ] && {other} && exit\nuntil [ -f /token ]; do sleep 60; done\nNOTIFY"
        );
        Template::waiting(1, 600).group(2, &script).up(&[])
    };
    waiting("true").exits(1);
    assert_holds(
        &waiting("scp /etc/hosts web-1:/token").exits(3).json()["NotSimulated"],
        "another host",
    );
}

#[test]
fn a_race_between_hosts_has_one_verdict_and_a_warning() {
    // Whichever host is the slower.
    for failing in ["web-0", "web-1"] {
        let script = format!(
            r#"if [ $(hostname) = {failing} ]; then perl -e 'select undef, undef, undef, 0.3'; NOTIFY -d '{{"status": "FAILURE"}}'; else NOTIFY; fi"#
        );
        let result = Template::waiting(1, 600).group(2, &script).up(&[]).exits(1).json();
        assert_holds(&result["Warnings"], "Ready is a race");
    }
}

#[test]
fn a_download_from_a_made_up_url_may_have_had_any_name() {
    let template =
        on_image("centos_7", "cd /root; wget '{{ computenest::file::shop }}'\ncat app-1.2.txt");
    let download = ["--download", "https://compute-nest.invalid/shop=/etc/passwd"];
    let result = template.up(&download).exits(3).json();
    assert_holds(&result["StatusReason"], "--compute-nest file::shop=VALUE");
}

#[test]
fn a_gap_that_stops_a_command_and_its_wait_is_named_once() {
    let script = json!({"Fn::Sub": "rare-tool || { ${Handle.CurlCli} -d '{\"status\": \"FAILURE\"}'; exit 1; }\n${Handle.CurlCli}"});
    let command = json!({"InstanceIds": ["i-old"], "Sync": true, "CommandContent": script});
    let result = Template::waiting(1, 600).command("Run", "", command).up(&[]).exits(3).json();
    assert_eq!(result["NotSimulated"].as_array().unwrap().len(), 1, "{result:#}");
}

#[test]
fn a_made_up_value_gives_no_verdict_until_it_is_given() {
    let template = on_image("centos_7", "[ '{{ computenest::acr::name }}' = shop ]");
    assert_holds(
        &template.up(&[]).exits(3).json()["StatusReason"],
        "--compute-nest acr::name=VALUE",
    );
    template.up(&["--compute-nest", "acr::name=shop"]).exits(0);
    template.up(&["--compute-nest", "acr::name=other"]).exits(1);
    template.up(&["--compute-nest", "acr::nmae=shop"]).exits(2);
    run("echo '{{computenest::acr::dockerconfigjson}}' | base64 -d", &[]).exits(0);
}

#[test]
fn a_sleep_holds_back_what_depends_on_it() {
    let template = |seconds: u32| {
        on_image("centos_7", "cat /made")
            .set("Resources.Box.Properties.UserData", json!("#!/bin/sh\nsleep 30; touch /made"))
            .with("Pause", "ROS::Sleep", json!({"CreateDuration": seconds}))
            .set("Resources.Run.DependsOn", json!("Pause"))
    };
    template(60).up(&[]).exits(0);
    template(20).up(&[]).exits(1);
}

#[test]
fn an_assertion_aborts_unless_it_is_told_not_to() {
    let template = |values: Value, aborts: bool| {
        on_image("centos_7", "true")
            .set("Parameters.Size", json!({"Type": "Number"}))
            .with("Check", "ROS::Assert", json!({"Operation": "Less", "Values": values, "AbortCreation": aborts, "ErrorMessage": "too many"}))
            .set("Outputs.Cause.Value", json!({"Fn::GetAtt": ["Check", "FailureCause"]}))
    };
    template(json!([9, 10]), true).up(&[]).exits(0);
    assert_holds(
        &template(json!([10, 9]), true).up(&[]).exits(1).json()["StatusReason"],
        "too many",
    );
    assert_eq!(
        template(json!([10, 9]), false).up(&[]).exits(0).json()["Outputs"]["Cause"],
        "too many"
    );
    let of_a_parameter = template(json!([{"Ref": "Size"}, -5]), true);
    of_a_parameter.up(&[]).exits(3);
    of_a_parameter.up(&["-p", "Size=1"]).exits(1);
}

#[test]
fn a_stack_has_a_time_limit_of_its_own() {
    let slow = Template::waiting(1, 7200).group(1, "sleep 4000; NOTIFY");
    assert_holds(&slow.up(&[]).exits(0).json()["Warnings"], "gives up after 60 by default");
    assert_holds(
        &slow.up(&["--timeout-in-minutes", "60"]).exits(1).json()["StatusReason"],
        "timed out",
    );
    let nested = |minutes: Value| {
        let properties = json!({"TemplateBody": slow.body, "TimeoutMins": minutes});
        on_image("centos_7", "true").with("Inner", "ROS::Stack", properties).up(&[])
    };
    assert_holds(&nested(Value::Null).exits(1).json()["StatusReason"], "TimeoutMins");
    nested(json!(70)).exits(0);
}

#[test]
fn a_runaway_script_fails_on_its_own_host() {
    let hog =
        "perl -e 'for (1..300) { push @all, \"x\" x (4 << 20); select undef, undef, undef, 0.1 }'";
    let many = "set -e; for i in {1..300}; do head -c 4M /dev/zero > /tmp/$i; perl -e 'select undef, undef, undef, 0.1'; done";
    for (script, flag, reason) in [
        ("yes > /var/log/all", "--disk", "disk is full at 32 MiB"),
        (many, "--disk", "disk is full at 32 MiB"),
        (hog, "--memory", "out of memory at 32 MiB"),
    ] {
        assert_holds(&run(script, &[flag, "32"]).exits(3).json()["StatusReason"], reason);
    }
}

#[test]
fn following_a_script_changes_nothing_that_it_sees() {
    let script = r#"set -euo pipefail
middle() { [[ $1 =~ (b+) ]]; echo "${BASH_REMATCH[1]}"; }
[ "$(middle abbc)" = bb ]
echo one two; [ "$_" = two ]
IFS=,; false | true || [ "${PIPESTATUS[*]}" = 1,0 ]
(trap 'echo kept > /tmp/trap' EXIT; true; true); [ -e /tmp/trap ]
set -x; : traced; set +x"#;
    let result = run(script, &[]).exits(0).json();
    assert_eq!(result["Scripts"][0]["Output"], "one two\n+ : traced\n+ set +x\n");
}

#[test]
fn a_way_out_that_a_stub_closed_excuses_an_exit_but_no_misspelling() {
    let start = "ping -c 1 a.invalid || exit 0\nmkdir /opt/shop";
    run(&format!("{start}\ncd /opt/shpo || exit 1"), &[]).exits(1);
    run(&format!("{start}\nexit 1"), &[]).exits(3);
}

#[test]
fn a_gap_is_followed_into_a_loop_a_private_pip_and_an_assertion() {
    let list = "set -e\ncurl -so /tmp/l http://a.invalid/l\nn=0\nf=/tmp/l";
    for input in ["/tmp/l", "\"$f\""] {
        run(&format!("{list}\nwhile read -r h; do n=1; done < {input}\n[ $n = 1 ]"), &[]).exits(3);
    }
    run("mkdir /opt/v; cp /bin/false /opt/v/pip\n/opt/v/pip install flask", &[]).exits(3);

    let assertion =
        json!({"Values": [{"Fn::GetAtt": ["Ready", "Data"]}, "up"], "Operation": "Equal"});
    for (state, code) in [("$(systemctl show nginx)", 3), ("down", 1)] {
        let template = Template::running(&format!(r#"NOTIFY -d "{{\"data\": \"{state}\"}}""#));
        template.with("Check", "ROS::Assert", assertion.clone()).up(&[]).exits(code);
    }
}

#[test]
fn a_gap_nearby_hides_no_fault_of_the_scripts_own() {
    for (script, why) in [
        ("echo true > /opt/start.sh\n/opt/start.sh", "no chmod +x"),
        ("set -e\nif ! rpm -q a; then\n  mkdir /opt/shop\n  cd /opt/shpo\nfi", "did you mean"),
        ("configure() { :; }\nconfigrue", "did you mean configure?"),
    ] {
        assert_holds(&run(script, &[]).exits(1).json()["Explanation"], why);
    }
    let retried = "for i in 1 2; do yum install -y nginx && break; done\nrpm -q nginx || exit 1";
    run(retried, &["--stub", "yum=exit 1"]).exits(1);
}

#[test]
fn a_near_miss_is_red_only_where_no_stub_may_have_made_the_path() {
    let script = |first| format!("mkdir -p /opt/app/log\n{first}\nls /opt/app/logs");
    for first in ["systemctl start app", "yum install -y web"] {
        run(&script(first), &[]).exits(3);
    }
    assert_holds(
        &run(&script(":"), &[]).exits(1).json()["Explanation"],
        "did you mean /opt/app/log?",
    );
}

#[test]
fn the_words_of_a_scripts_own_message_do_not_change_its_verdict() {
    for words in ["order missing", "order not found", "Permission denied", "Connection refused"] {
        run(&format!("perl -e 'print \"{words}\"; exit 1'"), &[]).exits(1);
    }
    run("perl -e 'print \"order \", 7, \" not found\"; exit 1'", &[]).exits(1);
}

#[test]
fn code_that_looks_for_what_a_stub_would_have_installed_has_no_verdict_whatever_it_says() {
    for code in
        ["system(q(db-server -v)) and die qq(no\\n)", "-e q(/etc/shop.cnf) or die qq(no\\n)"]
    {
        run(&format!("yum install -y db-server\nperl -e '{code}'"), &[]).exits(3);
    }
}

#[test]
fn a_program_whose_reads_are_unseen_has_no_verdict_only_after_a_stub() {
    let script = "echo 'exit 1' >/tmp/build.pl\nperl /tmp/build.pl";
    run(&format!("yum install -y gcc\n{script}"), &[]).exits(3);
    run(script, &[]).exits(1);
}

#[test]
fn the_nearest_cause_is_named_and_a_stand_in_that_works_takes_no_blame() {
    let script = "yum install -y rare-meter
unpack() {
  if [ -d /srv/data ]; then return 0; fi
  ossutil cp oss://bucket/data.tgz /srv/data.tgz
  gzip -dc /srv/data.tgz | rare-meter | tar -xf -
  if [ $? -ne 0 ]; then exit 1; fi
}
unpack";
    let reason =
        |stubs| on_image("m-custom", script).up(stubs).exits(3).json()["StatusReason"].clone();
    assert_holds(&reason(&[]), "line 6, `rare-meter`");
    assert_holds(&reason(&["--stub", "rare-meter=cat"]), "--stub 'ossutil=SCRIPT'");
}

#[test]
fn a_guess_comes_after_the_error_and_is_called_one() {
    let result = run("systemctl restart crond\nchmod 755 /var/lib/shop", &[]).exits(3).json();
    assert_holds(&result["StatusReason"], "`chmod 755 /var/lib/shop`: /var/lib/shop: No such file");
    assert_holds(&result["StatusReason"], "only a guess: `systemctl restart crond`");
}

#[test]
fn a_host_starts_with_default_signals_however_ros_mock_was_started() {
    let template = on_image(
        "centos_7",
        "perl -e 'kill USR1 => $$' && exit 1\nhead -c 80M /dev/zero >/opt/big",
    );
    drop(template.mock("up"));
    let mut up =
        crate::loopback::shell("trap '' XFSZ HUP USR1; ros-mock up stack.json --json --disk 32");
    let result = Finished::run(up.current_dir(&template.folder)).exits(3).json();
    assert_holds(&result["StatusReason"], "the host's disk is full");
}

#[test]
fn a_script_that_looks_for_another_copy_of_itself_finds_none() {
    for look in ["$(pidof -x \"$(basename \"$0\")\")", "`pgrep -x ${0##*/}`"] {
        let script =
            format!("for p in {look}; do [ $p = $$ ] || exit 1; seen=1; done\n[ $seen ] && NOTIFY");
        Template::running(&script).up(&[]).exits(0);
    }
}

#[test]
fn a_process_that_waits_for_an_alarm_is_waited_for() {
    for wait in [
        "exec 9>/tmp/lock; flock 9; flock -w 0.3 /tmp/lock true",
        "perl -e '$SIG{ALRM} = sub { exit }; alarm 1; pipe R, W; <R>'",
        "perl -e 'alarm 1; select undef, undef, undef, undef'",
        // Nothing shows this timer. It ends the program after 15 ms.
        "perl -MTime::HiRes=ualarm -e 'ualarm 15000; pipe R, W; <R>'",
    ] {
        Template::running(&format!("{wait}\nNOTIFY")).up(&[]).exits(0);
    }
    Template::running("exec 9>/tmp/lock; flock 9; flock /tmp/lock true\nNOTIFY").up(&[]).exits(1);
}

#[test]
fn a_boothook_may_have_blank_lines_before_its_first_line() {
    let hook = json!({"Fn::Sub": "#cloud-boothook\n\n  #!/bin/bash\n${Handle.CurlCli} -d {}\n"});
    Template::running("").set("Resources.Web.Properties.UserData", hook).up(&[]).exits(0);
}
