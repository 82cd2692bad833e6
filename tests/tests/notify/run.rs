//! `run`: one signal, however the command ends.

use std::process::Stdio;

use ros_e2e::{Finished, command, eventually};

use crate::loopback::*;
use crate::{sh, sh_with};

/// The arguments of `run`; its exit code; and a part of its reason, and of its data. The guard of
/// `ros-mock fix` is held to these too.
pub(crate) const ENDINGS: [(&str, i32, &str, &str); 9] = [
    ("sh -c 'set -e; echo boom >&2; false; ros-notify'", 1, "exit code 1 after", "boom"),
    ("sh -c 'echo bad >&2; kill -SEGV $$'", 139, "SIGSEGV", "bad"),
    ("sh -c 'kill 0'", 143, "SIGTERM", "SIGTERM"),
    ("sh -c 'kill -9 0'", 137, "SIGKILL", "SIGKILL"),
    ("no-such-program", 127, "could not start", "No such file"),
    ("/etc/passwd", 126, "could not start", "Permission denied"),
    ("--timeout 0.2 sh -c 'kill -STOP $$'", 124, "timed out", "timed out"),
    ("dash -c '[[ $? -eq 0 ]]'", 127, "exit code 127", "[[: not found"),
    (r#"sh -c 'printf "\033[31mX\377" >&2; exit 1'"#, 1, "exit code 1", "X\u{fffd}"),
];

#[test]
fn every_ending_gives_one_signal_with_its_cause() {
    for (arguments, code, cause, data) in ENDINGS {
        let server = Server::accepting();
        sh(&server, &format!("ros-notify run {arguments}")).exits(code);
        let signal = server.only("FAILURE", cause);
        assert_holds(&signal["data"], data);
        assert!(!signal.to_string().contains("memory") && !signal.to_string().contains("[31m"));
    }
}

#[test]
fn a_success_passes_its_streams_through_and_hands_back_data() {
    let server = Server::accepting();
    let line =
        "echo in | ros-notify run -q --data-file d -- sh -c 'cat; echo err >&2; echo 42 > d'";
    let finished = sh(&server, line).exits(0);
    assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), ("in\n", "err\n"));
    assert_eq!(server.only("SUCCESS", "succeeded")["data"], "42");
}

#[test]
fn any_bytes_pass_through_unchanged() {
    let line = "head -c 5000000 /dev/urandom > f; ros-notify run -- cat f | cmp - f";
    sh(&Server::accepting(), line).exits(0);
}

#[test]
fn a_reader_that_leaves_or_stalls_costs_no_signal() {
    let server = Server::accepting();
    sh(&server, "ros-notify run -- seq 500000 2>&1 | head -1").exits(0);
    server.only("SUCCESS", "");

    let server = Server::accepting();
    let mut run = command("ros-notify");
    run.args(["run", "--handle", &server.url(), "--timeout", "0.5", "yes"]);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(124));
    server.only("FAILURE", "timed out");
}

#[test]
fn long_output_keeps_its_head_and_tail_within_4_kib() {
    let script = r#"echo the cause; yes "错误\"" | head -n 9000; echo the end; exit 1"#;
    for call in [
        format!("--send-output sh -c '{script}'"),
        format!("sh -c 'exec >&2; {script}'"),
        format!("bash -ec 'echo earlier >&2; sh -c \"$0\" >&2' '{script}'"),
    ] {
        let server = Server::accepting();
        sh(&server, &format!("ros-notify run {call}")).exits(1);
        let data = server.only("FAILURE", "")["data"].as_str().unwrap().to_owned();
        assert!(data.starts_with("the cause") && data.ends_with("the end"), "{call}");
        assert!(data.contains("[... cut ...]") && !data.contains('\u{fffd}'));
        assert!((4000..=4096).contains(&server.requests()[0].body.len()));
    }
}

#[test]
fn secrets_reach_neither_the_log_nor_the_signal() {
    let server = Server::accepting();
    let script = r#"set -x; : $ROS_HANDLE hunter2 $PASSWORD; exit 1"#;
    let line = format!(
        "PASSWORD=sesame ros-notify run --mask hunter2 --mask-env PASSWORD sh -c '{script}'"
    );
    let finished = sh(&server, &line).exits(1).says("signature=*** *** ***");
    let all = finished.stderr + &server.only("FAILURE", "").to_string();
    assert!([SIGNATURE, "hunter2", "sesame"].iter().all(|secret| !all.contains(secret)), "{all}");

    let server = Server::accepting();
    sh(&server, "ros-notify run --no-output sh -c 'echo private >&2; exit 1'").exits(1);
    assert!(!server.only("FAILURE", "").to_string().contains("private"));
}

#[test]
fn the_exit_code_is_the_commands_and_then_the_deliverys() {
    let server = Server::new(|_, _| reply("403 Forbidden", ""));
    sh(&server, "ros-notify run true").exits(3);
    sh(&server, "ros-notify run sh -c 'exit 9'").exits(9).says("refused");
}

#[test]
fn a_signal_to_the_wrapper_stops_the_script_and_is_reported() {
    for (name, code) in [
        ("TERM", 143),
        ("INT", 130),
        ("HUP", 129),
        ("USR1", 138),
        ("USR2", 140),
        ("ALRM", 142),
        ("XCPU", 152),
        ("SYS", 159),
        ("RTMIN+2", 164),
    ] {
        let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
        // The tests themselves may run under nohup.
        let line = "exec env --default-signal ros-notify run sh -c 'echo $$ > pid; exec sleep 600'";
        let mut run = shell(line);
        let child = run.env("ROS_HANDLE", server.url()).current_dir(&folder).stderr(Stdio::piped());
        let child = child.spawn().unwrap();
        let script = pid_in(&folder.path().join("pid"));
        kill(name, child.id());
        Finished::from(child.wait_with_output().unwrap()).exits(code);
        server.only("FAILURE", &format!("SIG{name}"));
        assert!(!is_alive(script));
    }
}

