//! The shell guard of `ros-mock fix`, under this machine's own bash and curl.

use std::fs;
use std::path::Path;
use std::process::Command;

use ros_e2e::{Finished, command, eventually};
use serde_json::json;

use crate::loopback::*;
use crate::run::ENDINGS;

/// `text` as a host would get it after `fix`. In it, `NOTIFY` is the CurlCli of `server`.
fn guarded(server: &Server, text: &str, flags: &[&str], is_sync: bool) -> String {
    let content = json!({"Fn::Replace": [{"NOTIFY": {"Fn::GetAtt": ["Handle", "CurlCli"]}}, text]});
    let properties = json!({"Type": "RunShellScript", "InstanceIds": ["i-1"], "Timeout": 900, "Sync": is_sync, "CommandContent": content});
    let template = json!({
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {
            "Handle": {"Type": "ALIYUN::ROS::WaitConditionHandle"},
            "Ready": {"Type": "ALIYUN::ROS::WaitCondition", "Properties": {"Handle": {"Ref": "Handle"}, "Timeout": 600}},
            "Setup": {"Type": "ALIYUN::ECS::RunCommand", "Properties": properties},
        },
    });
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    fs::write(&file, template.to_string()).unwrap();
    Finished::run(command("ros-mock").args(["fix", "--write"]).arg(file.path()).args(flags))
        .exits(0);
    let shown = Finished::run(command("ros-mock").arg("render").arg(file.path())).exits(0).stdout;
    shown.split_once("<==\n").unwrap().1.replace("http://127.0.0.1:61110", &server.base())
}

fn start(folder: &Path, text: &str) -> Command {
    script(folder, "setup", text);
    let mut start = shell("exec ./setup");
    start.current_dir(folder);
    start
}

/// Runs a bash script whose last line signals.
fn run(server: &Server, body: &str, flags: &[&str]) -> Finished {
    let text =
        format!("#!/bin/bash\n{body}\nNOTIFY -so /dev/null -d '{{\"status\": \"SUCCESS\"}}'\n");
    let folder = tempfile::tempdir().unwrap();
    Finished::run(&mut start(folder.path(), &guarded(server, &text, flags, false)))
}

#[test]
fn every_ending_of_run_gives_one_failure_with_its_line() {
    for (arguments, code, ..) in ENDINGS {
        let hang = arguments.strip_prefix("--timeout 0.2 ");
        let body =
            format!("[ ! -e / ] || exec {}", hang.unwrap_or(arguments).replace("ros-notify", ":"));
        let flags: &[&str] = if hang.is_some() { &["--deadline", "1"] } else { &[] };
        let server = Server::accepting();
        run(&server, &body, flags).exits(code);
        let cause =
            if hang.is_some() { "timed out".into() } else { format!("exited {code}; line ") };
        assert!(server.only("FAILURE", &cause)["id"].as_str().is_some_and(|it| it.len() >= 8));
    }
}

#[test]
fn the_reason_names_the_step_and_none_of_its_arguments() {
    for (body, cause) in [
        ("set -e\ngrep -q hunter2 /dev/null", ": grep"),
        ("set -e\nPW='a hunter2' ls /none", ": PW"),
        ("set -e\nLANG=C.UTF-8 nohup timeout 9 /bin/ls /hunter2", ": ls"),
        ("die() { echo \"$1\"; exit 3; }\ngrep -q hunter2 /dev/null || die x", ": grep"),
        ("trap 'rm -f x; echo bye' EXIT\nset -e\nls /hunter2", ": ls"),
        ("set -eux\nprintf '\\377\"\\n'\n\"/hunter/\\\"é\\\\x\"", "exited 127"),
        ("ls /\n(cd /; grep -q hunter2 /dev/null) || exit 3", "cd grep"),
        ("grep -q x /dev/null || exit 0", "sent no signal"),
        ("cd /tmp; set -eC; IFS=:; PATH=/none; ls", "exited 127"),
    ] {
        let server = Server::accepting();
        run(&server, body, &[]);
        let signal = server.only("FAILURE", cause).to_string();
        assert!(!signal.contains("hunter") && !signal.contains("signature"), "{signal}");
    }
}

#[test]
fn a_healthy_script_behaves_as_it_did() {
    let body = r#"echo "$0" $#; false; echo $?; true a b; echo "$_"; false | true; echo "${PIPESTATUS[@]}"
[[ ab =~ (b) ]]; echo "${BASH_REMATCH[1]}"; sleep 0 & wait; jobs; name=mine cmd=too; echo $name $cmd
grep SigIgn /proc/self/status; ls /proc/self/fd | wc -l; cat; echo err >&2; trap 'echo bye $?' EXIT
f() { return 3; }; f; echo $?; set -x; : traced; set +x"#;
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let plain = Finished::run(&mut start(folder.path(), &format!("#!/bin/bash\n{body}\n")));
    let guarded = run(&server, body, &[]).exits(0);
    assert_eq!((guarded.stdout, guarded.stderr), (plain.stdout, plain.stderr));
    server.only("SUCCESS", "");
}

