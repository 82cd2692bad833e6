//! A state folder that is full, or mounted noexec.

use ros_e2e::{Finished, eventually};

use crate::host::Host;
use crate::loopback::*;

/// Runs `line` with the state on a small noexec tmpfs. `daemon` starts a daemon.
fn on_a_small_disk(line: &str) -> Option<(Host, Finished)> {
    let host = Host::stopped(Server::accepting(), "");
    let line = format!(
        "mkdir state; mount -t tmpfs -o size=256k,noexec none state
         daemon() {{ ros-agent daemon --config config.toml & }}
         fill='cat /dev/zero > $HERE/state/filler'
         {line}"
    );
    let mut command = host.inside(shell_with_mounts(&[], &line)?);
    let finished = Finished::run(command.env("ROS_HANDLE", host.handle.url()));
    Some((host, finished))
}

#[test]
fn a_noexec_state_folder_runs_scripts() {
    let Some((host, finished)) =
        on_a_small_disk("daemon; echo '#!/bin/sh' | ros-agent submit --wait -")
    else {
        return;
    };
    finished.exits(0);
    host.handle.only("SUCCESS", "");
}

#[test]
fn on_a_full_disk_a_failure_is_sent_from_memory() {
    let until_sent = "timeout 90 sh -c 'while [ -e state/jobs/a/order.json ]; do sleep 0.05; done'";
    for (line, also) in [
        ("eval \"$fill\" || :; echo true | ros-agent submit - && exit 9; :".into(), "was not run"),
        (
            format!(
                "echo true | ros-agent submit --name a -; eval \"$fill\" || :; daemon; {until_sent}"
            ),
            "could not run",
        ),
        (
            format!("daemon; echo \"$fill\" | ros-agent submit --name a -; {until_sent}"),
            "state is full",
        ),
        (
            "daemon; echo \"$fill; true\" | timeout 90 ros-agent submit --wait - || [ $? = 1 ]"
                .into(),
            "succeeded after",
        ),
    ] {
        let Some((host, finished)) = on_a_small_disk(&line) else { return };
        finished.exits(0);
        let reason = &host.handle.only("FAILURE", "sent from memory")["reason"];
        assert_holds(reason, "No space left");
        assert_holds(reason, also);
    }
}

#[test]
fn nobody_waits_for_a_result_that_can_never_be_stored() {
    // A folder in the place of the state's draft fails every write, as a disk that stays full would.
    // So does one in the place of the list of names, which keeps the job from being set aside.
    let script = "cd $ROS_AGENT_STATE_DIR; mkdir jobs/a/state.new past-names";
    let host = Host::new();
    host.submit("a", "--wait", script).exits(1).says("could not be stored");
    host.sh("timeout 90 ros-agent logs -f a").exits(1).says("could not be stored");
    host.handle.only("FAILURE", "sent from memory");
}

#[test]
fn a_runner_that_can_neither_store_nor_deliver_still_stops_when_asked() {
    let mut host = Host::stopped(Server::new(|_, _| reply("503 Busy", "")), "");
    host.start();
    let script = "echo $PPID > runner; mkdir $ROS_AGENT_STATE_DIR/jobs/a/state.new";
    host.submit("a", "--grace 0.2", script).exits(0);
    eventually("it tries to deliver", || !host.handle.requests().is_empty());
    host.kill();
    let runner = pid_in(&host.path("runner"));
    kill("TERM", runner);
    eventually("the runner has ended", || !is_alive(runner));
}
