//! Hosts that lack what programs take for granted.

use ros_e2e::{Finished, program, skipped};

use crate::loopback::{Server, shell_with_mounts};
use crate::sh;

#[test]
fn an_empty_environment_is_filled_in() {
    let server = Server::accepting();
    let line = r#"env -i PATH= $(command -v ros-notify) run --handle "$ROS_HANDLE" sh -uc 'ls -d / && : $HOME $USER'"#;
    assert_eq!(sh(&server, line).exits(0).stdout, "/\n");
    server.only("SUCCESS", "");
}

#[test]
fn a_script_on_a_noexec_mount_runs() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    let line = "mkdir m; mount -t tmpfs -o noexec none m; echo '#!/bin/sh' > m/s; chmod +x m/s
                if m/s; then exit 99; fi; ros-notify run m/s";
    let Some(mut command) = shell_with_mounts(&[], line) else { return };
    Finished::run(command.current_dir(&folder).env("ROS_HANDLE", server.url())).exits(0);
    server.only("SUCCESS", "");
}

#[test]
fn a_name_is_looked_up_afresh_on_each_try() {
    let folder = tempfile::tempdir().unwrap();
    let line = r#"ip link set lo up; touch hosts; mount --bind hosts /etc/hosts
        ros-mock wait --timeout 1m -- bash -c '
          ros-notify --handle "${ROS_HANDLE_URL/127.0.0.1/late.test}" 2>&1 |
            while read -r line; do echo "$line"; echo 127.0.0.1 late.test >> hosts; done'"#;
    let Some(mut command) = shell_with_mounts(&["--net"], line) else { return };
    Finished::run(command.current_dir(&folder)).exits(0).says("DNS look-up for late.test");
}

#[test]
#[ignore = "it needs the program of scripts/build, in ROS_BIN"]
fn the_static_program_needs_no_file_and_loads_no_nss_module() {
    let (server, folder) = (Server::accepting(), tempfile::tempdir().unwrap());
    std::fs::copy(program("ros-notify"), folder.path().join("ros-notify")).unwrap();
    let Some(mut empty) = shell_with_mounts(&[], "chroot . /ros-notify send") else { return };
    Finished::run(empty.current_dir(&folder).env("ROS_HANDLE", server.url())).exits(0);
    server.only("SUCCESS", "");

    // A module from another glibc would crash us. This one, a FIFO, would hang us.
    let line = "mkdir etc lib; echo 'hosts: files trap dns' > etc/nsswitch.conf; mkfifo lib/libnss_trap.so.2
                timeout 60 chroot . /ros-notify --handle http://down.test/ --retry-for 0 --try-timeout 50";
    let Some(mut no_dns) = shell_with_mounts(&["--net"], line) else { return };
    Finished::run(no_dns.current_dir(&folder)).exits(4).says("DNS look-up for down.test");
}

#[test]
fn run_signals_with_as_few_descriptors_as_send_does() {
    let mut statuses = std::collections::BTreeSet::new();
    for limit in 8..32 {
        let [send, run] = ["send --retry-for 0", "run --retry-for 5 bash -c true"].map(|call| {
            let server = Server::accepting();
            sh(&server, &format!("ulimit -n {limit}; ros-notify {call}"));
            server.signals()
        });
        assert!(send.is_empty() || run.len() == 1, "ulimit -n {limit}: {run:?}");
        statuses.extend(run.iter().map(|signal| signal["status"].to_string()));
    }
    assert_eq!(statuses.len(), 2, "both sides of the limit were tried");
}

#[test]
fn a_run_that_cannot_fork_sends_a_failure() {
    if !rustix::process::geteuid().is_root() {
        return skipped("only root can become a user who has no other process");
    }
    // The limit does not hold for root, and the user must be able to reach the program.
    let line = "d=$(mktemp -d); chmod 755 $d; cp \"$(command -v ros-notify)\" $d
        prlimit --nproc=$LIMIT setpriv --reuid 61234 --regid 61234 --clear-groups $d/ros-notify run true
        code=$?; rm -r $d; exit $code";
    for limit in 1..=3 {
        let server = Server::accepting();
        sh(&server, &format!("LIMIT={limit}; {line}")).exits(126);
        server.only("FAILURE", "could not start");
    }
}
