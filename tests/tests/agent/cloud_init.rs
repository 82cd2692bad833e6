//! `watch-cloud-init`, with a stand-in that prints what cloud-init does. scripts/test-vm has the real one.

use ros_e2e::eventually;

use crate::host::Host;
use crate::loopback::*;

fn watching(cloud_init: &str, systemctl: &str) -> (Host, String) {
    let mut host = Host::stopped(Server::accepting(), "");
    script(&host.path(""), "cloud-init", format!("#!/bin/sh\n{cloud_init}"));
    script(&host.path(""), "systemctl", format!("#!/bin/sh\n{systemctl}"));
    host.start_with("PATH=$HERE:$PATH");
    let job = host.sh("ros-agent watch-cloud-init").exits(0).stdout.trim().to_owned();
    (host, job)
}

#[test]
fn a_warning_is_a_failure_if_user_data_was_not_carried_out() {
    for (level, message, status) in [
        (
            "WARNING",
            "Boothooks script /var/lib/cloud/boothooks/part-001 execution error",
            "FAILURE",
        ),
        ("WARNING", "Failed loading yaml blob. Invalid format at line 3 column 1", "FAILURE"),
        ("WARNING", "cloud-config failed schema validation!", "FAILURE"),
        ("WARNING", "network-config-v1 failed schema validation!", "SUCCESS"),
        ("WARNING", "Invalid cloud-config provided: ntp.pools is wrong", "SUCCESS"),
        ("ERROR", "Something new", "FAILURE"),
        ("WARNING", "Getting data from a mirror took long", "SUCCESS"),
        ("DEPRECATED", "Deprecated cloud-config provided: boothook is old", "SUCCESS"),
    ] {
        let report =
            format!("status: done\nerrors: []\nrecoverable_errors:\n{level}:\n\t- {message}");
        let (host, job) = watching(&format!("echo '{report}'; exit 2"), "echo running");
        host.settled(&job);
        host.handle.only(status, message);
    }
}

#[test]
fn a_warning_of_an_invalid_cloud_config_is_a_failure_if_the_user_data_is_what_is_invalid() {
    for (error, status) in
        [("runcmds was unexpected", "FAILURE"), ("format-l1.c1: no header", "SUCCESS")]
    {
        let cloud_init = format!(
            "[ $1 != schema ] || {{ echo 'Error: Cloud config schema errors: {error}'; exit 1; }}
             echo 'WARNING: Invalid cloud-config provided:'"
        );
        let (host, job) = watching(&cloud_init, "echo running");
        host.settled(&job);
        host.handle.only(status, if status == "FAILURE" { error } else { "Invalid cloud-config" });
    }
}

#[test]
fn it_goes_on_watching_after_cloud_init_has_rebooted() {
    let cloud_init = "[ $ROS_AGENT_RUN = 2 ] || { echo status: error; exit 1; }";
    let systemctl = "[ $ROS_AGENT_RUN = 2 ] || { touch $HERE/stopping; echo stopping; }";
    let (mut host, job) = watching(&format!("echo $PPID >$HERE/pid; {cloud_init}"), systemctl);
    eventually("it sees the shutdown", || host.path("stopping").exists());
    let stat =
        std::fs::read_to_string(format!("/proc/{}/stat", pid_in(&host.path("pid")))).unwrap();
    let runner = stat.split(' ').nth(3).unwrap().parse().unwrap();
    host.kill();
    kill("TERM", runner);
    eventually("the runner ends", || !is_alive(runner));
    host.write("boot-id", "1");
    host.start_with("PATH=$HERE:$PATH");
    assert_eq!(host.settled(&job)["Runs"], 2);
    host.handle.only("SUCCESS", "");
}
