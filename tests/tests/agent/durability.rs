//! Kills, reboots, outages and damaged records.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ros_e2e::{Finished, eventually};
use serde_json::Value;

use crate::host::{AWAIT_GO, Host};
use crate::loopback::*;

#[test]
fn after_200_kills_under_network_faults_every_job_has_one_signal_and_one_run() {
    const JOBS: usize = 200;
    let faults = "--fault drop=0.1 --fault lose-reply=0.1 --fault error=0.1 --seed 4";
    let mut wait =
        shell(&format!("exec ros-mock wait --json --count {} --timeout 15m {faults}", JOBS + 1));
    let mut mock = wait.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(mock.stderr.take().unwrap()).lines().map_while(Result::ok);
    let export = lines.find(|line| line.starts_with("export ROS_HANDLE=")).unwrap();
    std::thread::spawn(move || lines.count());

    let mut host = Host::stopped(Server::accepting(), "history = 1000");
    let mut random = fastrand::Rng::with_seed(4);
    for n in 0..JOBS {
        host.start();
        host.write(
            "input",
            format!("#!/bin/sh\necho {n} >> runs; echo {n} > d{n}; sleep 0.0{}", random.u8(..10)),
        );
        host.sh(&format!("{export}; ros-agent submit --working-dir . --data-file d{n} input"))
            .exits(0);
        // Every scale of delay, so that kills fall in the shortest phases too.
        let scale = random.u32(8..17);
        std::thread::sleep(Duration::from_micros(random.u64(..1 << scale)));
        host.kill();
    }
    host.start();
    eventually("all are delivered", || {
        host.status().iter().all(|job| job["Delivery"] == "Delivered")
    });
    // Had a signal counted twice, the wait would be over and would lack this one.
    let mut last = shell(&format!("{export}; exec ros-notify send --data {JOBS}"));
    let mut last = last.stderr(Stdio::null()).spawn().unwrap();
    let verdict = Finished::from(mock.wait_with_output().unwrap());
    // If its answer was lost, it is still trying.
    last.kill().and_then(|()| last.wait()).unwrap();

    let report = verdict.exits(0).json();
    let data = report["WaitConditions"]["WaitCondition"]["Data"].as_str().unwrap();
    let data: serde_json::Map<String, Value> = serde_json::from_str(data).unwrap();
    let sorted = |texts: Vec<&str>| {
        let mut numbers: Vec<usize> = texts.iter().map(|text| text.parse().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    };
    assert_eq!(sorted(data.values().filter_map(Value::as_str).collect()), Vec::from_iter(0..=JOBS));
    assert_eq!(sorted(host.read("runs").lines().collect()), Vec::from_iter(0..JOBS));
}

#[test]
fn a_handle_that_hangs_holds_up_no_other_job() {
    let stalled = Arc::new(AtomicBool::new(true));
    let still_stalled = Arc::clone(&stalled);
    let handle = Server::new(move |request, _| {
        let is_free = || request.line.contains("other") || !still_stalled.load(Ordering::SeqCst);
        eventually("the handle is let go", is_free);
        ok()
    });
    let mut host = Host::stopped(handle, "max_running = 4");
    (0..100).for_each(|n| drop(host.submit(&format!("j{n}"), "--try-timeout 2m", "#!/bin/sh\n")));
    host.start_with("prlimit --nofile=64");
    host.submit("last", &format!("--wait --handle {}/other", host.handle.base()), "true").exits(0);
    assert!(!host.read("daemon.log").contains("Too many open files"));
    stalled.store(false, Ordering::SeqCst);
    eventually("none is pending", || {
        host.status().iter().all(|job| job["Delivery"] == "Delivered")
    });
}

#[test]
fn the_draft_of_a_killed_submit_is_swept_and_one_in_use_is_not() {
    let host = Host::new();
    host.submit("a", "--wait", "true").exits(0);
    let [in_use, left] = ["a", "b"].map(|name| host.path(&format!("state/jobs/.new-{name}")));
    std::fs::create_dir(&in_use).unwrap();
    let lock = std::fs::File::open(&in_use).unwrap();
    lock.lock().unwrap();
    std::fs::create_dir(&left).unwrap();
    eventually("the one that was left is swept", || !left.exists());
    assert!(in_use.exists());
    drop(lock);
    eventually("the other is swept", || !in_use.exists());
}

#[test]
fn a_wait_with_no_daemon_runs_the_job_itself() {
    let mut host = Host::stopped(Server::accepting(), "");
    let script = "#!/bin/bash\necho \"ran ${HERE-alone}\" >>runs\nexit 7\n";
    host.submit("a", "--wait", script).exits(7).says("runs job a itself");
    host.start();
    host.sh("echo true | env -u ROS_HANDLE ros-agent submit --wait -").exits(0);
    host.handle.only("FAILURE", "line 3: it called exit");
    assert_eq!(host.read("runs"), "ran alone\n");
}

#[test]
fn a_daemon_that_runs_out_of_descriptors_loses_no_job() {
    const JOBS: usize = 20;
    let host = Host::new();
    host.submit("j0", "--wait", "#!/bin/sh\n").exits(0);
    let limit =
        |soft| format!("prlimit --nofile={soft}: --pid {}", host.daemon.as_ref().unwrap().id());
    host.sh(&limit(8)).exits(0);
    (1..JOBS).for_each(|n| drop(host.submit(&format!("j{n}"), "", "#!/bin/sh\n").exits(0)));
    eventually("they run out", || host.read("daemon.log").contains("Too many open files"));
    host.sh(&limit(1024)).exits(0);

    let delivered = |job: &Value| job["Delivery"] == "Delivered";
    eventually("none is pending", || host.status().iter().all(delivered));
    let signals = host.handle.signals();
    let ids: HashSet<_> = signals.iter().map(|signal| signal["id"].to_string()).collect();
    assert!(signals.iter().all(|signal| signal["status"] == "SUCCESS"), "{signals:#?}");
    assert_eq!((ids.len(), host.status().len()), (JOBS, JOBS));
}

#[test]
fn a_script_outlives_the_daemon_and_its_true_code_is_reported() {
    let mut host = Host::new();
    host.submit("a", "", format!("echo $$ >> pid; {AWAIT_GO}; echo late; exit 42")).exits(0);
    pid_in(&host.path("pid"));
    host.kill();
    host.start();
    host.write("go", "");
    assert_eq!(host.settled("a")["Runs"], 1);
    assert_holds(&host.handle.only("FAILURE", "exit code 42")["data"], "late");
}

#[test]
fn a_result_outlasts_an_outage_and_a_reboot_and_then_its_secret_is_forgotten() {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = Arc::clone(&up);
    let handle =
        Server::new(move |_, _| if is_up.load(Ordering::SeqCst) { ok() } else { String::new() });
    let mut host = Host::stopped(handle, "");
    host.start();
    host.submit("a", "", format!("set -x; : '{}'", host.handle.url())).exits(0);
    eventually("a try fails", || !host.handle.requests().is_empty());
    assert_eq!(host.job("a")["Delivery"], "Pending");
    let holds_secret =
        |host: &Host| host.sh(&format!("grep -r {SIGNATURE} state daemon.log")).code == Some(0);
    assert!(holds_secret(&host));
    assert_eq!(host.sh("find state -perm /077").exits(0).stdout, "");

    host.reboot(&[]);
    up.store(true, Ordering::SeqCst);
    assert_eq!(host.settled("a")["Delivery"], "Delivered");
    let signals = host.handle.signals();
    assert!(signals.iter().all(|signal| *signal == signals[0] && signal["status"] == "SUCCESS"));
    eventually("the secret is gone", || !holds_secret(&host));
}

#[test]
fn delivery_ends_at_a_refusal_or_at_the_deadline() {
    for (status, retry_for, code, cause) in
        [("404 Gone", "12h", 3, "404"), ("503 Busy", "0.5", 4, "not delivered in time")]
    {
        let mut host = Host::stopped(Server::new(move |_, _| reply(status, "")), "");
        host.start();
        host.submit("a", &format!("--wait --retry-for {retry_for}"), "true")
            .exits(code)
            .says(cause);
        assert_eq!(host.job("a")["Delivery"], "GivenUp");
    }
}

/// On its first run, writes its own and its runner's pid, and hangs.
const HANGS_ONCE: &str = "echo run $ROS_AGENT_RUN; [ -e pid ] && exit; echo $PPID > runner; echo $$ > pid; exec sleep 600";

fn hung(host: &Host, options: &str) -> [u32; 2] {
    host.submit("a", options, HANGS_ONCE).exits(0);
    eventually("it has written", || host.logs("a").contains("run 1"));
    ["runner", "pid"].map(|file| pid_in(&host.path(file)))
}

#[test]
fn a_reboot_in_mid_script_fails_the_job_or_reruns_it_as_it_asked() {
    let mut host = Host::new();
    host.reboot(&hung(&host, "--send-output"));
    assert_eq!(host.settled("a")["Status"], "Aborted");
    assert_holds(&host.handle.only("FAILURE", "cut off by a reboot")["data"], "run 1");

    // An orderly shutdown sends TERM, which must not be taken for the script's own ending.
    let mut host = Host::new();
    let [runner, _] = hung(&host, "--rerun-on-reboot");
    host.kill();
    kill("TERM", runner);
    host.reboot(&[]);
    assert_eq!(host.settled("a")["Runs"], 2);
    host.handle.only("SUCCESS", "");
}

#[test]
fn a_killed_runner_gives_a_failure_and_no_second_run_and_its_script_is_stopped() {
    // Each can be found in one way only: by its variables, by its session, by its parent.
    let script = r#"#!/bin/sh
        hang='echo $$ > $0; exec sleep 600'
        (setsid sh -c "trap '' TERM; $hang" daemon &)
        (env -i sh -c "$hang" orphan &)
        setsid env -i sh -c "$hang" child &
        echo $PPID > runner; echo $$ > script; wait"#;
    for (daemon_is_up, cause) in [(true, "lost its runner"), (false, "cancelled")] {
        let mut host = Host::new();
        host.submit("other", "--wait --only-failure", "sleep 600 & echo $! > server").exits(0);
        host.submit("a", "--rerun-on-reboot --grace 0.2", script).exits(0);
        let pids = ["daemon", "orphan", "child", "script"].map(|file| pid_in(&host.path(file)));
        if !daemon_is_up {
            host.kill();
        }
        kill("KILL", pid_in(&host.path("runner")));
        if !daemon_is_up {
            host.sh("ros-agent cancel a").exits(0);
            host.start();
        }
        assert_eq!(host.settled("a")["Runs"], 1);
        host.handle.only("FAILURE", cause);
        eventually("all of the script has ended", || !pids.into_iter().any(is_alive));
        let server = pid_in(&host.path("server"));
        assert!(is_alive(server));
        kill("KILL", server);
    }
}

#[test]
fn a_scripts_own_signal_is_remembered_across_its_reboot() {
    let mut host = Host::new();
    let script =
        "[ $ROS_AGENT_RUN = 2 ] && exit; ros-notify send --status FAILURE --reason mine; exit 194";
    host.submit("a", "", script).exits(0);
    eventually("it reboots", || host.read("power") == "reboot\n");
    host.reboot(&[]);
    assert_eq!(host.settled("a")["Runs"], 2);
    host.handle.only("FAILURE", "mine");
}

#[test]
fn exit_194_reboots_and_reruns_that_step_a_bounded_number_of_times() {
    let mut host = Host::with("max_reruns = 2");
    host.submit("a", "", "#cloud-config\nbootcmd: [echo >> first]\nruncmd: [exit 194]").exits(0);
    for reboots in 1..=2 {
        eventually("it reboots", || host.read("power").lines().count() == reboots);
        assert!(host.handle.requests().is_empty());
        host.reboot(&[]);
    }
    assert_eq!(host.settled("a")["Runs"], 3);
    host.handle.only("FAILURE", "more than 2 reboots");
    assert_eq!((host.read("power"), host.read("first")), ("reboot\nreboot\n".into(), "\n".into()));
}

#[test]
fn a_reboot_that_fails_is_a_failure() {
    let host = Host::new();
    std::fs::create_dir(host.path("power")).unwrap();
    host.submit("a", "--wait", "exit 194").exits(1);
    host.handle.only("FAILURE", "asked for a reboot");
}

#[test]
fn exit_193_signals_and_then_powers_off_once() {
    let mut host = Host::new();
    host.submit("a", "", "exit 193").exits(0);
    eventually("it powers off", || host.read("power") == "off\n");
    host.handle.only("SUCCESS", "");
    host.reboot(&[]);
    host.submit("b", "--wait", "true").exits(0);
    assert_eq!(host.read("power"), "off\n");
}

#[test]
fn damaged_jobs_are_set_aside_and_the_others_go_on() {
    let mut host = Host::stopped(Server::accepting(), "");
    for name in ["torn", "stateless", "newer", "whole"] {
        host.submit(name, "", "echo $ROS_AGENT_JOB >> runs").exits(0);
    }
    host.sh("cd state/jobs; truncate -s 40 torn/order.json; echo '{' > stateless/state.json
             sed -i 's/\"format\":1/\"format\":99/' newer/order.json; touch stray")
        .exits(0);
    host.start();
    host.settled("whole");
    eventually("four are set aside", || {
        host.read("daemon.log").matches("set aside in").count() == 4
    });
    assert_eq!(host.read("runs"), "whole\n");
    assert_eq!(host.job("torn")["Status"], "Damaged");
    assert!(host.read("daemon.log").contains("format 99"));
    let failures: Vec<_> =
        host.handle.signals().into_iter().filter(|s| s["status"] == "FAILURE").collect();
    assert_holds(&failures[0]["reason"], "job stateless has a damaged record");
}

#[test]
fn history_and_logs_are_bounded_and_a_forgotten_name_still_does_not_run_again() {
    let host = Host::with("history = 3\nlog_bytes = 65536");
    let script = "#!/bin/sh\necho >> runs; seq 200000";
    for n in 0..8 {
        host.submit(&format!("j{n}"), "--wait", script).exits(0);
    }
    eventually("the history shrinks", || host.status().len() == 3);
    let log = host.logs("j7");
    assert!(log.len() < 66_000 && log.starts_with("1\n") && log.ends_with("\n200000\n"));
    assert!(log.contains("bytes left out"));
    host.submit("j0", "", script).exits(0).says("submitted before");
    assert_eq!(host.status().len(), 3);
    host.submit("j0", "", "true").exits(2).says("another script");
}

/// The fixture holds a job that was delivered, one that was queued and one whose signal was pending.
/// Every later version must take them up, so it is never regenerated.
#[test]
fn format_1_opens_whole() {
    let mut host = Host::stopped(Server::accepting(), "");
    let fixture = ros_e2e::root().join("tests/fixtures/agent-state-1");
    let (fixture, port) = (fixture.display(), host.handle.port);
    host.sh(&format!("cp -r '{fixture}' state; chmod -R go= state; sed -i s/127.0.0.1:1/127.0.0.1:{port}/ state/jobs/*/order.json")).exits(0);
    host.start();
    for (name, status) in [("delivered", "Success"), ("queued", "Success"), ("pending", "Failed")] {
        let job = host.settled(name);
        assert_eq!([&job["Status"], &job["Delivery"]], [status, "Delivered"], "{name}");
        assert_eq!(host.logs(name), format!("{name}\n"));
    }
    assert_eq!(host.handle.signals().len(), 2);
}
