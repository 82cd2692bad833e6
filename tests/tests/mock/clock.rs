//! The simulated clock. Each of these would take minutes or hours if it did not jump.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Running, Template, assert_holds, first_output, warnings};

#[test]
fn sleeps_are_free_and_the_date_follows() {
    let template = Template::waiting(1, 43_200).group(
        1,
        "a=$(date +%s); sleep 10h; /bin/sleep 1m 0.5; echo $((($(date +%s) - a) / 60)); NOTIFY",
    );
    assert_eq!(template.output(&[]), "601\n");
}

#[test]
fn sleepers_on_different_hosts_wake_in_order() {
    let script =
        r#"n=$(hostname | tr -dc 0-9); sleep $((900 - n * 300)); NOTIFY -d "{\"data\": $n}""#;
    let result = Template::waiting(3, 3600).group(3, script).up(&[]).exits(0).json();
    assert_eq!(result["WaitConditions"]["Ready"]["Data"], r#"{"1": 2, "2": 1, "3": 0}"#);
}

#[test]
fn a_wait_shorter_than_the_sleep_times_out_and_shows_the_output_so_far() {
    let run =
        Template::waiting(1, 600).group(1, "echo waiting; sleep 700; NOTIFY").up(&[]).exits(1);
    assert_eq!(first_output(&run), "waiting\n");
    assert_holds(&run.json()["Explanation"], "was still running");
}

#[test]
fn a_command_is_killed_at_its_timeout_but_its_children_are_not() {
    let run = |script| Template::waiting(1, 600).command("Run", script, json!({})).up(&[]);
    for script in
        ["sleep 100; NOTIFY", "#!/bin/sh\nsleep 100; NOTIFY", "#!/bin/bash\nsleep 100; NOTIFY"]
    {
        assert_holds(
            &run(script).exits(1).json()["Explanation"],
            "was killed at its Timeout of 60 s",
        );
    }
    run("#!/bin/bash\n(sleep 100; NOTIFY) & wait").exits(0);
}

#[test]
fn timeouts_inside_a_script_fall_in_order() {
    assert_eq!(
        Template::running("timeout 100 sleep 200; echo $?; timeout 200 sleep 100; echo $?; NOTIFY")
            .output(&[]),
        "124\n0\n"
    );
    let wrapped = json!({"Fn::Sub": "#!/bin/sh\nexport ROS_HANDLE=\"${Handle.CurlCli}\"\nros-notify run --timeout 5m -- sleep 400"});
    let result = Template::running("")
        .set("Resources.Web.Properties.UserData", wrapped)
        .up(&[])
        .exits(1)
        .json();
    assert_holds(&result["StatusReason"], "WaitConditionFailure");
    assert_eq!(result["Scripts"][0]["ExitCode"], 124);
}

#[test]
fn a_server_that_comes_up_late_gets_our_signal_but_not_curls() {
    let late = ["--fault", "down=5m"];
    Template::running("NOTIFY").up(&late).exits(1);
    let result = Template::running("ros-notify --id 1 NOTIFY")
        .up(&late)
        .exits(0)
        .says("--fault dropped")
        .json();
    assert_eq!(result["WaitConditions"]["Ready"]["Received"], 1);
}

#[test]
fn a_bounded_polling_loop_keeps_exact_time() {
    let run = Template::running("for i in $(seq 300); do sleep 1; done; NOTIFY").up(&[]).exits(0);
    assert_eq!(warnings(&run), [""; 0]);
}

/// A loaded machine may take the processor from a host's init at any point. Here that is certain.
#[test]
fn a_host_that_is_starved_of_processor_time_does_not_pass_for_idle() {
    let children = |pid: &str| {
        let list = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
        list.unwrap_or_default().split_whitespace().map(str::to_owned).collect::<Vec<_>>()
    };
    let template = Template::running("for i in $(seq 200); do sleep 1; done; NOTIFY");
    let mut mock =
        Running(template.mock("up").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let mut stops = 0;
    while stops < 1000 && mock.0.try_wait().unwrap().is_none() {
        let sandboxes = children(&mock.0.id().to_string());
        for init in sandboxes.iter().flat_map(|sandbox| children(sandbox)) {
            let init = Pid::from_raw(init.parse().unwrap()).unwrap();
            stops += usize::from(kill_process(init, Signal::STOP).is_ok());
            std::thread::sleep(Duration::from_millis(6));
            let _ = kill_process(init, Signal::CONT);
        }
        std::thread::sleep(Duration::from_micros(300));
    }
    assert!(stops > 0 && mock.0.wait().unwrap().success(), "after {stops} stops");
}

#[test]
fn endless_loops_end_at_the_deadline_with_no_verdict() {
    for script in [
        "until [ -e /never ]; do sleep 1; done; NOTIFY",
        "until yum list | grep -q x; do :; done; NOTIFY",
        "while [ ! -e /never ]; do :; done; NOTIFY",
    ] {
        let result = Template::waiting(1, 43_200).group(1, script).up(&[]).exits(3).json();
        assert_holds(&result["Warnings"], "--real-time would wait");
    }
}

#[test]
fn a_pause_on_the_real_clock_is_not_jumped_over() {
    Template::running(
        "mkfifo /tmp/f; read -t 0.5 <> /tmp/f; perl -e 'select undef, undef, undef, 0.5'; NOTIFY",
    )
    .up(&[])
    .exits(0);
}

#[test]
fn the_shells_own_stopwatch_follows_the_jumps() {
    let script =
        "set -eu; while ((SECONDS < 300)); do sleep 50; done; echo $((SECONDS / 100)); NOTIFY";
    assert_eq!(Template::running(script).output(&[]), "3\n");
}

#[test]
fn a_real_pause_that_outlasts_our_patience_gives_no_verdict() {
    let result = Template::running("perl -e 'sleep 300'; NOTIFY").up(&[]).exits(3).json();
    assert_holds(&result["NotSimulated"], "--real-time waits for it");
}

#[test]
fn daemons_hold_nothing_up() {
    Template::running("nohup sleep infinity & (while sleep 30; do :; done) & sleep 200; NOTIFY")
        .up(&[])
        .exits(0);
}

#[test]
fn real_time_waits() {
    let started = std::time::Instant::now();
    Template::running("sleep 2; NOTIFY").up(&["--real-time"]).exits(0);
    assert!(started.elapsed().as_secs() >= 2);
}

#[test]
fn a_thread_that_waits_with_a_time_limit_is_waited_for() {
    Template::running("python3 -c 'import threading; threading.Event().wait(0.5)'; NOTIFY")
        .up(&[])
        .exits(0);
}

#[test]
fn a_timer_in_the_background_holds_the_clock_only_for_a_while() {
    let ticking = "perl -e 'sleep 4 while 1' &>/dev/null &\n";
    Template::running(&format!("{ticking}sleep 60; perl -e 'sleep 1'; sleep 60; NOTIFY"))
        .up(&[])
        .exits(0);
    let late = Template::running("(perl -e 'sleep 60'; NOTIFY) &>/dev/null &").up(&[]);
    assert_holds(&late.exits(3).json()["NotSimulated"], "--real-time");
}

#[test]
fn a_background_job_that_was_hurried_gives_no_verdict() {
    let script = "(for i in {1..5000}; do sleep 0.1; done; NOTIFY) &>/dev/null &";
    assert_holds(&Template::running(script).up(&[]).exits(3).json()["NotSimulated"], "--real-time");
}

#[test]
fn a_bounded_loop_ends_in_time_in_a_group_too() {
    let script = "for i in {1..110}; do sleep 1; done; NOTIFY";
    Template::waiting(10, 120).group(10, script).up(&[]).exits(0);
}
