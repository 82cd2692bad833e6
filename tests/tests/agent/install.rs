//! `install`, in a throw-away view of the system's folders. scripts/test-vm has the real systemd.

use ros_e2e::{Finished, root};

use crate::loopback::{script, shell_with_mounts};

/// Gives /etc and /usr/bin a layer of their own, and proves that before anything is installed.
const LAYERS: &str = r#"mkdir layers; mount -t tmpfs none layers
for f in /etc /usr/bin; do
  l=$PWD/layers/${f##*/}; mkdir $l $l.work
  mount -t overlay -o lowerdir=$f,upperdir=$l,workdir=$l.work none $f || exit 77
  touch $f/probe; rm $l/probe || exit 77
done
[ ! -d /usr/lib/systemd ] || mount -t tmpfs none /usr/lib/systemd
PATH=$PWD:$PATH; cp "$(command -v ros-agent)" fetched; umask 077"#;

fn with_layers(systemctl: &str, line: &str) -> Option<Finished> {
    let folder = tempfile::tempdir().unwrap();
    script(folder.path(), "systemctl", format!("#!/bin/sh\n{systemctl}\n"));
    let mut command = shell_with_mounts(&[], &format!("{LAYERS}\n{line}"))?;
    let finished = Finished::run(command.current_dir(&folder).env("SOURCE", root()));
    if finished.code == Some(77) {
        ros_e2e::skipped("this user cannot mount an overlay");
        return None;
    }
    Some(finished)
}

#[test]
fn it_installs_and_starts_the_service_and_a_repeat_changes_nothing() {
    let line =
        "./fetched install; echo '# mine' >/etc/ros-agent/config.toml; /usr/bin/ros-agent install
        cmp fetched /usr/bin/ros-agent; grep -q mine /etc/ros-agent/config.toml
        for unit in $SOURCE/agent/systemd/*; do cmp $unit /etc/systemd/system/${unit##*/}; done
        stat -c %a /usr/bin/ros-agent /etc/ros-agent/config.toml; grep -v version calls";
    let Some(finished) = with_layers("echo \"$*\" >>calls", line) else { return };
    let calls = |verb| {
        format!(
            "daemon-reload\nenable ros-agent.service\n--job-mode=ignore-dependencies {verb} ros-agent.service\n"
        )
    };
    assert_eq!(
        finished.exits(0).stdout,
        format!("755\n600\n{}{}", calls("restart"), calls("start"))
    );
}

#[test]
fn a_service_that_does_not_start_is_an_error() {
    let systemctl = "case $* in *start*) echo 'the job failed' >&2; exit 1; esac";
    let Some(finished) = with_layers(systemctl, "./fetched install") else { return };
    finished.exits(1).says("restart ros-agent.service` failed: the job failed");
}