#[test]
fn what_the_caller_ignores_stays_ignored_except_for_a_background_commands_int() {
    let server = Server::accepting();
    let script = "kill -HUP $PPID; kill -INT $PPID; exec sleep 600";
    sh(&server, &format!("trap '' HUP INT; ros-notify run sh -c '{script}'")).exits(130);
    server.only("FAILURE", "SIGINT");
}

#[test]
fn the_script_starts_with_no_signal_blocked() {
    let finished = sh(&Server::accepting(), "ros-notify run grep SigBlk /proc/self/status");
    assert_eq!(finished.exits(0).stdout, "SigBlk:\t0000000000000000\n");
}

#[test]
fn a_timeout_sends_term_and_then_kill_to_the_whole_tree() {
    let script = r#"(setsid sh -c "trap \"\" TERM; echo \$\$; exec sleep 600" &)
                    trap "echo got TERM >&2; exit" TERM; sleep 600 & wait"#;
    with_enough_time(|seconds| {
        let server = Server::accepting();
        let line = format!("ros-notify run --timeout {seconds} --grace {seconds} sh -c '{script}'");
        let finished = sh(&server, &line).exits(124);
        let Ok(ignores_term) = finished.stdout.trim().parse() else { return false };
        eventually("it is killed", || !is_alive(ignores_term));
        server.only("FAILURE", "timed out")["data"].to_string().contains("got TERM")
    });
}

#[test]
fn a_timeout_spares_what_the_calling_shell_had_started() {
    let line = "sleep 600 > /dev/null 2>&1 & echo $!; exec ros-notify run --timeout 0.2 sleep 600";
    let bystander = sh(&Server::accepting(), line).exits(124).stdout.trim().parse().unwrap();
    assert!(is_alive(bystander));
    kill("KILL", bystander);
}

/// Waits, for at most 90 s, until the file `go` is there.
const AWAIT_GO: &str = "for n in $(seq 900); do [ -e go ] && break; sleep 0.1; done";

#[test]
fn a_daemon_holds_no_signal_up_and_its_output_arrives() {
    for onward in ["> log 2>&1; touch go", "2>&1 && touch go; } | { cat > log"] {
        let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
        let daemon = format!("{AWAIT_GO}; [ -e go ] && seq 200000");
        let mut run =
            shell(&format!("{{ ros-notify run sh -c '({daemon}) & echo done' {onward}; }}"));
        Finished::run(run.current_dir(&folder).env("ROS_HANDLE", server.url())).exits(0);
        server.only("SUCCESS", "");
        let log = || std::fs::read_to_string(folder.path().join("log")).unwrap();
        eventually("it reaches the log", || log().ends_with("\n200000\n"));
    }
}

#[test]
fn output_behind_a_slow_log_arrives_and_a_subshell_that_prints_elsewhere_keeps_no_reader_waiting() {
    let text = "(sleep 600; true) >/dev/null 2>&1 & echo $! >pid
                exec > >(sleep 1; cat) 2>&1; echo late";
    let line = "ros-notify run -q bash s 2>&1 | timeout 90 cat; echo $?; pkill -P $(cat pid)";
    assert_eq!(sh_with(&Server::accepting(), &[("s", text)], line).exits(0).stdout, "late\n0\n");
}

#[test]
fn the_ready_check_is_repeated_until_it_passes_or_time_runs_out() {
    let server = Server::accepting();
    let line =
        "ros-notify run --ready-interval 10ms --ready 'echo >> n; [ $(wc -l < n) = 3 ]' true";
    assert_eq!(sh(&server, &format!("{line} && wc -l < n")).exits(0).stdout, "3\n");
    server.only("SUCCESS", "");

    for check in ["echo port closed; false", "echo port closed; sleep 600"] {
        with_enough_time(|seconds| {
            let server = Server::accepting();
            sh(&server, &format!("ros-notify run --timeout {seconds} --ready '{check}' true"))
                .exits(124);
            let signal = server.only("FAILURE", "timed out").to_string();
            signal.contains("ready check timed out") && signal.contains("port closed")
        });
    }
}

#[test]
fn the_reason_names_the_script_that_a_shell_is_given() {
    for (command, name) in [
        ("bash -e ./setup secret", "setup"),
        ("/bin/bash -eo pipefail setup", "setup"),
        ("bash -ec false setup", "bash"),
    ] {
        let server = Server::accepting();
        sh(&server, &format!("echo false > setup; ros-notify run -- {command}")).exits(1);
        server.only("FAILURE", &format!(": {name} failed"));
    }
}

#[test]
fn a_script_that_owes_its_own_signal_fails_without_it() {
    let run = |server: &Server, limit: &str, script: &str| {
        sh(server, &format!("ros-notify run --signal-within {limit} -- bash -c '{script}'"))
    };
    let server = Server::accepting();
    run(&server, "1h", "if grep -q x /dev/null; then ros-notify; fi").exits(0);
    assert_holds(&server.only("FAILURE", "it sent no signal")["reason"], "line 1: grep");

    let server = Server::accepting();
    run(&server, "0.2", "sleep 600").exits(124);
    server.only("FAILURE", "timed out");

    // After the signal, neither the limit nor a bad ending counts.
    with_enough_time(|seconds| {
        let server = Server::accepting();
        let script = format!("ros-notify send; sleep {}; exit 7", seconds + 1);
        let is_in_time = run(&server, &seconds.to_string(), &script).code == Some(7);
        is_in_time && server.only("SUCCESS", "").is_object()
    });
}
