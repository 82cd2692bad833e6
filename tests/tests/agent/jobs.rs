//! What an operator does with jobs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use ros_e2e::{eventually, skipped};

use crate::host::{AWAIT_GO, Host};
use crate::loopback::*;

#[test]
fn a_job_waits_for_the_daemon_and_a_name_runs_once() {
    let mut host = Host::stopped(Server::accepting(), "");
    assert_eq!(host.submit("a", "", "echo ran >> runs").exits(0).says("no daemon").stdout, "a\n");
    assert_eq!(host.job("a")["Status"], "Queued");
    host.start();
    host.submit("a", "--wait", "echo ran >> runs").exits(0).says("submitted before");
    assert_eq!(host.read("runs"), "ran\n");
    host.handle.only("SUCCESS", "job a succeeded");

    let names =
        host.sh("for n in 1 2; do echo true | ros-agent submit --wait -; done").exits(0).stdout;
    assert_eq!(names.lines().collect::<std::collections::HashSet<_>>().len(), 2);
}

#[test]
fn a_failure_carries_its_code_and_error() {
    let host = Host::new();
    host.submit("a", "--wait", "#!/bin/sh -e\necho out; echo err >&2; (exit 7); echo no").exits(7);
    assert_eq!(host.handle.only("FAILURE", "exit code 7")["data"], "err");
    assert_eq!(host.logs("a"), "out\nerr\n");
    assert!(host.sh("ros-agent status").stdout.contains("Failed     Delivered"));
    host.sh("ros-agent logs ../a").exits(2);
    host.sh("ros-agent cancel b").exits(2).says("no job b");
}

#[test]
fn a_job_gets_its_environment_and_none_of_systemds() {
    let mut host = Host::stopped(Server::accepting(), "");
    host.start_with("INVOCATION_ID=x FROM_DAEMON=d");
    let script = "#!/bin/sh -u\n: $HOME $USER $ROS_HANDLE; echo $A $FROM_DAEMON $ROS_AGENT_JOB ${INVOCATION_ID-none} > out";
    host.submit("a", "--wait -e 'A=b=c' --ready 'test -s out' --data-file out", script).exits(0);
    assert_eq!(host.handle.only("SUCCESS", "")["data"], "b=c d a none");
    host.submit("b", "--wait --user no-such-user", "true").exits(1).says("no user");
}

#[test]
fn a_job_runs_as_another_user() {
    let host = Host::new();
    if host.sh("id -u").stdout != "0\n" {
        return skipped("only root can change user");
    }
    host.sh("printf '#!/bin/sh\nid -un; id -Gn; echo $USER' | ros-agent submit --name a --wait --user daemon -").exits(0);
    assert_eq!(host.logs("a"), "daemon\ndaemon\ndaemon\n");
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    with_enough_time(|seconds| {
        let host = Host::new();
        let script = "echo installing; setsid sleep 600 & echo $! > pid; sleep 600";
        host.submit("a", &format!("--wait --timeout {seconds}"), script).exits(124);
        let Some(child) = written_pid(&host.path("pid")) else { return false };
        assert_holds(&host.handle.only("FAILURE", "timed out")["data"], "installing");
        assert!(!is_alive(child));
        true
    });
}

#[test]
fn cancel_stops_a_running_job_and_a_queued_one() {
    let host = Host::with("max_running = 1");
    host.submit("running", "", "setsid sleep 600 & echo $! > pid; wait").exits(0);
    let pid = pid_in(&host.path("pid"));
    host.submit("queued", "", "touch ran").exits(0);
    // The queued one first: its FAILURE must not wait for the other's slot.
    for name in ["queued", "running"] {
        assert!(is_alive(pid));
        host.sh(&format!("ros-agent cancel {name}")).exits(0);
        assert_eq!(host.settled(name)["Status"], "Cancelled");
    }
    assert!(!is_alive(pid));
    assert!(!host.path("ran").exists());
    assert_eq!(host.handle.signals().iter().filter(|s| s["status"] == "FAILURE").count(), 2);
}

#[test]
fn a_job_can_cancel_itself() {
    let host = Host::new();
    host.submit("a", "--wait", "ros-agent cancel $ROS_AGENT_JOB; sleep 600").exits(1);
    host.handle.only("FAILURE", "cancelled");
}

#[test]
fn logs_follow_until_the_job_ends() {
    let host = Host::new();
    host.submit("a", "", format!("#!/bin/sh\necho one; {AWAIT_GO}; echo two")).exits(0);
    let mut follow =
        host.inside(shell("ros-agent logs -f a")).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "one");
    host.write("go", "");
    assert_eq!(lines.collect::<Vec<_>>(), ["two"]);
    assert!(follow.wait().unwrap().success());
}