#[test]
fn a_bad_ending_after_the_signal_adds_nothing() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let text = guarded(&server, "#!/bin/bash\nx=$(NOTIFY -s)\nrm \"$0\"\nexit 5\n", &[], false);
    Finished::run(&mut start(folder.path(), &text)).exits(5);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn each_way_to_send_the_signal_is_seen_and_a_mere_mention_is_not() {
    for (body, status) in [
        ("no_proxy=\"*\" LANG=C NOTIFY", "SUCCESS"),
        ("timeout 9 NOTIFY", "SUCCESS"),
        ("readonly name=a cmd=b\nNOTIFY", "SUCCESS"),
        ("NOTIFY\n[ -f /none ] && echo", "SUCCESS"),
        ("f() { NOTIFY; }; trap f ERR\necho \"$(false)\"\nNOTIFY", "SUCCESS"),
        ("echo \"a; NOTIFY\" >/dev/null\n[ -e / ] || NOTIFY", "FAILURE"),
    ] {
        for flags in [&[][..], &["--strict"]] {
            let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
            let body = body.replace("NOTIFY", "NOTIFY -sd @body");
            fs::write(folder.path().join("body"), r#"{"status": "SUCCESS"}"#).unwrap();
            let text = guarded(&server, &format!("#!/bin/bash\n{body}\n"), flags, false);
            Finished::run(&mut start(folder.path(), &text));
            println!("{body} {flags:?}");
            server.only(status, "");
        }
    }
}

#[test]
fn strict_stops_at_the_first_failure_that_the_script_does_not_handle() {
    let handled = "false || true; if false; then :; fi; ! true; i=0; ((i++))
false; if [ $? -ne 0 ]; then :; fi
ls /none | cat || true
if ls /none | cat; then :; fi
yes | head -n 1; echo a | grep b | wc -l; false && true
x=$(false); if [ $? -ne 0 ]; then :; fi
if [ \"$(false)\" ]; then :; fi; [ \"$(false)\" ] || :; echo \"$(false || true)\" $(false; echo $?)
echo $(yes | head -n 1) $(i=0; ((i++)); echo)
grep -c x /dev/null | cat
(trap 'echo gone >trapped' EXIT; x=$(echo); :); test -e trapped";
    let server = Server::accepting();
    run(&server, handled, &["--strict"]).exits(0);
    server.only("SUCCESS", "");

    for body in [
        "ls /none",
        "ls /none | cat",
        "x=$(ls /none)",
        "f() { ls /none; :; }\nf",
        "(ls /none; :)",
        "x=$(ls /none | cat)",
        "export x=`ls /none`",
        "echo $(ls /none | grep a | cat) >fstab",
        "cat >file <<END\n$(ls /none)\nEND",
        "f() { printf %.0s \"$(ls /none)\"; }\nf",
    ] {
        let server = Server::accepting();
        let finished =
            run(&server, &format!("trap 'echo bye' EXIT\n{body}\necho on"), &["--strict"]);
        assert!(
            finished.stdout.starts_with("bye\n") && finished.code != Some(0),
            "{body}: {finished:?}"
        );
        server.only("FAILURE", " ls");
    }
}

#[test]
fn a_sync_command_ends_with_its_reason_even_after_a_last_pipeline() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let text = guarded(&server, "ls /none | cat\n", &["--strict"], true);
    let finished = Finished::run(&mut start(folder.path(), &text)).exits(1);
    assert!(
        finished.stdout.ends_with(": ls cat\n") && server.requests().is_empty(),
        "{finished:?}"
    );
}

#[test]
fn under_dash_it_moves_to_bash_and_keeps_the_flags_and_the_echo() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let text = guarded(&server, "#!/bin/dash -e\necho 'a\\nb'\nls /none\nNOTIFY\n", &[], false);
    assert!(Finished::run(&mut start(folder.path(), &text)).exits(2).stdout.starts_with("a\nb\n"));
    server.only("FAILURE", ": ls");
}

#[test]
fn its_failure_is_sent_again_with_the_same_id() {
    let server =
        Server::new(|_, earlier| [String::new(), reply("503 Busy", ""), ok()][earlier].clone());
    run(&server, "[ -e /none ] || exit 1", &[]).exits(1);
    let signals = server.signals();
    assert!(signals.len() == 3 && signals.iter().all(|it| *it == signals[0]), "{signals:?}");
}

#[test]
fn a_term_stops_the_script_and_is_reported() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let text =
        guarded(&server, "#!/bin/bash\nsh -c 'echo $$ >pid; exec sleep 600'\nNOTIFY\n", &[], false);
    let mut guard =
        start(folder.path(), &text).stdout(std::process::Stdio::null()).spawn().unwrap();
    let child = pid_in(&folder.path().join("pid"));
    kill("TERM", guard.id());
    assert_eq!(guard.wait().unwrap().code(), Some(143));
    server.only("FAILURE", "exited 143");
    eventually("the script is stopped", || !is_alive(child));
}

#[test]
fn each_form_is_short_and_clean_under_shellcheck() {
    let server = Server::accepting();
    for body in ["NOTIFY", "NOTIFY\nreboot", "(sleep 9; NOTIFY) &", "ls"] {
        for flags in [&[][..], &["--strict"]] {
            let text = guarded(&server, &format!("#!/bin/sh -e\n{body}\n"), flags, true);
            ros_e2e::assert_guard_is_short_and_clean(&text);
        }
    }
}