#[test]
fn a_script_that_signals_for_itself_gets_no_automatic_success() {
    let host = Host::new();
    host.submit("a", "--wait", "ros-notify send --status FAILURE --reason mine; exit 0").exits(0);
    host.handle.only("FAILURE", "mine");
    assert_holds(&host.job("a")["Reason"], "it signalled FAILURE itself");
}

#[test]
fn a_name_that_a_mistyped_path_has_used_up_says_so() {
    let mut host = Host::stopped(Server::accepting(), "");
    host.sh("ros-agent submit --name fix nope.sh").exits(2);
    host.submit("fix", "-q", "true").exits(2).says("cannot read nope.sh").says("another --name");
    host.start();
    host.settled("fix");
    host.submit("fix", "-q", "true").says("cannot read nope.sh").says("another --name");
}

#[test]
fn a_quiet_submit_prints_only_the_name() {
    let host = Host::new();
    host.submit("a", "--wait", "#!/bin/sh\n").exits(0);
    let again = host.submit("a", "-q", "#!/bin/sh\n").exits(0);
    assert_eq!((again.stdout.as_str(), again.stderr.as_str()), ("a\n", ""));
}

#[test]
fn run_adds_no_success_for_a_job_that_it_has_only_submitted() {
    let host = Host::new();
    host.sh("echo false | ros-notify run ros-agent submit --name a -").exits(0);
    host.settled("a");
    host.handle.only("FAILURE", "job a");
}

#[test]
fn a_kill_is_named_and_memory_is_not_blamed() {
    let host = Host::new();
    host.submit("a", "--wait", "kill -9 $$").exits(137);
    assert!(!host.handle.only("FAILURE", "SIGKILL").to_string().contains("memory"));
}

#[test]
fn a_server_that_a_job_started_outlives_the_agent_and_can_write() {
    let mut host = Host::new();
    host.submit("a", "--wait", format!("({AWAIT_GO}; seq 200000 && touch wrote) & echo done"))
        .exits(0);
    host.kill();
    host.start();
    assert!(!host.path("wrote").exists());
    host.write("go", "");
    eventually("the server writes", || host.path("wrote").exists());
}

#[test]
fn the_daemons_proxy_is_used() {
    let (mut host, proxy) = (Host::stopped(Server::accepting(), ""), Server::accepting());
    host.start_with(&format!("http_proxy={}", proxy.base()));
    host.submit("a", "--wait", "true").exits(0);
    proxy.only("SUCCESS", "job a");
    host.submit("b", "--wait --noproxy 127.0.0.1", "true").exits(0);
    host.handle.only("SUCCESS", "job b");
}

#[test]
fn a_rejected_call_fails_the_job() {
    for call in ["ros-notify send --status FAILURE --data-file nope", "ros-agent submit --nope"] {
        let host = Host::new();
        host.submit("a", "--wait", format!("{call}; exit 0")).exits(0);
        assert_eq!(host.job("a")["Status"], "Failed");
        host.handle.only("FAILURE", "nope");
    }
}

#[test]
fn a_jobs_own_signal_keeps_its_secrets_and_its_lack_of_an_id() {
    let host = Host::new();
    let submit = "PW=hunter2 ros-agent submit --wait --no-id --mask-env PW --mask-env UNSET -";
    host.sh(&format!("echo ros-notify send --data hunter2 | {submit}")).exits(0).says("UNSET");
    let signal = host.handle.only("SUCCESS", "");
    assert!(signal["data"] == "***" && signal["id"].is_null(), "{signal}");
}

#[test]
fn a_missing_file_or_interpreter_is_a_failure() {
    let host = Host::new();
    host.sh("ros-agent submit --name a nosuch.sh").exits(2);
    host.settled("a");
    host.handle.only("FAILURE", "nosuch.sh");
    host.submit("b", "--wait", "#!/bin/nope\n").exits(127);
}

#[test]
fn cancel_reaches_a_job_that_waits_for_its_reboot() {
    let host = Host::new();
    host.submit("a", "", "exit 194").exits(0);
    eventually("it asks to reboot", || host.read("power") == "reboot\n");
    host.sh("timeout 90 ros-agent cancel a").exits(0);
    assert_eq!(host.settled("a")["Status"], "Cancelled");
    host.handle.only("FAILURE", "cancelled");
}
